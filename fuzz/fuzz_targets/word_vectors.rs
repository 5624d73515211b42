//! Word vectors and vocabularies.

#![no_main]

use dyngrad::{Vocabulary, WordVectors};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    if let Ok(vectors) = WordVectors::read(&file) {
        assert!(vectors.words().all(|word| vectors.get(word).unwrap().iter().all(|value| value.is_finite())));
    }
    _ = Vocabulary::load(&file);
});

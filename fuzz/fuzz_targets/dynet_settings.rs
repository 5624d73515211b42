//! DyNet's options, one to a line, and its files of clusters.

#![no_main]

use std::collections::HashMap;

use dynet_compat::{Clusters, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let (arguments, mut options): (Vec<_>, _) = (text.lines().collect(), Options::default());
    match options.extract(&arguments) {
        Ok(kept) => assert!(kept.iter().all(|&position| position < arguments.len())),
        Err(_) => assert_eq!(options, Options::default()),
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let ids: HashMap<_, _> = ["a", "b", "#"].map(String::from).into_iter().zip(0..).collect();
    if let Ok(clusters) = Clusters::read(file.path(), &ids) {
        assert!(
            clusters
                .lines
                .iter()
                .all(|&[cluster, word]| word < 3 && (cluster as usize) < clusters.lines.len())
        );
    }
});

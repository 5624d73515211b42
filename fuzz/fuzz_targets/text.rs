//! CoNLL-U, columns, `word|tag` and plain text, and the spans of their tags.

#![no_main]

use dyngrad_data::TextFormat::{Columns, Conllu, Plain, WordTag};
use dyngrad_data::{Source, TagColumn, TextFormat, spans};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(source) = Source::read("file", bytes) else { return };
    let tags = ["O", "B-X"].into_iter().collect();
    _ = (
        TextFormat::detect(&source),
        TextFormat::detect_tagged(&source),
        TextFormat::detect_with_tags(&source, &tags),
    );
    let given = |name: &str| TagColumn::Given(name.parse().unwrap());
    for format in [Conllu, Columns, WordTag, Plain] {
        for column in [TagColumn::Usual, TagColumn::New, given("2"), given("feats")] {
            let Ok(text) = format.parse(&source, column) else { continue };
            assert!(text.sentences.iter().all(|sentence| !sentence.is_empty()));
            _ = spans::extract(text.tokens().filter_map(|token| token.tag.as_deref()));
            _ = text.with_tags(&source, text.tokens().map(|_| "a,\"b"));
        }
    }
});

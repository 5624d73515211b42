//! Bracketed trees and ListOps.

#![no_main]

use dyngrad_data::{Source, TreeFormat};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(source) = Source::read("file", bytes) else { return };
    let (words, labels) = (["a", "b"].into_iter().collect(), ["1", "2"].into_iter().collect());
    _ = (TreeFormat::detect(&source), TreeFormat::suits(&source));
    for format in [TreeFormat::Brackets, TreeFormat::ListOps] {
        let read = [format.parse(&source), format.parse_for_model(&source, &words, &labels)];
        for tree in read.into_iter().flatten().flatten() {
            assert_eq!(tree.nodes.iter().map(|node| node.children).sum::<usize>() + 1, tree.nodes.len());
            assert_eq!(tree.parents().len() + 1, tree.unwrapped().len());
            _ = tree.label();
        }
    }
});

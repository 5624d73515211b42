//! How often each word or label occurs.

use dyngrad::Vocabulary;

/// The distinct entries in the order they first appear, and how often each does.
pub fn count<S: AsRef<str>>(entries: impl IntoIterator<Item = S>) -> (Vocabulary, Vec<usize>) {
    let (mut vocabulary, mut counts) = (Vocabulary::default(), Vec::new());
    for entry in entries {
        let number = vocabulary.add(entry.as_ref());
        counts.resize(vocabulary.entries().len(), 0);
        counts[number] += 1;
    }
    (vocabulary, counts)
}

/// Whether something `holds` of more than half of the `items`.
pub(crate) fn most<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> bool) -> bool {
    items.into_iter().map(|item| if holds(item) { 1 } else { -1 }).sum::<isize>() > 0
}

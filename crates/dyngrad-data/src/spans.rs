//! The spans that IOB1, IOB2, IOE, IOBES and BILOU tags mark, counted as `conlleval` counts them.

use std::ops::Range;

/// Neighbouring words that form one entity or phrase.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    /// The words' places in their sentence.
    pub words: Range<usize>,
    /// What follows the tags' prefix, such as `PER`.
    pub kind: &'a str,
}

/// What a tag says about a word inside a span.
struct Mark<'a> {
    begins: bool,
    ends: bool,
    kind: &'a str,
}

fn mark(tag: &str) -> Option<Mark<'_>> {
    let (prefix, kind) = tag.split_once(['-', '_']).unwrap_or((tag, ""));
    let (begins, ends) = match prefix {
        "B" | "b" => (true, false),
        "I" | "i" | "M" | "m" => (false, false),
        "E" | "e" | "L" | "l" => (false, true),
        "S" | "s" | "U" | "u" => (true, true),
        _ => return None,
    };
    Some(Mark { begins, ends, kind })
}

/// Whether a set of tags marks spans: each is `O` or has a prefix such as `B-`, and not all are `O`.
pub fn are_marked_by<'a>(tags: impl IntoIterator<Item = &'a str>) -> bool {
    let mut inside = tags.into_iter().filter(|tag| !tag.eq_ignore_ascii_case("O")).peekable();
    inside.peek().is_some() && inside.all(|tag| mark(tag).is_some())
}

/// The spans of a sentence, from left to right. An inside tag that continues nothing begins a span.
pub fn extract<'a>(tags: impl IntoIterator<Item = &'a str>) -> Vec<Span<'a>> {
    let (mut spans, mut is_open) = (Vec::<Span>::new(), false);
    for (place, mark) in tags.into_iter().map(mark).enumerate() {
        match (&mark, spans.last_mut()) {
            (None, _) => {}
            (Some(mark), Some(span)) if is_open && !mark.begins && mark.kind == span.kind => {
                span.words.end += 1
            }
            (Some(mark), _) => spans.push(Span { words: place..place + 1, kind: mark.kind }),
        }
        is_open = mark.is_some_and(|mark| !mark.ends);
    }
    spans
}

/// Counts of spans. A predicted span is right if its kind and both its ends are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    right: usize,
    predicted: usize,
    expected: usize,
}

impl Tally {
    /// Counts the spans of one sentence, as [`extract`] gives them.
    pub fn add(&mut self, expected: &[Span], predicted: &[Span]) {
        let is_expected = |span: &&Span| {
            let found = expected.binary_search_by_key(&span.words.start, |own| own.words.start);
            found.is_ok_and(|index| expected[index] == **span)
        };
        self.right += predicted.iter().filter(is_expected).count();
        self.predicted += predicted.len();
        self.expected += expected.len();
    }

    /// The share of predicted spans that are right, or 0 if there are none.
    pub fn precision(&self) -> f64 {
        self.right as f64 / self.predicted.max(1) as f64
    }

    /// The share of expected spans that were predicted, or 0 if there are none.
    pub fn recall(&self) -> f64 {
        self.right as f64 / self.expected.max(1) as f64
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        2.0 * self.right as f64 / (self.predicted + self.expected).max(1) as f64
    }
}

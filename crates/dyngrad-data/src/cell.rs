//! What the text of a cell means.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::normal_form;

/// How spreadsheets and pandas write a missing value, and nobody writes a name.
const MISSING: [&str; 4] = ["", "#N/A", "<NA>", "NaN"];
/// What stands for a missing value in some files, and is a name in others. Case counts, since `Na` is sodium.
const PLACEHOLDERS: [&str; 7] = ["?", "NA", "N/A", "n/a", "nan", "NULL", "null"];

/// One spelling for accented letters, and for the whole numbers that NumPy writes like `1.0e+01`.
pub(crate) fn tidy(text: &str) -> Cow<'_, str> {
    let (text, is_whole) = (text.trim(), |value: &f64| value.fract() == 0.0 && value.abs() < 1e15);
    match text.contains('+').then(|| number(text)).flatten() {
        Some(value) if is_whole(&value) && text.contains(['e', 'E']) => value.to_string().into(),
        _ => normal_form(text),
    }
}

/// Whether a cell holds no value, whatever its column.
pub(crate) fn is_missing(text: &str) -> bool {
    MISSING.contains(&text)
}

/// Whether a cell is a blank among numbers, but could be a name among names.
pub fn is_placeholder(text: &str) -> bool {
    PLACEHOLDERS.contains(&text)
}

/// The value of a number that a 32-bit float can hold.
pub fn number(text: &str) -> Option<f64> {
    let value: f64 = text.parse().or_else(|_| text.replace('\u{2212}', "-").parse()).ok()?;
    (value as f32).is_finite().then_some(value)
}

/// Whether a cell was surely meant as a number, even if it is written like `1,234.5` or `12%`.
pub fn looks_numeric(text: &str) -> bool {
    let is_mark = |c: char| c.is_whitespace() || ".,'+-\u{2212}()%$€£".contains(c);
    number(text).is_some()
        || (text.contains(char::is_numeric) && text.chars().all(|c| c.is_numeric() || is_mark(c)))
}

/// Whether a cell is written like `NN` or `B-per`.
pub(crate) fn looks_like_tag(text: &str) -> bool {
    let stem = text.split(['-', '_']).next().unwrap_or(text);
    stem.contains(char::is_uppercase) && !stem.contains(char::is_lowercase)
}

/// The value of a cell that says yes or no.
pub fn truth(text: &str) -> Option<bool> {
    match (number(text), text.to_lowercase().as_str()) {
        (Some(1.0), _) | (_, "true" | "yes") => Some(true),
        (Some(0.0), _) | (_, "false" | "no") => Some(false),
        _ => None,
    }
}

/// An id or a category, without the `.0` that a program adds when it takes whole numbers for floats.
pub fn name(text: &str) -> &str {
    let is_whole = |digits: &str| digits.parse::<i64>().is_ok();
    match text.split_once('.') {
        Some((whole, zeros)) if is_whole(whole) && zeros.bytes().all(|digit| digit == b'0') => whole,
        _ => text,
    }
}

/// What the spellings of one category have in common.
pub fn folded(text: &str) -> String {
    name(text).trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect()
}

/// What the spellings of one column's name have in common.
pub fn heading(text: &str) -> String {
    folded(text).replace([' ', '_', '-', '#', ':'], "")
}

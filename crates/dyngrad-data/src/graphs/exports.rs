//! Lists of edges that other programs write in forms of their own. Each becomes a table with the same line numbers.

use std::path::Path;

use super::{Reader, folder};
use crate::source::Source;

fn is_comment(line: &str) -> bool {
    line.starts_with(['#', '%'])
}

/// `source` with each row changed, if all rows have the form that `change` knows.
fn with_rows(source: &Source, mut change: impl FnMut(&str) -> Option<String>) -> Option<Source> {
    let (mut text, mut has_rows) = (String::new(), false);
    for line in source.text().lines().map(crate::source::trim) {
        if line.is_empty() || is_comment(line) {
            text += line;
        } else {
            text += &change(line)?;
            has_rows = true;
        }
        text.push('\n');
    }
    has_rows.then(|| source.with_text(text))
}

/// The two ends with the separator after them, and the inside of the dictionary in `1 2 {'weight': 3}`.
fn networkx_row(line: &str) -> Option<(&str, &str)> {
    let (ends, attributes) = line.strip_suffix('}')?.split_once('{')?;
    let separator = ends.chars().next_back().filter(|own| " \t,;|".contains(*own))?;
    let is_dictionary = attributes.is_empty() || attributes.starts_with('\'');
    (is_dictionary && ends.matches(separator).count() == 2).then_some((ends, attributes))
}

fn weight(attributes: &str) -> Option<&str> {
    let value = attributes.split_once("'weight': ")?.1.split(',').next()?;
    // NumPy's numbers are written like `np.float64(0.5)`.
    Some(value.rsplit('(').next()?.trim_matches([')', '\'']))
}

fn networkx(source: &Source) -> Option<Source> {
    let mut rows = source.lines().filter(|own| !is_comment(own.1)).map_while(|own| networkx_row(own.1));
    let has_weights = rows.any(|own| weight(own.1).is_some());
    with_rows(source, |line| {
        let (ends, attributes) = networkx_row(line)?;
        Some(match has_weights {
            true => format!("{ends}{}", weight(attributes).unwrap_or("1")),
            false => ends[..ends.len() - 1].into(),
        })
    })
}

/// MovieLens has `::` between fields. Beside any other separator, that is a part of a name.
fn double_colons(source: &Source) -> Option<Source> {
    with_rows(source, |line| {
        (line.contains("::") && !line.contains([' ', '\t', ',', ';', '|'])).then(|| line.replace("::", "\t"))
    })
}

/// OpenKE's `train2id.txt` and the like start with their number of rows, and have the relation last.
fn openke(source: &Source) -> Option<Source> {
    let (count, rows) = source.text().split_once('\n')?;
    let is_counted = folder::stem(Path::new(source.name())).ends_with("2id")
        && crate::source::trim(count).parse() == Ok(source.lines().count().saturating_sub(1));
    is_counted.then(|| source.with_text(format!("head tail relation\n{}", rows.replace('\t', " "))))
}

/// The plain table that `source` stands for, if it has one of these forms.
pub(super) fn as_table(source: &Source) -> Option<Source> {
    networkx(source).or_else(|| double_colons(source)).or_else(|| openke(source))
}

impl Reader<'_> {
    /// As [`as_table`], with a note if something is left out.
    pub(super) fn exported_edges(&self, source: &Source) -> Option<Source> {
        let table = as_table(source)?;
        let has_more =
            |(_, own): (&str, &str)| own.matches("': ").count() > usize::from(weight(own).is_some());
        if source.lines().filter_map(|own| networkx_row(own.1)).any(has_more) {
            self.note([format!("{}: of the attributes in braces, only 'weight' is read", source.name())]);
        }
        Some(table)
    }
}

//! What stands between the columns of a line.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    /// A field can hold spaces.
    Tab,
    Space,
    /// A spreadsheet's comma, semicolon or tab, with its quotes.
    Sign(char),
    /// The last bar, between a word and its tag.
    Bar,
}

impl Separator {
    /// The first separator that splits most of `lines`, and the usual number of fields. Commas come before
    /// spaces, which may pad them, but must then split nearly every line: tags can hold commas too.
    pub fn find<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> (Self, usize) {
        let lines = lines.filter(|line| !line.starts_with('#')).take(super::detection::SAMPLE_LINES);
        // A quotation mark is an ordinary word between tabs, unless a spreadsheet has quoted every field.
        let is_quoted = |line: &str| line.starts_with('"') && line.ends_with('"');
        let tab = if lines.clone().all(is_quoted) { Self::Sign('\t') } else { Self::Tab };
        let candidates = [tab, Self::Sign(';'), Self::Sign(','), Self::Space, Self::Bar];
        let layouts = candidates.map(|separator| {
            let mut counts = FxHashMap::<usize, usize>::default();
            let widths = lines.clone().map(|line| separator.split(line).len());
            widths.filter(|&width| width > 1).for_each(|width| *counts.entry(width).or_default() += 1);
            let (count, width) =
                counts.into_iter().map(|(width, count)| (count, width)).max().unwrap_or((0, 1));
            (separator, width, count)
        });
        let most = layouts.iter().map(|&(.., count)| count).max().unwrap_or(0);
        let total = lines.filter(|line| !is_empty_row(line)).count();
        let share = |separator| if separator == Self::Tab { 0.5 } else { 0.9 };
        let fits = |&(separator, _, count): &(Self, usize, usize)| {
            count * 3 > total && count as f64 >= share(separator) * most as f64
        };
        layouts.into_iter().find(fits).map_or((Self::Space, 1), |(separator, width, _)| (separator, width))
    }

    /// The fields that are not empty, as written.
    pub fn split(self, line: &str) -> Vec<&str> {
        let mut fields: Vec<_> = match self {
            Self::Tab => line.split('\t').collect(),
            Self::Space => line.split_ascii_whitespace().collect(),
            Self::Bar => line.rsplit_once('|').map_or(vec![line], |(word, tag)| vec![word, tag]),
            Self::Sign(sign) => {
                let mut quoted = false;
                let ends_field = |c| {
                    quoted ^= c == '"';
                    c == sign && !quoted
                };
                line.split(ends_field).collect()
            }
        };
        fields.iter_mut().for_each(|field| *field = field.trim_ascii());
        fields.retain(|field| !self.unescape(field).is_empty());
        fields
    }

    /// Splits a line that should have `width` fields. Editors turn some tabs into spaces.
    pub fn split_row(self, line: &str, width: usize) -> Vec<&str> {
        let fields = self.split(line);
        let respaced = (self == Self::Tab && fields.len() < width).then(|| Self::Space.split(line));
        respaced.filter(|fields| fields.len() == width).unwrap_or(fields)
    }

    pub fn sign(self) -> char {
        match self {
            Self::Tab => '\t',
            Self::Space => ' ',
            Self::Sign(sign) => sign,
            Self::Bar => '|',
        }
    }

    pub fn unescape(self, field: &str) -> Cow<'_, str> {
        match (self, field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'))) {
            (Self::Sign(_), Some(inner)) => inner.replace("\"\"", "\"").into(),
            _ => field.into(),
        }
    }

    pub fn escape(self, field: &str) -> Cow<'_, str> {
        match self {
            Self::Sign(sign) if field.contains([sign, '"']) => {
                format!("\"{}\"", field.replace('"', "\"\"")).into()
            }
            _ => field.into(),
        }
    }
}

/// Whether a line could be a spreadsheet's row of empty cells.
pub(super) fn is_empty_row(line: &str) -> bool {
    line.chars().all(|c| c == ',') || line.chars().all(|c| c == ';')
}

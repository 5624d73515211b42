//! Reads CoNLL-U and CoNLL-U Plus. The words' ids mark the sentences, so stray or lost blank lines do no harm.

use super::{Sentence, Style, TagColumn, Text, TextColumns, Token};
use crate::error::{Error, Setting, quoted};
use crate::source::Source;
use crate::table::{Dialect, Row, Table};

pub(super) const COLUMNS: [&str; 10] =
    ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"];
/// A line with this many columns is a word's, even if it has lost some.
pub(super) const TELLING_WIDTH: usize = 8;

pub(super) enum Id {
    Word(usize),
    /// A multiword token such as `1-2`, or an empty node such as `8.1`.
    Other,
}

impl Id {
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(['-', '.']).map(|(first, second)| (first.parse(), second.parse::<usize>())) {
            None => text.parse().ok().map(Self::Word),
            // A spreadsheet's way to write a whole number.
            Some((Ok(number), Ok(0))) => Some(Self::Word(number)),
            Some((Ok(_), Ok(_))) => Some(Self::Other),
            Some(_) => None,
        }
    }
}

/// The names in a line `# global.columns = ID FORM ...` above the words.
pub(super) fn declared_columns(source: &Source) -> Option<Vec<&str>> {
    let mut lines = source.lines().take_while(|(_, line)| !line.starts_with(|c: char| c.is_ascii_digit()));
    let names = lines.find_map(|(_, line)| {
        let (key, names) = line.trim_start_matches('"').strip_prefix('#')?.split_once('=')?;
        key.trim().eq_ignore_ascii_case("global.columns").then_some(names)
    })?;
    Some(names.split([' ', '\t', ',', ';', '"']).filter(|name| !name.is_empty()).collect())
}

pub(super) fn parse(source: &Source, columns: &TextColumns) -> Result<Text, Error> {
    let declared = declared_columns(source);
    let place_in = |names: &[&str], name: &str| names.iter().position(|own| own.eq_ignore_ascii_case(name));
    let starts_with_id = declared.as_ref().is_none_or(|names| place_in(names, "id") == Some(0));
    let table = Table::of(source, if starts_with_id { Dialect::Conllu } else { Dialect::Words });
    let is_word = |row: &Row| Id::parse(row.field(0)).is_some() || row.fields.len() >= TELLING_WIDTH;
    let is_header =
        |row: &Row| row.field(0).eq_ignore_ascii_case("id") && row.field(1).eq_ignore_ascii_case("form");
    let top = table.top(is_header, is_word, |_| Some(false))?;

    let names = declared.unwrap_or(COLUMNS.into());
    let (place, width) = (|name| place_in(&names, name), names.len());
    let form = place("form").ok_or_else(|| source.error("global.columns names no column FORM"))?;
    let tag = match &columns.tag {
        TagColumn::Given(name) => name.find_tags(&names, width, form).map_err(|cause| source.error(cause))?,
        _ => {
            let mut others =
                (0..width).filter(|&own| ![Some(form), place("id"), place("misc")].contains(&Some(own)));
            let only = others.next().filter(|_| others.next().is_none() || columns.tag == TagColumn::New);
            let fault = || {
                source.error("there is no column UPOS; name that of the tags with").naming(Setting::TagColumn)
            };
            place("upos").or(only).ok_or_else(fault)?
        }
    };
    // Having no features is a class of its own. Elsewhere, `_` means that nobody has said.
    let (blank_is_tag, id) = ([place("feats"), place("misc")].contains(&Some(tag)), place("id"));

    let mut sentences: Vec<Sentence> = Vec::new();
    for row in table.rows(&top) {
        let Row { line, mut fields, follows_gap, .. } = row?;
        let fail = |cause: String| Err(source.error_at(line, cause));
        fields.retain(|field| !field.text.is_empty());
        if fields.len() != width {
            return fail(format!(
                "expected the {width} columns of CoNLL-U, none empty, but found {}",
                fields.len()
            ));
        }
        let next = 1 + sentences.last().map_or(0, Vec::len);
        let number = match id.map(|id| (Id::parse(&fields[id].text), &fields[id].text)) {
            None if follows_gap => 1,
            None => next,
            Some((Some(Id::Word(number)), _)) => number,
            Some((Some(Id::Other), _)) => continue,
            Some((None, text)) => {
                return fail(format!("{} is not a word's id, like 1, 1-2 or 1.1", quoted(text)));
            }
        };
        let text = Some(&*fields[tag].text).filter(|text| blank_is_tag || *text != "_");
        let token = Token::in_field(source, line, &fields[form].text, text, fields[tag].written);
        match sentences.last_mut() {
            _ if number == 1 => sentences.push(vec![token]),
            Some(sentence) if number == next => sentence.push(token),
            Some(_) => return fail(format!("word {number} follows word {}", next - 1)),
            None => return fail(format!("the first word's id is {number}; expected 1")),
        }
    }
    Ok(Text { sentences, has_columns: true, style: Style::of(&table, false) })
}

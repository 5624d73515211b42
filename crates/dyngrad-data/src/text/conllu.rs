//! Reads CoNLL-U. The words' ids mark the sentences, so stray or lost blank lines do no harm.

use super::separator::{Separator, is_empty_row};
use super::{Sentence, TagColumn, Text, Token};
use crate::source::{Error, Source, quoted};

pub(super) const COLUMNS: [&str; 10] =
    ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"];
const FORM: usize = 1;
const UPOS: usize = 3;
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

pub(super) fn parse(source: &Source, column: TagColumn) -> Result<Text, Error> {
    let column = match column {
        TagColumn::Usual | TagColumn::New => Some(UPOS),
        TagColumn::Named(name) => COLUMNS.iter().position(|own| *own == name),
        TagColumn::Number(number) => (FORM + 2..=COLUMNS.len()).contains(&number).then(|| number - 1),
    };
    let column = column.ok_or_else(|| source.error("the tags of CoNLL-U are in columns 3 to 10"))?;
    // Having no features is a class of its own. Elsewhere, `_` means that nobody has said.
    let blank_is_tag = ["feats", "misc"].contains(&COLUMNS[column]);

    let (separator, _) = Separator::find(source.lines().map(|(_, line)| line));
    let is_comment = |line: &str| line.trim_start_matches('"').starts_with('#');
    let id_of = |fields: &[&str]| Id::parse(&separator.unescape(fields.first()?));
    let rows = source
        .lines()
        .filter(|(_, line)| !is_comment(line) && !is_empty_row(line))
        .map(|(number, line)| (number, separator.split_row(line, COLUMNS.len())))
        .filter(|(_, fields)| !fields.is_empty())
        .skip_while(|(_, fields)| {
            fields.len() < TELLING_WIDTH && id_of(fields).is_none() || is_header(fields)
        });

    let mut sentences: Vec<Sentence> = Vec::new();
    for (line, fields) in rows {
        let fail = |cause: String| Err(source.error_at(line, cause));
        if fields.len() != COLUMNS.len() {
            return fail(format!(
                "expected the 10 columns of CoNLL-U, none empty, but found {}",
                fields.len()
            ));
        }
        let id = match id_of(&fields) {
            Some(Id::Word(id)) => id,
            Some(Id::Other) => continue,
            None => return fail(format!("{} is not a word's id, like 1, 1-2 or 1.1", quoted(fields[0]))),
        };
        let tag = separator.unescape(fields[column]);
        let tag = Some(&*tag).filter(|tag| blank_is_tag || *tag != "_");
        let token = Token::in_field(source, line, &separator.unescape(fields[FORM]), tag, fields[column]);
        match sentences.last_mut() {
            _ if id == 1 => sentences.push(vec![token]),
            Some(sentence) if id == sentence.len() + 1 => sentence.push(token),
            Some(sentence) => return fail(format!("word {id} follows word {}", sentence.len())),
            None => return fail(format!("the first word's id is {id}; expected 1")),
        }
    }
    Ok(Text { sentences, separator })
}

fn is_header(fields: &[&str]) -> bool {
    fields[0].trim_matches('"').eq_ignore_ascii_case(COLUMNS[0])
}

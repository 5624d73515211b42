//! Reads CoNLL columns: a word and its tags on each line, and a blank line or a new id for each sentence.

use rustc_hash::FxHashSet;

use super::{ColumnName, Sentence, Style, TagColumn, Text, TextColumns, Token};
use crate::cell::{self, heading, looks_like_tag};
use crate::counting::most;
use crate::error::{Error, Setting, quoted};
use crate::source::Source;
use crate::table::{Dialect, Preamble, Row, Table};

/// The earliest of these that a header has is the words' column.
const WORDS: [&str; 6] = ["word", "words", "token", "tokens", "form", "text"];
const TAGS: [&str; 4] = ["tag", "tags", "label", "labels"];
/// Without one of [`TAGS`], the last column with one of these holds the tags. Each may also end in `tag`.
const KINDS_OF_TAG: [&str; 11] =
    ["pos", "upos", "xpos", "ner", "ne", "chunk", "entity", "bio", "iob", "class", "category"];
/// Each may also end in `id`, `idx` and the like.
const SENTENCES: [&str; 5] = ["sentence", "sent", "sid", "document", "doc"];
const COUNTERS: [&str; 5] = ["id", "tokenid", "wordid", "index", "position"];

fn has_stem(name: &str, stems: &[&str], endings: &[&str]) -> bool {
    let name = heading(name);
    stems
        .iter()
        .filter_map(|stem| name.strip_prefix(stem))
        .any(|rest| rest.is_empty() || endings.contains(&rest))
}

pub(super) fn names_words(name: &str) -> bool {
    has_stem(name, &WORDS, &[])
}

fn names_tags(name: &str) -> bool {
    has_stem(name, &TAGS, &[]) || has_stem(name, &KINDS_OF_TAG, &["tag", "tags", "label"])
}

fn names_sentences(name: &str) -> bool {
    has_stem(name, &SENTENCES, &["id", "idx", "index", "no", "num", "number"])
}

pub(crate) fn is_usual_header(row: &Row) -> bool {
    let is_usual = |name: &str| names_tags(name) || names_sentences(name) || has_stem(name, &COUNTERS, &[]);
    // pandas leaves the heading of its index empty.
    row.filled().any(names_words) && (row.filled().any(is_usual) || row.field(0).is_empty())
}

fn top<'s>(table: &Table<'s>, columns: &TextColumns) -> Result<Preamble<'s>, Error> {
    let tag = if let TagColumn::Given(name) = &columns.tag { Some(name) } else { None };
    let is_asked = |name: &str| {
        let mut asked = [tag, columns.word.as_ref(), columns.sentence.as_ref()].into_iter().flatten();
        asked.any(|own| matches!(own, ColumnName::Heading(own) if heading(own) == heading(name)))
    };
    let is_data = |row: &Row| {
        let tags = || row.filled().flat_map(str::split_ascii_whitespace).skip(1);
        // A single word just above the data may have lost its tag.
        let is_attached = table.sample.iter().any(|next| next.line == row.line + 1 && next.fits(table.width));
        table.width > 1
            && (tags().any(|tag| table.recurs(tag, row.line))
                || (is_attached && (tags().next().is_none() || tags().take(table.width).any(looks_like_tag))))
    };
    let is_header = |row: &Row| {
        let (tag, has_heading) = (
            |row: &Row| row.field(table.width - 1).to_owned(),
            row.filled().any(|name| names_words(name) || names_tags(name)),
        );
        let is_tag = |row: &Row| looks_like_tag(&tag(row)) || table.recurs(&tag(row), row.line);
        let stands_out =
            || tag(row).contains(char::is_lowercase) && !is_tag(row) && most(&table.sample, is_tag);
        let is_in_doubt =
            table.width > 1 && (stands_out() || (has_heading && !table.recurs(&tag(row), row.line)));
        (!is_in_doubt && table.source.layout.header != Some(true)).then_some(false)
    };
    table.top(|row| is_usual_header(row) || row.filled().any(is_asked), is_data, is_header)
}

/// Whether a column numbers the words, from the same start in each sentence or straight through.
fn counts_words(rows: &[Row], place: usize) -> bool {
    let numbers: Option<Vec<usize>> =
        rows.iter().map(|row| cell::name(row.field(place)).parse().ok()).collect();
    numbers.is_some_and(|all| {
        all.first() <= Some(&1) && all.windows(2).all(|pair| pair[1] == all[0] || pair[1] == pair[0] + 1)
    })
}

/// Whether a column stays the same from row to row, as no words do.
fn has_runs(rows: &[Row], place: usize) -> bool {
    let repeats = rows.windows(2).filter(|pair| pair[0].field(place) == pair[1].field(place)).count();
    repeats > 1 && 3 * repeats >= rows.len()
}

/// Whether a column has several runs, and no value comes back once its run has ended.
fn has_groups(rows: &[Row], place: usize) -> bool {
    let (mut runs, mut seen) = (rows.chunk_by(|a, b| a.field(place) == b.field(place)), FxHashSet::default());
    has_runs(rows, place) && runs.all(|run| seen.insert(run[0].field(place))) && seen.len() > 1
}

/// Whether a row holds a whole sentence, as words or as a list.
fn holds_sentence(row: &Row, ColumnIndices { word, tag, .. }: &ColumnIndices) -> bool {
    let (text, count) = (row.field(*word), |place| row.field(place).split_ascii_whitespace().count());
    count(*word) > 2
        || (count(*word) > 1 && tag.is_some_and(|tag| count(tag) > 1))
        || (text.starts_with("[\"") && text.ends_with(']'))
}

/// The places of the columns.
struct ColumnIndices {
    word: usize,
    /// There is none if the tags are yet to be added.
    tag: Option<usize>,
    /// A sentence starts where one of these has a new value.
    sentences: Vec<usize>,
    /// One starts where this has its first value again.
    counter: Option<usize>,
}

fn places(
    source: &Source,
    top: &Preamble,
    rows: &[Row],
    columns: &TextColumns,
) -> Result<ColumnIndices, Error> {
    let (names, width): (Vec<_>, _) =
        (top.header.iter().flat_map(Row::cells).take(top.width).collect(), top.width);
    let first_of =
        |usual: &[&str]| usual.iter().find_map(|own| names.iter().position(|name| heading(name) == *own));
    let given = |name: &Option<ColumnName>| {
        name.as_ref().map(|name| name.find(&names, width).map_err(|cause| source.error(cause))).transpose()
    };
    let id = first_of(&COUNTERS);
    let counter = id.or((width > 2).then_some(0)).filter(|&place| counts_words(rows, place));
    let named_word = given(&columns.word)?.or(first_of(&WORDS));
    let word = named_word.unwrap_or(usize::from(
        width > 1 && (counter == Some(0) || rows.iter().all(|row| row.field(0).is_empty())),
    ));
    let holds = |place, is_so: fn(&str) -> bool| rows.iter().all(|row| is_so(row.field(place)));
    let are_ids = || width > word + 2 && (has_runs(rows, word) || holds(word, cell::looks_numeric));
    let are_tags = || {
        rows.len() > 2
            && holds(word, looks_like_tag)
            && !most(rows, |row| looks_like_tag(row.field(width - 1)))
    };
    if let Some(first) = rows.first().filter(|_| named_word.is_none() && (are_ids() || are_tags())) {
        let (text, other) = (quoted(first.field(word)), if are_ids() { "an id" } else { "a tag" });
        let cause = format!("{text} is either a word or {other}; say which is where with");
        return Err(source.error_at(first.line, cause).naming(Setting::WordColumn));
    }
    let mut sentences: Vec<_> = match given(&columns.sentence)? {
        Some(place) => vec![place],
        None => (0..names.len()).filter(|&place| names_sentences(names[place])).collect(),
    };
    sentences.extend(id.filter(|&id| sentences.is_empty() && counter.is_none() && has_runs(rows, id)));
    if sentences.is_empty() && counter.is_none() && !rows.iter().skip(1).any(|row| row.follows_gap) {
        let is_id = |&place: &usize| {
            let name = heading(names[place]);
            name.strip_suffix("id").is_some_and(|stem| !names_tags(stem) && !names_words(stem))
        };
        sentences.extend((0..names.len()).filter(is_id).find(|&place| has_groups(rows, place)));
    }
    let last =
        (0..width).rfind(|place| *place != word && !sentences.contains(place) && Some(*place) != counter);
    let tag = match &columns.tag {
        TagColumn::New => None,
        TagColumn::Usual => first_of(&TAGS).or(names.iter().rposition(|name| names_tags(name))).or(last),
        TagColumn::Given(name) => {
            Some(name.find_tags(&names, width, word).map_err(|cause| source.error(cause))?)
        }
    };
    let counter = counter.filter(|&place| sentences.is_empty() && place != word);
    Ok(ColumnIndices { word, tag, sentences, counter })
}

pub(super) fn parse(source: &Source, columns: &TextColumns) -> Result<Text, Error> {
    let table = Table::of(source, Dialect::Words);
    let top = top(&table, columns)?;
    let rows = table.rows(&top).collect::<Result<Vec<_>, _>>()?;
    let (width, has_header) = (top.width, top.header.is_some());
    // Only under a header can a cell be left empty.
    if let Some(row) = rows.iter().find(|row| !row.fits(width) || (!has_header && row.reach() < width)) {
        let (text, found) = (quoted(row.text), row.reach());
        let others = if has_header { "the header has" } else { "most lines have" };
        return Err(table.error_at(row, format!("{text} has {found} columns, but {others} {width}")));
    }
    if rows.is_empty() {
        return Err(source.error("there are no sentences in the columns format"));
    }

    let places = places(source, &top, &rows, columns)?;
    if most(&rows, |row| holds_sentence(row, &places)) {
        let text = quoted(rows[0].field(places.word));
        return Err(table.error_at(
            &rows[0],
            format!("the rows hold sentences, like {text}; give each word a row of its own"),
        ));
    }
    let ColumnIndices { word, tag, sentences: keys, counter } = places;
    let (mut sentences, mut ids) = (Vec::<Sentence>::new(), vec![""; keys.len()]);
    let is_of_documents =
        |&place: &usize| top.header.iter().any(|own| heading(own.field(place)).starts_with("doc"));
    let has_sentence_ids = !keys.iter().all(is_of_documents);
    for row in &rows {
        // Where ids mark the sentences, an empty row is only that.
        let mut starts = (row.follows_gap && !has_sentence_ids)
            || counter.is_some_and(|place| row.field(place) == rows[0].field(place));
        // An id may be written only beside the first word.
        for (id, own) in ids.iter_mut().zip(keys.iter().map(|&place| cell::name(row.field(place)))) {
            starts |= !own.is_empty() && std::mem::replace(id, own) != own;
        }
        let token = match (row.field(word), tag.map(|tag| &row.fields[tag])) {
            ("", _) => return Err(table.error_at(row, "the word is empty")),
            (word, None) => Token::untagged(source, row.line, word, row.fields[width - 1].written),
            (word, Some(tag)) => {
                let text = Some(&*tag.text).filter(|text| !text.is_empty());
                Token::in_field(source, row.line, word, text, tag.written)
            }
        };
        match sentences.last_mut() {
            Some(sentence) if !starts => sentence.push(token),
            _ => sentences.push(vec![token]),
        }
    }
    let mut style = Style::of(&table, tag.is_none());
    style.header_end =
        top.header.as_ref().map(|header| source.range_of(header.fields[width - 1].written).end);
    Ok(Text { sentences, has_columns: true, style })
}

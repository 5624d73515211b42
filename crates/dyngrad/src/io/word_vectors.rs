//! Pretrained word vectors, from GloVe's and word2vec's text files.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lines::{Lines, excerpt, parse_number};
use super::{Attempt, with_file};
use crate::error::Result;

const LONGEST_LINE: usize = 1 << 24;
const NOT_TEXT: &str =
    "unpack an archive, convert binary word2vec to its text format, or save the text as UTF-8";

/// Words and their vectors, read from the text format of GloVe, word2vec or fastText.
///
/// Each line holds a word and its numbers, separated by spaces or tabs. The first may be a header,
/// `count width`. A word may contain spaces. A word that occurs again keeps its first vector.
///
/// ```
/// # use dyngrad::{Device, Init, Parameters, WordVectors};
/// # let parameters = Parameters::new(&Device::cpu()?, 1);
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("glove.txt");
/// std::fs::write(&path, "the 0.5 1\ncat 2 -3\nsat 4 0\n")?;
/// let vocabulary = ["<unknown>", "cat"];
/// let vectors = WordVectors::read_filtered(&path, |word| vocabulary.contains(&word))?;
///
/// let table = parameters.add_table("words", &[vocabulary.len(), vectors.width()], Init::Zeros)?;
/// for (entry, word) in vocabulary.iter().enumerate() {
///     if let Some(vector) = vectors.get(word) {
///         table.set_entries(&[entry], vector)?;
///     }
/// }
/// assert_eq!(table.to_vec()?, [0.0, 0.0, 2.0, -3.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct WordVectors {
    width: usize,
    words: Vec<Arc<str>>,
    positions: FxHashMap<Arc<str>, usize>,
    values: Vec<f32>,
}

impl WordVectors {
    /// Reads every vector of a file. An error names the file and the line.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_filtered(path, |_| true)
    }

    /// Reads the vectors of the words that `keep` accepts. The others take no memory, and their numbers
    /// are counted but not parsed.
    pub fn read_filtered(path: impl AsRef<Path>, mut keep: impl FnMut(&str) -> bool) -> Result<Self> {
        with_file("read", path.as_ref(), |path| Self::parse(path, &mut keep))
    }

    /// The length of each vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Whether no word was kept.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The vector of exactly this word.
    pub fn get(&self, word: &str) -> Option<&[f32]> {
        self.positions.get(word).map(|position| &self.values[position * self.width..][..self.width])
    }

    /// The words, in the file's order.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> {
        self.words.iter().map(|word| &**word)
    }

    fn parse(path: &Path, keep: &mut dyn FnMut(&str) -> bool) -> Attempt<Self> {
        let mut vectors =
            Self { width: 0, words: Vec::new(), positions: FxHashMap::default(), values: Vec::new() };
        let (mut declared, mut found) = (None, 0);
        let mut lines = Lines::open(path, NOT_TEXT)?;
        while let Some(line) = lines.next(LONGEST_LINE)? {
            if is_remark(line.text, vectors.width) {
                continue;
            }
            if vectors.width == 0 {
                if let Some((count, width)) = header(line.text) {
                    (declared, vectors.width) = (Some(count), width);
                    continue;
                }
                vectors.width = trailing_numbers(line.text);
            }
            found += 1;
            line.parse(|text| match split_word(text, vectors.width)? {
                (word, numbers) if keep(word) && !vectors.positions.contains_key(word) => {
                    vectors.push(word, numbers)
                }
                _ => Ok(()),
            })?;
        }
        match declared {
            Some(count) if count != found => Err(format!(
                "the header promises {count} vectors, but {found} follow; \
                 if the file was cut or joined on purpose, remove the header"
            )
            .into()),
            _ if found == 0 => Err("the file holds no vectors".into()),
            _ => Ok(vectors),
        }
    }

    fn push(&mut self, word: &str, numbers: &str) -> Attempt {
        self.values.try_reserve(self.width)?;
        for text in numbers.split_ascii_whitespace() {
            match parse_number(text)? {
                value if value.is_finite() => self.values.push(value),
                _ => return Err(format!("{} is not a finite number", excerpt(text)).into()),
            }
        }
        let word = Arc::<str>::from(word);
        self.positions.insert(Arc::clone(&word), self.words.len());
        self.words.push(word);
        Ok(())
    }
}

impl fmt::Debug for WordVectors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WordVectors([{}, {}])", self.len(), self.width)
    }
}

/// A `#` before words, or before the first vector a title, which has no digit. `width` is 0 until it is known.
fn is_remark(line: &str, width: usize) -> bool {
    let is_number = |field: &str| field.parse::<f32>().is_ok();
    let is_comment =
        line.strip_prefix("# ").is_some_and(|rest| !rest.split_ascii_whitespace().all(is_number));
    is_comment && (width == 0 || trailing_numbers(line) < width)
        || (width == 0 && !line.contains(|c: char| c.is_ascii_digit()))
}

fn header(line: &str) -> Option<(usize, usize)> {
    let (count, width) = line.split_once([' ', '\t'])?;
    Some((count.parse().ok()?, width.trim_ascii().parse().ok().filter(|&width| width > 0)?))
}

/// How many numbers end the line. The first field is a word, even if it looks like a number.
fn trailing_numbers(line: &str) -> usize {
    let mut fields = line.split_ascii_whitespace();
    fields.next();
    fields.rev().take_while(|field| field.parse::<f32>().is_ok()).count()
}

/// The word, and the last `width` fields.
fn split_word(line: &str, width: usize) -> Attempt<(&str, &str)> {
    let Some(fields_before) = width.checked_sub(1) else {
        return Err(format!("expected a word and numbers like 0.25, but found {}", excerpt(line)).into());
    };
    if let Some(first) = line.split_ascii_whitespace().nth_back(fields_before) {
        let (before, numbers) = line.split_at(first.as_ptr().addr() - line.as_ptr().addr());
        let word = before.trim_ascii_end();
        // In "route 66 0.5 1", only a tab after the word tells it from a line with a number too many.
        let ends_at_tab = before.ends_with('\t') && !word.contains('\t');
        if !word.is_empty() && (ends_at_tab || trailing_numbers(word) == 0) {
            return Ok((word, numbers));
        }
    }
    let found = trailing_numbers(line);
    Err(format!(
        "expected a word and {width} numbers, as the first line says, but {} has {found}",
        excerpt(line)
    )
    .into())
}

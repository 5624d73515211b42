//! Pretrained word vectors, from the files of GloVe, word2vec and fastText.

use std::fmt;
use std::io::{BufRead, Cursor, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lines::{Lines, excerpt, open_text, parse_number};
use crate::base::error::Result;
use crate::base::file::{Attempt, with_file};
use crate::base::memory::check_growth;

const LONGEST_LINE: usize = 1 << 24;
/// Its text, and its places in the list and the index.
const BYTES_PER_WORD: usize = 128;
/// So much of a file tells binary from text.
const START: u64 = 1 << 16;
const NOT_TEXT: &str = "unpack an archive, give fastText's .vec and not its .bin, or save the text as UTF-8";

/// Words and their vectors, read from the text format of GloVe, word2vec or fastText, or from binary word2vec.
///
/// In text, each line holds a word and its numbers, separated by spaces or tabs. The first may be a header,
/// `count width`. A word may contain spaces. A word that occurs again keeps its first vector, and one
/// that was cut inside its last character is left out.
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
        let (mut text, mut start) = (open_text(path)?, Vec::new());
        text.by_ref().take(START).read_to_end(&mut start)?;
        let binary = binary_header(&start);
        let whole = Cursor::new(start).chain(text);
        let (declared, found) = match binary {
            Some((count, width)) => {
                vectors.width = width;
                (Some(count), vectors.add_binary(whole, keep)?)
            }
            None => vectors.add_lines(Lines::new(whole, NOT_TEXT), keep)?,
        };
        match declared {
            Some(count) if count != found => Err(format!(
                "the header promises {count} vectors, but {found} follow; \
                 if the file was cut or joined on purpose, correct the header"
            )
            .into()),
            _ if found == 0 => Err("the file holds no vectors".into()),
            _ => Ok(vectors),
        }
    }

    /// Returns the number of vectors that the header promises, and the number found.
    fn add_lines(
        &mut self,
        mut lines: Lines,
        keep: &mut dyn FnMut(&str) -> bool,
    ) -> Attempt<(Option<usize>, usize)> {
        let (mut declared, mut found) = (None, 0);
        while let Some(bytes) = lines.next_bytes(LONGEST_LINE)? {
            if has_cut_word(bytes) {
                found += 1;
                continue;
            }
            let line = lines.current()?;
            if is_remark(line.text, self.width) {
                continue;
            }
            if self.width == 0 {
                if let Some((count, width)) = header(line.text) {
                    (declared, self.width) = (Some(count), width);
                    continue;
                }
                self.width = trailing_numbers(line.text);
            }
            found += 1;
            line.parse(|text| {
                let (word, numbers) = split_word(text, self.width)?;
                let finite = |text| match parse_number(text)? {
                    value if value.is_finite() => Ok(value),
                    _ => Err(format!("{} is not a finite number", excerpt(text)).into()),
                };
                if keep(word) {
                    self.push(word, numbers.split_ascii_whitespace().map(finite))
                } else {
                    Ok(())
                }
            })?;
        }
        Ok((declared, found))
    }

    /// After the header, each word is followed by a space and its 32-bit floats. Returns their number.
    fn add_binary(&mut self, mut file: impl BufRead, keep: &mut dyn FnMut(&str) -> bool) -> Attempt<usize> {
        if self.width > LONGEST_LINE / size_of::<f32>() {
            return Err(format!("a vector is longer than the limit of {LONGEST_LINE} bytes").into());
        }
        file.skip_until(b'\n')?;
        let (mut word, mut floats, mut found) = (Vec::new(), vec![[0; size_of::<f32>()]; self.width], 0);
        loop {
            word.clear();
            file.by_ref().take(LONGEST_LINE as u64).read_until(b' ', &mut word)?;
            if !word.ends_with(b" ") && word.trim_ascii().is_empty() {
                return Ok(found);
            }
            found += 1;
            let fault = |cause: &str| format!("vector {found}: {cause}").into();
            match file.read_exact(floats.as_flattened_mut()) {
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                    return Err(fault("the file ends inside it"));
                }
                outcome => outcome?,
            }
            let finite = |&bytes| match f32::from_le_bytes(bytes) {
                value if value.is_finite() => Ok(value),
                value => Err(fault(&format!("{value} is not a finite number"))),
            };
            match str::from_utf8(word.trim_ascii()) {
                Ok(word) if keep(word) => self.push(word, floats.iter().map(finite))?,
                Err(_) if !has_cut_word(&word) => return Err(fault("its word is not UTF-8 text")),
                _ => {}
            }
        }
    }

    fn push(&mut self, word: &str, values: impl Iterator<Item = Attempt<f32>>) -> Attempt {
        if self.positions.contains_key(word) {
            return Ok(());
        }
        check_growth(self.words.len(), BYTES_PER_WORD)?;
        self.values.try_reserve(self.width)?;
        for value in values {
            self.values.push(value?);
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

/// Whether the first word ends inside a character, as word2vec and fastText leave those that they shorten.
fn has_cut_word(line: &[u8]) -> bool {
    let word = line.trim_ascii_start().split(u8::is_ascii_whitespace).next().unwrap_or_default();
    str::from_utf8(word).is_err_and(|fault| fault.error_len().is_none())
}

/// The header of a file that has `start`, if raw floats and not numbers in text follow its first word.
fn binary_header(start: &[u8]) -> Option<(usize, usize)> {
    let (first, rest) = start.split_at(memchr::memchr(b'\n', start)?);
    let (count, width) = header(str::from_utf8(first).ok()?)?;
    let line = rest.trim_ascii_start().split(|&byte| byte == b'\n').next()?;
    let floats = &rest[memchr::memchr(b' ', rest)? + 1..];
    let floats = &floats[..floats.len().min(width.saturating_mul(size_of::<f32>()))];
    let is_text = trailing_numbers(&String::from_utf8_lossy(line)) >= width
        || str::from_utf8(floats)
            .is_ok_and(|text| text.chars().all(|c| c.is_whitespace() || !c.is_control()));
    (!is_text).then_some((count, width))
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

//! Reads records. It goes by lines and not by the headers' byte counts, which are wrong once line ends
//! have been converted, and wherever DyNet wrote a NaN.

use std::path::Path;

use super::header::{dims_text, kind_name};
use super::{Header, Member};
use crate::base::error::{Error, Result};
use crate::base::file::{Attempt, with_file};
use crate::io::lines::{Lines, parse_number};
use crate::store::Reserved;

const LONGEST_HEADER: usize = 1 << 20;
const LONGEST_NUMBER: usize = 256;

/// One parameter of a file.
#[derive(Debug)]
pub struct Record {
    header: Header,
    values: Vec<f32>,
    gradient: Option<Vec<f32>>,
}

impl Record {
    /// Column-major extents, with a table's entries last.
    pub fn dims(&self) -> &[usize] {
        &self.header.dims
    }

    /// Sets the values and the gradient of `member`, or fails with an error about `path`.
    pub fn populate(&self, path: &Path, member: &Member) -> Result<()> {
        with_file("load", path, |_| reserve(&self.header, member).map(|memory| self.fill(member, memory)))
    }

    fn fill(&self, member: &Member, memory: Reserved) {
        let storage = member.parameter.storage();
        storage.replace(memory, |values| values.copy_from_slice(&self.values));
        storage.gradient().replace(self.gradient.as_deref());
    }
}

/// The first record of this kind and name.
pub fn read_record(path: &Path, name: &str, is_table: bool) -> Result<Record> {
    with_file("load", path, |path| {
        let mut reader = Reader::open(path)?;
        match reader.find(|header| header.is_table == is_table && header.name == name)? {
            Some(header) => reader.record(header),
            None => Err(format!("{} {name:?} is not in the file", kind_name(is_table)).into()),
        }
    })
}

/// Fills all of `members` or none from the records whose names start with `prefix`, by position within
/// each kind.
pub fn populate(path: &Path, prefix: &str, members: &[Member]) -> Result<()> {
    with_file("load", path, |path| {
        let mut unfilled = [false, true]
            .map(|is_table| members.iter().filter(move |member| member.parameter.is_table() == is_table));
        let (mut reader, mut staged) = (Reader::open(path)?, Vec::new());
        while let Some(header) = reader.find(|header| header.name.starts_with(prefix))? {
            let Some(member) = unfilled[usize::from(header.is_table)].next() else {
                return Err(format!("the file's {} is one more than the model has", header.subject()).into());
            };
            staged.push((member, reserve(&header, member)?, reader.record(header)?));
        }
        if let Some(Member { name, parameter, .. }) = unfilled.into_iter().flatten().next() {
            let kind = kind_name(parameter.is_table());
            let place = if prefix.is_empty() { String::new() } else { format!(" under {prefix:?}") };
            return Err(format!("the file has no record{place} left for the model's {kind} {name:?}").into());
        }
        staged.into_iter().for_each(|(member, memory, record)| record.fill(member, memory));
        Ok(())
    })
}

/// A file of exactly `count` numbers, separated by white space.
pub fn read_numbers(path: &Path, count: usize) -> Result<Vec<f32>> {
    with_file("load", path, |path| {
        let (mut lines, mut numbers) = (Lines::open(path, "expected numbers as text")?, Vec::new());
        while let Some(line) = lines.next(LONGEST_NUMBER.saturating_mul(count).max(LONGEST_HEADER))? {
            line.parse(|text| {
                for field in text.split_ascii_whitespace() {
                    numbers.try_reserve(1)?;
                    numbers.push(parse_number(field)?);
                    if numbers.len() > count {
                        return Err(format!("there are more numbers than the {count} expected").into());
                    }
                }
                Ok(())
            })?;
        }
        if numbers.len() < count {
            return Err(format!("there are {} numbers; expected {count}", numbers.len()).into());
        }
        Ok(numbers)
    })
}

/// The memory for a member's new values, if the record fits it.
fn reserve(header: &Header, member: &Member) -> Attempt<Reserved> {
    if header.dims != member.dims {
        let (subject, found, expected) = (header.subject(), dims_text(&header.dims), dims_text(&member.dims));
        return Err(format!(
            "the file's {subject} is {found}, but the model's {:?} is {expected}",
            member.name
        )
        .into());
    }
    Ok(member.parameter.storage().reserve().map_err(Error::out_of_memory)?)
}

struct Reader(Lines);

impl Reader {
    fn open(path: &Path) -> Attempt<Self> {
        Lines::open(path, "expected a model in DyNet's text format").map(Self)
    }

    /// Skips to the next header that is `wanted`.
    fn find(&mut self, wanted: impl Fn(&Header) -> bool) -> Attempt<Option<Header>> {
        while let Some(line) = self.0.next(LONGEST_HEADER)? {
            let header = line.parse(Header::parse)?;
            if wanted(&header) {
                return Ok(Some(header));
            }
            for _ in 0..=usize::from(header.has_gradient) {
                self.line(&header, |_| Ok(()))?;
            }
        }
        Ok(None)
    }

    fn record(&mut self, header: Header) -> Attempt<Record> {
        let mut numbers = || self.line(&header, |text| parse_numbers(text, &header));
        let values = numbers()?;
        let gradient = header.has_gradient.then(numbers).transpose()?;
        Ok(Record { header, values, gradient })
    }

    /// Interprets one of a record's lines of numbers.
    fn line<T>(&mut self, header: &Header, parse: impl FnOnce(&str) -> Attempt<T>) -> Attempt<T> {
        let parsed = match header.count() {
            0 => parse(""),
            count => self.0.next(LONGEST_NUMBER.saturating_mul(count)).and_then(|line| match line {
                Some(line) if !line.is_open => line.parse(parse),
                _ => Err("the file ends in the middle of it".into()),
            }),
        };
        parsed.map_err(|cause| format!("{}: {cause}", header.subject()).into())
    }
}

fn parse_numbers(text: &str, header: &Header) -> Attempt<Vec<f32>> {
    let (mut numbers, count) = (Vec::new(), header.count());
    // A header alone cannot claim memory: each number takes a digit and a space.
    numbers.try_reserve_exact(count.min(text.len().div_ceil(2)))?;
    for field in text.split_ascii_whitespace() {
        numbers.push(parse_number(field)?);
    }
    if numbers.len() != count {
        return Err(format!(
            "{} takes {count} numbers, but the line has {}",
            dims_text(&header.dims),
            numbers.len()
        )
        .into());
    }
    Ok(numbers)
}

//! Writes records, byte for byte as DyNet does.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::{Header, Member};
use crate::base::atomic::{Replacement, replace_file};
use crate::base::error::Result;
use crate::base::file::{Attempt, with_file};
use crate::io::unpacked;

const MOST_AXES: usize = 7;

/// Writes `members`, with the tables last, after the file's earlier content if `append`. The file is
/// replaced whole or not at all.
pub fn save(path: &Path, members: &[Member], append: bool) -> Result<()> {
    with_file("save", path, |path| {
        replace_file(path, |file| {
            if append {
                copy_lines(path, file)?;
            }
            write_records(members, file)
        })
    })
}

/// Adds `members` to a file that is open for appending. If that fails, the file is cut back to what it was.
pub fn append(file: &mut File, path: &Path, members: &[Member]) -> Result<()> {
    with_file("save", path, |_| {
        let before = file.metadata()?;
        write_records(members, file).inspect_err(|_| _ = file.set_len(before.len()))?;
        Ok(if before.is_file() { file.sync_all() } else { Ok(()) }?)
    })
}

/// Replaces the second file of each pair with a copy of the first. None is replaced before all copies are whole.
pub fn replace_together(files: &[(PathBuf, PathBuf)]) -> Result<()> {
    let mut copies = Vec::new();
    for (from, to) in files {
        let copy = |file: &mut File| io::copy(&mut File::open(from)?, file).map(drop);
        copies.push((with_file("save", to, |to| Ok(Replacement::new(to, copy)?))?, to));
    }
    copies.into_iter().try_for_each(|(copy, to)| with_file("save", to, |_| Ok(copy.commit()?)))
}

fn write_records(members: &[Member], file: &mut File) -> Attempt {
    let (tables, dense): (Vec<_>, Vec<_>) = members.iter().partition(|member| member.parameter.is_table());
    dense.iter().chain(&tables).try_for_each(|member| write_record(member, file))
}

/// Copies the file at `path`, if there is one, unpacked, and ends its last line.
fn copy_lines(path: &Path, to: &mut File) -> io::Result<()> {
    let mut earlier = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => unpacked(opened?)?,
    };
    let (mut buffer, mut last) = (vec![0; 1 << 16], b'\n');
    while let len @ 1.. = earlier.read(&mut buffer)? {
        to.write_all(&buffer[..len])?;
        last = buffer[len - 1];
    }
    if last == b'\n' { Ok(()) } else { to.write_all(b"\n") }
}

fn write_record(Member { name, dims, parameter }: &Member, file: &mut File) -> Attempt {
    if name.contains(|c: char| c == ' ' || c.is_ascii_control()) {
        return Err(format!(
            "parameter {name:?}: DyNet cannot read a name with a space or a control character"
        )
        .into());
    }
    if dims.len() > MOST_AXES {
        return Err(format!("parameter {name:?}: DyNet cannot read more than {MOST_AXES} axes").into());
    }
    let mut lines = Vec::new();
    write_line(&parameter.to_vec()?, &mut lines)?;
    let gradient = parameter.storage().gradient();
    let has_gradient = gradient.is_reached();
    if has_gradient {
        write_line(&gradient.to_vec()?, &mut lines)?;
    }
    let (is_table, bytes) = (parameter.is_table(), lines.len() as u64);
    let header = Header { is_table, name: name.clone(), dims: dims.clone(), bytes, has_gradient };
    file.write_all(format!("{header}\n").as_bytes())?;
    Ok(file.write_all(&lines)?)
}

/// Writes each number as C's `%+.8e` and a space.
fn write_line(numbers: &[f32], text: &mut Vec<u8>) -> Attempt {
    text.try_reserve("+1.00000000e+00 ".len() * numbers.len() + 1)?;
    for number in numbers {
        let sign = if number.is_sign_negative() { '-' } else { '+' };
        if !number.is_finite() {
            write!(text, "{sign}{} ", if number.is_nan() { "nan" } else { "inf" })?;
            continue;
        }
        // Rust gives the exponent no plus sign and no padding.
        let exponent_start = text.len() + "+1.00000000e".len();
        write!(text, "{number:+.8e}")?;
        let exponent: i8 = str::from_utf8(&text[exponent_start..])?.parse()?;
        text.truncate(exponent_start);
        write!(text, "{exponent:+03} ")?;
    }
    text.push(b'\n');
    Ok(())
}

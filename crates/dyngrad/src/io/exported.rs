//! The file of an exported model: a program's text, and the arrays that it refers to by number. `docs/files.md`
//! describes the layout.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::tensors::{Format, format_of};
use super::{TensorReader, TensorWriter};
use crate::base::error::Result;
use crate::base::file::{Attempt, with_file};
use crate::graph::Device;
use crate::parameters::Parameters;
use crate::store::{Init, Parameter};

const PROGRAM: &str = "program";
const INTEGERS: &str = "integers";
/// Of the list of tensors, and of the program. Those of a large transformer take a hundredth of this.
const MOST_TEXT_BYTES: usize = 8 << 20;

/// What the file of an exported model holds.
#[derive(Clone, Debug, Default)]
pub struct Exported {
    /// Its text, which the crate `dyngrad-runtime` understands.
    pub program: String,
    /// The parameters and the constant floats.
    pub weights: Vec<Parameter>,
    /// The constant integers, as their bits.
    pub integers: Vec<Vec<u32>>,
}

impl Exported {
    /// Writes the file, atomically.
    pub fn save(&self, path: &Path) -> Result<()> {
        with_file("export", path, |path| {
            check_length("program", self.program.len())?;
            let mut file = TensorWriter::default();
            file.add_text(PROGRAM, &self.program);
            for (number, own) in self.weights.iter().enumerate() {
                let kind = match (own.is_table(), own.is_statistic()) {
                    (true, _) => "table",
                    (_, true) => "statistic",
                    _ => "weight",
                };
                file.add_parameter(&format!("{kind}/{number}/{}", own.name()), own)?;
            }
            for (number, values) in self.integers.iter().enumerate() {
                file.add_indices(&format!("{INTEGERS}/{number}"), values);
            }
            file.save(path, Format::Exported)
        })
    }

    /// Whether a file starts as that of an exported model does.
    pub fn is_at(path: &Path) -> bool {
        path.is_file() && File::open(path).is_ok_and(|mut file| read_header(&mut file).is_ok())
    }

    /// Reads a file and passes it to `finish`, whose errors name the file too.
    pub fn load<T>(device: &Device, path: &Path, finish: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        with_file("load", path, |path| {
            let mut file = File::open(path)?;
            let mut bytes = read_header(&mut file)?;
            file.read_to_end(&mut bytes)?;
            let exported = Self::parse(device, &bytes)?;
            drop(bytes);
            Ok(finish(exported)?)
        })
    }

    /// [`load`](Self::load), from memory.
    pub fn from_bytes<T>(device: &Device, bytes: &[u8], finish: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        with_file("load", Path::new("the bytes"), |_| {
            read_header(&mut &*bytes)?;
            Ok(finish(Self::parse(device, bytes)?)?)
        })
    }

    fn parse(device: &Device, bytes: &[u8]) -> Attempt<Self> {
        let file = TensorReader::of_any_format(bytes)?;
        let program = file.text(PROGRAM)?;
        check_length("program", program.len())?;
        let (mut weights, mut integers) = (BTreeMap::new(), BTreeMap::new());
        for name in file.names() {
            let mut parts = name.splitn(3, '/');
            let (kind, number) = (parts.next().unwrap_or(""), parts.next().and_then(|it| it.parse().ok()));
            let add = match kind {
                "weight" => Parameters::add,
                "table" => Parameters::add_table,
                "statistic" => Parameters::add_statistic,
                INTEGERS => {
                    integers.insert(number, file.indices(name)?);
                    continue;
                }
                _ => continue,
            };
            let shape = file.shape(name).unwrap_or_default();
            let own = add(&Parameters::new(device, 0), parts.next().unwrap_or(""), &shape, Init::Zeros)?;
            file.stage(name, own.clone())?.commit();
            weights.insert(number, own);
        }
        Ok(Self { program: program.into(), weights: in_order(weights)?, integers: in_order(integers)? })
    }
}

fn in_order<T>(by_number: BTreeMap<Option<usize>, T>) -> Attempt<Vec<T>> {
    match by_number.keys().enumerate().find(|&(expected, &number)| number != Some(expected)) {
        Some((missing, _)) => Err(format!("array {missing} is not in the file").into()),
        None => Ok(by_number.into_values().collect()),
    }
}

fn check_length(part: &str, bytes: usize) -> Attempt {
    match bytes <= MOST_TEXT_BYTES {
        true => Ok(()),
        false => Err(format!("the {part} has {bytes} bytes, but the limit is {MOST_TEXT_BYTES}").into()),
    }
}

/// The bytes up to the data. Any other kind of file is refused before more of it is read.
fn read_header(file: &mut impl Read) -> Attempt<Vec<u8>> {
    const OTHER: &str = "this is not an exported model, or its start is damaged";
    let mut bytes = Vec::new();
    file.take(size_of::<u64>() as u64).read_to_end(&mut bytes)?;
    let length = bytes[..].try_into().map(u64::from_le_bytes).map_err(|_| OTHER)?;
    if length > MOST_TEXT_BYTES as u64 {
        return Err(OTHER.into());
    }
    file.take(length).read_to_end(&mut bytes)?;
    match format_of(&bytes[size_of::<u64>()..]).ok_or(OTHER)?? {
        Some(Format::Exported) => Ok(bytes),
        _ => Err("the file holds weights but no function; write one with dyngrad.export in Python".into()),
    }
}

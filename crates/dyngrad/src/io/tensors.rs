//! Named arrays in a safetensors file that carries our format's version and a checksum.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use dyngrad_kernels::{Encoding, Quantized, QuantizedLayout};
use safetensors::tensor::{TensorInfo, TensorView};
use safetensors::{Dtype, SafeTensors};
use serde_json::value::RawValue;

use super::{SCALES_PREFIX, TRAINER_PREFIX};
use crate::base::atomic::replace_file;
use crate::base::error::Error;
use crate::base::file::Attempt;

const VERSION_KEY: &str = "dyngrad.format";
const CHECKSUM_KEY: &str = "dyngrad.checksum";
/// The format keeps its metadata under this name, among the tensors.
const RESERVED_NAME: &str = "__metadata__";
const ENCODINGS: [Encoding; 2] = [Encoding::Bfloat16, Encoding::Int8];

/// What a file holds, with the version that is written. Versions 1 and 2 are the same two without a checksum, and 5 and 6
/// are those with quantised weights.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Weights = 3,
    Checkpoint = 4,
    Exported = 7,
}

impl Format {
    fn of_version(version: &str) -> Attempt<Self> {
        match version {
            "1" | "3" | "5" => Ok(Self::Weights),
            "2" | "4" | "6" => Ok(Self::Checkpoint),
            "7" => Ok(Self::Exported),
            later => Err(format!("the file has format {later:?}, but this release reads up to 7").into()),
        }
    }
}

/// The format that a header states, if any. `None` if it is no header.
pub(super) fn format_of(header: &[u8]) -> Option<Attempt<Option<Format>>> {
    let entries: BTreeMap<String, &RawValue> = serde_json::from_slice(header).ok()?;
    let metadata = entries.get(RESERVED_NAME).map_or("{}", |own| own.get());
    let metadata: BTreeMap<String, String> = serde_json::from_str(metadata).ok()?;
    Some(metadata.get(VERSION_KEY).map(|version| Format::of_version(version)).transpose())
}

fn dtype_of(encoding: Encoding) -> Dtype {
    if encoding == Encoding::Int8 { Dtype::I8 } else { Dtype::BF16 }
}

#[derive(Default)]
pub(crate) struct TensorWriter(Vec<(String, Dtype, Vec<usize>, Vec<u8>)>);

impl TensorWriter {
    pub(crate) fn add_floats(&mut self, name: &str, shape: &[usize], values: &[f32]) -> Attempt {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size_of_val(values))?;
        bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        self.add_array(name, Dtype::F32, shape, bytes)
    }

    fn add_array(&mut self, name: &str, kind: Dtype, shape: &[usize], bytes: Vec<u8>) -> Attempt {
        if name == RESERVED_NAME {
            return Err(format!("safetensors does not allow a parameter named {RESERVED_NAME:?}").into());
        }
        self.0.push((name.to_owned(), kind, shape.to_vec(), bytes));
        Ok(())
    }

    pub(crate) fn add_quantized(&mut self, name: &str, shape: &[usize], values: &Quantized) -> Attempt {
        let (encoding, mut codes) = (values.layout().encoding, Vec::new());
        codes.try_reserve_exact(shape.iter().product::<usize>() * encoding.bytes())?;
        values.codes(&mut codes);
        self.add_array(name, dtype_of(encoding), shape, codes)?;
        match values.scales() {
            [] => Ok(()),
            scales => self.add_floats(&format!("{SCALES_PREFIX}{name}"), &[scales.len()], scales),
        }
    }

    pub(crate) fn add_integer(&mut self, name: &str, value: u64) {
        self.0.push((name.to_owned(), Dtype::U64, Vec::new(), value.to_le_bytes().to_vec()));
    }

    pub(crate) fn add_double(&mut self, name: &str, value: f64) {
        self.0.push((name.to_owned(), Dtype::F64, Vec::new(), value.to_le_bytes().to_vec()));
    }

    pub(crate) fn add_indices(&mut self, name: &str, indices: &[u32]) {
        let bytes = indices.iter().flat_map(|index| index.to_le_bytes()).collect();
        self.0.push((name.to_owned(), Dtype::U32, vec![indices.len()], bytes));
    }

    pub(crate) fn add_text(&mut self, name: &str, text: &str) {
        self.0.push((name.to_owned(), Dtype::U8, vec![text.len()], text.into()));
    }

    /// The library's own writer would copy all the data once more, and order the metadata differently each time.
    pub(crate) fn save(&self, path: &Path, format: Format) -> Attempt {
        let mut tensors = Vec::new();
        for (name, kind, shape, bytes) in &self.0 {
            tensors.push((name.as_str(), TensorView::new(*kind, shape.clone(), bytes)?));
        }
        let is_quantized = self.0.iter().any(|(_, kind, ..)| ENCODINGS.map(dtype_of).contains(kind));
        let metadata = BTreeMap::from([
            (CHECKSUM_KEY, checksum(tensors.iter().cloned())),
            (
                VERSION_KEY,
                (format as u32 + 2 * u32::from(is_quantized && format != Format::Exported)).to_string(),
            ),
        ]);
        // The widest types come first, which aligns them all.
        tensors.sort_by_key(|(name, tensor)| (Reverse(tensor.dtype()), *name));
        let header = header(&metadata, &tensors)?;
        replace_file(path, |file| {
            let mut file = BufWriter::new(file);
            file.write_all(&(header.len() as u64).to_le_bytes())?;
            file.write_all(&header)?;
            tensors.iter().try_for_each(|(_, tensor)| file.write_all(tensor.data()))?;
            Ok(file.flush()?)
        })
    }
}

fn header(metadata: &BTreeMap<&str, String>, tensors: &[(&str, TensorView<'_>)]) -> Attempt<Vec<u8>> {
    let (mut header, mut end) = (Vec::new(), 0);
    write!(header, "{{\"{RESERVED_NAME}\":{}", serde_json::to_string(metadata)?)?;
    for (name, tensor) in tensors {
        let start = end;
        end += tensor.data().len();
        let info =
            TensorInfo { dtype: tensor.dtype(), shape: tensor.shape().into(), data_offsets: (start, end) };
        write!(header, ",{}:{}", serde_json::to_string(name)?, serde_json::to_string(&info)?)?;
    }
    header.push(b'}');
    header.resize(header.len().next_multiple_of(size_of::<u64>()), b' ');
    Ok(header)
}

/// Covers names, types, shapes and data, but not their order in the file, which another writer may change.
fn checksum<'a>(tensors: impl Iterator<Item = (&'a str, TensorView<'a>)>) -> String {
    let mut sum = crc32fast::Hasher::new();
    for (name, tensor) in tensors.collect::<BTreeMap<_, _>>() {
        let shape: Vec<_> = tensor.shape().iter().map(usize::to_string).collect();
        sum.update(format!("{name}\0{}\0{}\0", tensor.dtype(), shape.join(",")).as_bytes());
        sum.update(tensor.data());
    }
    format!("{:08x}", sum.finalize())
}

pub(crate) struct TensorReader<'a> {
    pub format: Format,
    /// Whether it has format 1 or 2.
    pub is_before_checksums: bool,
    file: SafeTensors<'a>,
}

/// The elements of an `F32` tensor.
pub(crate) struct Floats<'a>(&'a [[u8; 4]]);

impl Floats<'_> {
    pub(crate) fn to_vec(&self) -> Attempt<Vec<f32>> {
        let mut values = Vec::new();
        values.try_reserve_exact(self.0.len())?;
        values.extend(self.0.iter().copied().map(f32::from_le_bytes));
        Ok(values)
    }

    pub(crate) fn copy_to(&self, values: &mut [f32]) {
        values.iter_mut().zip(self.0).for_each(|(value, &bytes)| *value = f32::from_le_bytes(bytes));
    }
}

impl<'a> TensorReader<'a> {
    /// A file of weights, or a checkpoint.
    pub(crate) fn new(bytes: &'a [u8]) -> Attempt<Self> {
        match Self::of_any_format(bytes)? {
            Self { format: Format::Exported, .. } => {
                Err("this is an exported model, which is run as it is; expected a file of weights".into())
            }
            file => Ok(file),
        }
    }

    pub(super) fn of_any_format(bytes: &'a [u8]) -> Attempt<Self> {
        let damaged =
            |cause| match bytes.starts_with(b"#Parameter#") || bytes.starts_with(b"#LookupParameter#") {
                true => "this is a model in DyNet's text format; read it with load_dynet".to_owned(),
                false if bytes.starts_with(b"PK\x03\x04") => {
                    "this is a zip archive, as torch.save and numpy.savez write; expected a safetensors file"
                        .to_owned()
                }
                false => format!("not a whole safetensors file ({cause})"),
            };
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let metadata = |key: &str| header.metadata().as_ref()?.get(key).map(String::as_str);
        if metadata("format") == Some("pt") {
            return Err(
                "the file is marked as PyTorch's, whose linear layers hold [outputs, inputs] where ours \
                hold [inputs, outputs]; read it with load_pytorch in Python and save the model, or transpose \
                those weights yourself and set the parameters"
                    .into(),
            );
        }
        let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
        let format = match metadata(VERSION_KEY) {
            // Other programs write no version, and drop it from a file that they edit.
            None if file.tensor(&format!("{TRAINER_PREFIX}steps")).is_ok() => Format::Checkpoint,
            None => Format::Weights,
            Some(version) => Format::of_version(version)?,
        };
        if metadata(CHECKSUM_KEY).is_some_and(|saved| saved != checksum(file.iter())) {
            return Err(format!(
                "the checksum does not match, so the file is damaged or was edited; copy it again, or if you \
                 changed it on purpose, save it without the metadata key {CHECKSUM_KEY:?}"
            )
            .into());
        }
        Ok(Self { format, is_before_checksums: matches!(metadata(VERSION_KEY), Some("1" | "2")), file })
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.file.names()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.file.tensor(name).is_ok()
    }

    pub(crate) fn shape(&self, name: &str) -> Option<Vec<usize>> {
        self.file.tensor(name).ok().map(|tensor| tensor.shape().to_vec())
    }

    pub(crate) fn floats(&self, name: &str, shape: &[usize]) -> Attempt<Floats<'a>> {
        Ok(Floats(self.data(name, Dtype::F32, shape)?.as_chunks().0))
    }

    /// That of a tensor whose type is a quantised one.
    pub(crate) fn encoding(&self, name: &str) -> Option<Encoding> {
        let kind = self.file.tensor(name).ok()?.dtype();
        ENCODINGS.into_iter().find(|&encoding| dtype_of(encoding) == kind)
    }

    pub(crate) fn quantized(
        &self,
        name: &str,
        shape: &[usize],
        layout: QuantizedLayout,
    ) -> Attempt<Quantized> {
        let codes = self.data(name, dtype_of(layout.encoding), shape)?;
        let scales = match layout.scale_count() {
            0 => Vec::new(),
            count => self.floats(&format!("{SCALES_PREFIX}{name}"), &[count])?.to_vec()?,
        };
        if let Some(scale) = scales.iter().find(|scale| !scale.is_finite()) {
            return Err(format!("{name:?} has a scale of {scale}; expected finite ones").into());
        }
        Ok(Quantized::from_codes(layout, codes, &scales).map_err(Error::out_of_memory)?)
    }

    pub(crate) fn float(&self, name: &str) -> Attempt<f32> {
        Ok(f32::from_le_bytes(self.data(name, Dtype::F32, &[])?.try_into()?))
    }

    pub(crate) fn integer(&self, name: &str) -> Attempt<u64> {
        Ok(u64::from_le_bytes(self.data(name, Dtype::U64, &[])?.try_into()?))
    }

    pub(crate) fn double(&self, name: &str) -> Attempt<f64> {
        Ok(f64::from_le_bytes(self.data(name, Dtype::F64, &[])?.try_into()?))
    }

    pub(crate) fn indices(&self, name: &str) -> Attempt<Vec<u32>> {
        Ok(self.vector(name, Dtype::U32)?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    pub(crate) fn text(&self, name: &str) -> Attempt<&'a str> {
        Ok(str::from_utf8(self.vector(name, Dtype::U8)?).map_err(|_| format!("{name:?} is not text"))?)
    }

    fn vector(&self, name: &str, kind: Dtype) -> Attempt<&'a [u8]> {
        self.data(name, kind, &[self.shape(name).and_then(|shape| shape.first().copied()).unwrap_or(0)])
    }

    fn data(&self, name: &str, kind: Dtype, shape: &[usize]) -> Attempt<&'a [u8]> {
        let tensor = self.file.tensor(name).map_err(|_| format!("{name:?} is not in the file"))?;
        let (found_kind, found) = (tensor.dtype(), tensor.shape());
        if (found_kind, found) != (kind, shape) {
            return Err(format!(
                "{name:?} is {found_kind:?} {found:?} in the file; expected {kind:?} {shape:?}"
            )
            .into());
        }
        Ok(tensor.data())
    }
}

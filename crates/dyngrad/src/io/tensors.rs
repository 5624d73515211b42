//! Named arrays in a safetensors file that carries our format's version.

use std::collections::HashMap;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::{Attempt, write_atomically};

const VERSION_KEY: &str = "dyngrad.format";
/// The format keeps its metadata under this name, among the tensors.
const RESERVED_NAME: &str = "__metadata__";

/// A file gets the oldest version that can hold it, so that earlier releases read what they can.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Weights = 1,
    Checkpoint = 2,
}

#[derive(Default)]
pub(crate) struct TensorWriter(Vec<(String, Dtype, Vec<usize>, Vec<u8>)>);

impl TensorWriter {
    pub(crate) fn add_floats(&mut self, name: &str, shape: &[usize], values: &[f32]) -> Attempt {
        if name == RESERVED_NAME {
            return Err(format!("safetensors does not allow a parameter named {RESERVED_NAME:?}").into());
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size_of_val(values))?;
        bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        self.0.push((name.to_owned(), Dtype::F32, shape.to_vec(), bytes));
        Ok(())
    }

    pub(crate) fn add_integer(&mut self, name: &str, value: u64) {
        self.0.push((name.to_owned(), Dtype::U64, Vec::new(), value.to_le_bytes().to_vec()));
    }

    pub(crate) fn add_text(&mut self, name: &str, text: &str) {
        self.0.push((name.to_owned(), Dtype::U8, vec![text.len()], text.into()));
    }

    pub(crate) fn save(&self, path: &Path, format: Format) -> Attempt {
        let mut tensors = Vec::new();
        for (name, kind, shape, bytes) in &self.0 {
            tensors.push((name, TensorView::new(*kind, shape.clone(), bytes)?));
        }
        let metadata = HashMap::from([(VERSION_KEY.to_owned(), (format as u32).to_string())]);
        Ok(write_atomically(path, &safetensors::serialize(tensors, Some(metadata))?)?)
    }
}

pub(crate) struct TensorReader<'a> {
    pub format: Format,
    file: SafeTensors<'a>,
}

/// The elements of an `F32` tensor.
pub(crate) struct Floats<'a>(&'a [[u8; 4]]);

impl Floats<'_> {
    pub(crate) fn copy_to(&self, values: &mut [f32]) {
        values.iter_mut().zip(self.0).for_each(|(value, &bytes)| *value = f32::from_le_bytes(bytes));
    }
}

impl<'a> TensorReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Attempt<Self> {
        let damaged =
            |cause| match bytes.starts_with(b"#Parameter#") || bytes.starts_with(b"#LookupParameter#") {
                true => "this is a model in DyNet's text format; read it with load_dynet".to_owned(),
                false => format!("not a whole safetensors file ({cause})"),
            };
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let version = header.metadata().as_ref().and_then(|metadata| metadata.get(VERSION_KEY));
        let format = match version.map(String::as_str) {
            // A file without a version is another program's, and holds plain tensors.
            None | Some("1") => Format::Weights,
            Some("2") => Format::Checkpoint,
            Some(later) => {
                return Err(format!("the file has format {later:?}, but this release reads up to 2").into());
            }
        };
        Ok(Self { format, file: SafeTensors::deserialize(bytes).map_err(damaged)? })
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.file.names()
    }

    pub(crate) fn shape(&self, name: &str) -> Option<Vec<usize>> {
        self.file.tensor(name).ok().map(|tensor| tensor.shape().to_vec())
    }

    pub(crate) fn floats(&self, name: &str, shape: &[usize]) -> Attempt<Floats<'a>> {
        Ok(Floats(self.data(name, Dtype::F32, shape)?.as_chunks().0))
    }

    pub(crate) fn float(&self, name: &str) -> Attempt<f32> {
        Ok(f32::from_le_bytes(self.data(name, Dtype::F32, &[])?.try_into()?))
    }

    pub(crate) fn integer(&self, name: &str) -> Attempt<u64> {
        Ok(u64::from_le_bytes(self.data(name, Dtype::U64, &[])?.try_into()?))
    }

    pub(crate) fn text(&self, name: &str) -> Attempt<&'a str> {
        let len = self.shape(name).and_then(|shape| shape.first().copied()).unwrap_or(0);
        Ok(str::from_utf8(self.data(name, Dtype::U8, &[len])?)
            .map_err(|_| format!("{name:?} is not text"))?)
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

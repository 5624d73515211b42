//! Parameters as safetensors files. `docs/files.md` describes the layout.

use std::collections::HashMap;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::{Attempt, with_file, write_atomically};
use crate::error::{Error, Result};
use crate::params::Parameters;

const VERSION_KEY: &str = "dyngrad.format";
const VERSION: u32 = 1;
/// The format keeps its metadata under this name, among the tensors.
const RESERVED_NAME: &str = "__metadata__";

impl Parameters {
    /// Writes the parameters to a safetensors file, under their names within the scope. An existing
    /// file is replaced whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        with_file("save", path.as_ref(), |path| self.write(path))
    }

    /// Sets the parameters from a safetensors file, which must hold exactly their names and shapes, as
    /// `F32`. If it does not, nothing changes.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<()> {
        with_file("load", path.as_ref(), |path| self.read(path))
    }

    fn write(&self, path: &Path) -> Attempt {
        if self.get(RESERVED_NAME).is_some() {
            return Err(format!("safetensors does not allow a parameter named {RESERVED_NAME:?}").into());
        }
        let mut members = Vec::new();
        for member in self.iter() {
            members
                .push((member.to_vec()?.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<u8>>(), member));
        }
        let mut tensors = Vec::new();
        for (bytes, member) in &members {
            tensors.push((
                self.local_name(member),
                TensorView::new(Dtype::F32, member.shape().to_vec(), bytes)?,
            ));
        }
        let metadata = HashMap::from([(VERSION_KEY.to_owned(), VERSION.to_string())]);
        Ok(write_atomically(path, &safetensors::serialize(tensors, Some(metadata))?)?)
    }

    fn read(&self, path: &Path) -> Attempt {
        let bytes = std::fs::read(path)?;
        let damaged = |cause| format!("not a whole safetensors file ({cause})");
        let (_, header) = SafeTensors::read_metadata(&bytes).map_err(damaged)?;
        // A file without a version is another program's, and holds plain tensors.
        if let Some(version) = header.metadata().as_ref().and_then(|metadata| metadata.get(VERSION_KEY))
            && version.parse() != Ok(VERSION)
        {
            return Err(
                format!("the file has format {version:?}, but this release reads up to {VERSION}").into()
            );
        }
        let file = SafeTensors::deserialize(&bytes).map_err(damaged)?;
        let mut staged = Vec::new();
        for member in self.iter() {
            let name = self.local_name(&member);
            let tensor = file.tensor(name).map_err(|_| format!("parameter {name:?} is not in the file"))?;
            if (tensor.dtype(), tensor.shape()) != (Dtype::F32, member.shape()) {
                let (found, expected) = (tensor.shape(), member.shape());
                return Err(format!(
                    "parameter {name:?} is {:?} {found:?} in the file; expected F32 {expected:?}",
                    tensor.dtype()
                )
                .into());
            }
            let memory = member.storage().reserve().map_err(Error::out_of_memory)?;
            staged.push((member, tensor, memory));
        }
        if let Some(extra) = file.names().into_iter().filter(|name| self.get(name).is_none()).min() {
            return Err(format!("the file has a parameter {extra:?}, which the model lacks").into());
        }
        for (member, tensor, memory) in staged {
            let floats = tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            member
                .storage()
                .replace(memory, |values| values.iter_mut().zip(floats).for_each(|(to, from)| *to = from));
        }
        Ok(())
    }
}

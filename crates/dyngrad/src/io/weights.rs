//! Parameters as safetensors files. `docs/files.md` describes the layout.

use std::path::Path;

use super::{Floats, Format, TensorReader, TensorWriter};
use crate::base::error::{Error, Result};
use crate::base::file::{Attempt, with_file};
use crate::parameters::Parameters;
use crate::store::{Converted, Parameter, Reserved, WeightType};

/// In a checkpoint, this starts the names of the tensors that are not weights.
pub const TRAINER_PREFIX: &str = "__trainer__/";
/// This and a parameter's name is that of the scales of its 8-bit weights.
pub const SCALES_PREFIX: &str = "__scales__/";

/// New values for a parameter, which can no longer fail to be set.
pub(crate) struct Staged<'a> {
    pub parameter: Parameter,
    pub values: Values<'a>,
}

pub(crate) enum Values<'a> {
    /// The weights are `scale` times the `floats`.
    Floats {
        floats: Floats<'a>,
        scale: f32,
        memory: Reserved,
    },
    Quantized(Converted),
}

impl Staged<'_> {
    pub(crate) fn commit(self) {
        let storage = self.parameter.storage();
        match self.values {
            Values::Floats { floats, scale, memory } => {
                storage.replace_unscaled(memory, scale, |to| floats.copy_to(to))
            }
            Values::Quantized(values) => storage.convert(values),
        }
    }
}

impl TensorWriter {
    pub(super) fn add_parameter(&mut self, name: &str, parameter: &Parameter) -> Attempt {
        let shape = parameter.shape();
        match parameter.storage().with_quantized(|values| self.add_quantized(name, shape, values)) {
            Some(added) => added,
            None => self.add_floats(name, shape, &parameter.to_vec()?),
        }
    }
}

impl<'a> TensorReader<'a> {
    pub(super) fn stage(&self, name: &str, parameter: Parameter) -> Attempt<Staged<'a>> {
        let (shape, about) = (parameter.shape(), |cause| format!("parameter {cause}"));
        let values = match self.encoding(name).and_then(|encoding| parameter.layout_for(encoding)) {
            Some(layout) => Values::Quantized(self.quantized(name, shape, layout).map_err(about)?.into()),
            None => Values::Floats {
                floats: self.floats(name, shape).map_err(about)?,
                scale: 1.0,
                memory: parameter.storage().reserve().map_err(Error::out_of_memory)?,
            },
        };
        Ok(Staged { parameter, values })
    }
}

impl Parameters {
    /// Writes the parameters to a safetensors file, under their names within the scope. An existing
    /// file is replaced whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        with_file("save", path.as_ref(), |path| self.tensors()?.save(path, Format::Weights))
    }

    /// Sets the parameters from a safetensors file, which must hold exactly their names and shapes.
    /// If it does not, if its checksum fails, or if PyTorch marked it as its own, nothing changes. Of a
    /// [checkpoint](crate::Trainer::save), it takes the weights. Each gets the [type](Self::quantize) that it was saved with.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<()> {
        with_file("load", path.as_ref(), |path| {
            self.stage(&TensorReader::new(&std::fs::read(path)?)?)?.into_iter().for_each(Staged::commit);
            Ok(())
        })
    }

    pub(crate) fn tensors(&self) -> Attempt<TensorWriter> {
        let mut tensors = TensorWriter::default();
        for member in self.iter() {
            let name = self.local_name(&member);
            if name
                .strip_prefix(SCALES_PREFIX)
                .and_then(|other| self.get(other))
                .is_some_and(|other| other.weight_type() == WeightType::Int8)
            {
                return Err(
                    format!("parameter {name:?}: the file needs that name for another's scales").into()
                );
            }
            tensors.add_parameter(name, &member)?;
        }
        Ok(tensors)
    }

    /// The parameters that `file` must have. Formats 1 and 2 lack those that a Python module holds indirectly.
    pub(crate) fn expected_in(&self, file: &TensorReader<'_>) -> Vec<Parameter> {
        let (mut members, direct) = (self.iter().collect::<Vec<_>>(), self.direct_count());
        let indirect =
            members.split_off(direct.filter(|_| file.is_before_checksums).unwrap_or(members.len()));
        members.extend(indirect.into_iter().filter(|member| file.has(self.local_name(member))));
        members
    }

    pub(crate) fn stage<'a>(&self, file: &TensorReader<'a>) -> Attempt<Vec<Staged<'a>>> {
        let stage = |parameter: Parameter| file.stage(self.local_name(&parameter), parameter.clone());
        let staged = self.expected_in(file).into_iter().map(stage).collect::<Attempt<_>>()?;
        let is_weight = |name: &str| {
            (file.format == Format::Weights || !name.starts_with(TRAINER_PREFIX))
                && name.strip_prefix(SCALES_PREFIX).and_then(|owner| file.encoding(owner)).is_none()
        };
        match file.names().into_iter().filter(|name| is_weight(name) && self.get(name).is_none()).min() {
            Some(extra) => Err(format!("the file has a parameter {extra:?}, which the model lacks").into()),
            None => Ok(staged),
        }
    }
}

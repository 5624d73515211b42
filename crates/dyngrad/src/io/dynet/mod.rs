//! DyNet's text format for models. `docs/files.md` describes it.

mod header;
mod reader;
mod writer;

use std::path::Path;

use header::Header;
pub use reader::{Record, populate, read_numbers, read_record};
pub use writer::{append, replace_together, save};

use crate::base::error::Result;
use crate::parameters::Parameters;
use crate::store::Parameter;

/// A parameter as DyNet knows it.
#[derive(Clone, Debug)]
pub struct Member {
    /// The name in files and messages.
    pub name: String,
    /// Column-major extents, with a table's entries last. They cover exactly the parameter's elements.
    pub dims: Vec<usize>,
    /// The weights.
    pub parameter: Parameter,
}

impl Member {
    /// The parameter with its axes reversed, which is the same memory. DyNet's scalars have one axis.
    pub fn new(name: String, parameter: Parameter) -> Self {
        let mut dims: Vec<_> = parameter.shape().iter().rev().copied().collect();
        if dims.len() == usize::from(parameter.is_table()) {
            dims.insert(0, 1);
        }
        Self { name, dims, parameter }
    }
}

impl Parameters {
    /// Writes the parameters, and any gradients since the last step, as a model file for DyNet. An existing
    /// file is replaced whole or not at all.
    ///
    /// A record's name is a slash and the name within the scope, which may not contain spaces.
    /// [`load_dynet`](Self::load_dynet) gives the order and the shapes.
    pub fn save_dynet(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), &self.dynet_members(), false)
    }

    /// Sets the parameters and their gradients from a model file of DyNet's.
    ///
    /// As in DyNet, names do not matter. The file's tables fill the collection's in the order that they were
    /// added, and so do the other parameters. DyNet's `{a,b}` is `[b, a]` here, and its table of `n` entries
    /// of `{a,b}` is `[n, b, a]`. If a count or a shape differs, nothing changes.
    ///
    /// ```
    /// # use dyngrad::{Device, Init, Parameters};
    /// # let parameters = Parameters::new(&Device::cpu()?, 1);
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model");
    /// std::fs::write(&path, "#Parameter# /_0 {1,2} 33 ZERO_GRAD\n+5.00000000e-01 -2.00000000e+00 \n")?;
    /// let weight = parameters.add("weight", &[2, 1], Init::Zeros)?;
    /// parameters.load_dynet(&path)?;
    /// assert_eq!(weight.to_vec()?, [0.5, -2.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load_dynet(&self, path: impl AsRef<Path>) -> Result<()> {
        populate(path.as_ref(), "", &self.dynet_members())
    }

    fn dynet_members(&self) -> Vec<Member> {
        self.iter().map(|member| Member::new(format!("/{}", self.local_name(&member)), member)).collect()
    }
}

//! Collections, and the names that DyNet gives to what is added to them.

use std::collections::HashMap;
use std::sync::Arc;

use dyngrad::host::dynet::files::Member;
use dyngrad::{Init, Parameters, Result};
use parking_lot::Mutex;

use crate::options::check_weight_decay;
use crate::parameter::Entry;
use crate::{Dim, Initializer, Parameter, fail, runtime};

/// DyNet's `ParameterCollection`. Clones are cheap and refer to the same collection.
///
/// A full name is the collection's name, the given name, and `_k` for the `k` earlier uses of that name in
/// that collection. `_0` is left out unless the given name is empty. Sub-collections are counted apart,
/// and end in a slash.
///
/// ```
/// use dynet_compat::{Collection, Dim};
///
/// let root = Collection::new()?;
/// let add = |to: &Collection, name| to.add(name, Dim::matrix(2, 3), None).map(|made| made.name().to_owned());
/// assert_eq!([add(&root, "")?, add(&root, "w")?, add(&root, "w")?], ["/_0", "/w", "/w_1"]);
/// assert_eq!(add(&root.add_collection("enc")?, "w")?, "/enc/w");
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Collection(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    name: String,
    parameters: Parameters,
    weight_decay: Mutex<f32>,
    root: Option<Collection>,
    registry: Arc<Mutex<Registry>>,
}

/// What a root and all its descendants share.
#[derive(Debug, Default)]
struct Registry {
    /// In order of creation, with the name of the collection that each was added to.
    members: Vec<(String, Arc<Entry>)>,
    /// By a collection's name and a given name, with a slash after that of a sub-collection.
    uses: HashMap<[String; 2], usize>,
}

impl Collection {
    /// An empty root collection, named `/`.
    pub fn new() -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            name: "/".to_owned(),
            parameters: Parameters::new(&runtime::device()?, 0),
            weight_decay: runtime::weight_decay().into(),
            root: None,
            registry: Arc::default(),
        })))
    }

    /// The full name, which ends in a slash.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The collection that this one descends from, or else itself.
    pub fn root(&self) -> &Self {
        self.0.root.as_ref().unwrap_or(self)
    }

    /// The native scope. That of an LSTM builder also holds its layer norms, which are
    /// [`members`](Self::members) of its parent only.
    pub fn parameters(&self) -> &Parameters {
        &self.0.parameters
    }

    /// The parameters of this collection and its descendants, in order of creation.
    pub fn members(&self) -> Vec<Parameter> {
        let registry = self.0.registry.lock();
        let own = registry.members.iter().filter(|(owner, _)| owner.starts_with(self.name()));
        own.map(|(_, entry)| Parameter { entry: Arc::clone(entry), owner: self.clone() }).collect()
    }

    /// The number of the members' elements.
    pub fn scalar_count(&self) -> usize {
        self.members().iter().map(|member| member.dim().len()).sum()
    }

    /// The joint L2 norm of the members' gradients.
    pub fn gradient_norm(&self) -> f32 {
        let members = self.members();
        dyngrad::host::dynet::gradient_norm(self.parameters().device(), members.iter().map(Parameter::native))
    }

    /// The share of every value that a trainer of this very collection takes away after each update.
    pub fn weight_decay(&self) -> f32 {
        *self.0.weight_decay.lock()
    }

    /// Sets [`weight_decay`](Self::weight_decay). Sub-collections that are added later start with it.
    pub fn set_weight_decay(&self, decay: f32) -> Result<()> {
        check_weight_decay(decay).map(|()| *self.0.weight_decay.lock() = decay)
    }

    /// Adds a dense parameter. `name` may be empty, and the default initializer is Glorot's.
    pub fn add(&self, name: &str, dim: Dim, initializer: Option<&Initializer>) -> Result<Parameter> {
        self.add_initialized(name, dim, false, initializer)
    }

    /// Adds a lookup table of `entries` entries of `dim`.
    pub fn add_table(
        &self,
        name: &str,
        entries: u32,
        dim: Dim,
        initializer: Option<&Initializer>,
    ) -> Result<Parameter> {
        self.add_initialized(name, dim.with(dim.rank(), entries as usize)?, true, initializer)
    }

    /// Adds an empty sub-collection.
    pub fn add_collection(&self, name: &str) -> Result<Self> {
        self.add_child(name, |local| Ok(((), self.parameters().scope(local)))).map(|((), child)| child)
    }

    fn add_initialized(
        &self,
        name: &str,
        dim: Dim,
        is_table: bool,
        initializer: Option<&Initializer>,
    ) -> Result<Parameter> {
        if dim.batch() != 1 {
            fail!(Shape, "the shape is {dim}, but a parameter has no batch");
        }
        self.add_member(name, |local| {
            let values = initializer.unwrap_or(&Initializer::default_for(is_table)).values(&dim)?;
            let member = self.create(local, dim, is_table)?;
            member.parameter.set(&values)?;
            Ok(member)
        })
    }

    /// Makes the native parameter for a numbered name, with zeros.
    pub(crate) fn create(&self, local: &str, dim: Dim, is_table: bool) -> Result<Member> {
        let add = if is_table { Parameters::add_table } else { Parameters::add };
        let parameter = add(self.parameters(), local, &dim.shape(), Init::Zeros)?;
        let dims = dim.extents().iter().map(|&extent| extent as usize).collect();
        Ok(Member { name: format!("{}{local}", self.name()), dims, parameter })
    }

    /// Gives the next unnamed number to a parameter that a native layer has made, and draws a weight anew
    /// from the process's stream.
    pub(crate) fn adopt(&self, parameter: dyngrad::Parameter) -> Result<()> {
        let adopted = self.adopt_as_it_is(parameter)?;
        if adopted.dim().rank() > 1 {
            let glorot = Initializer::default_for(adopted.native().is_table());
            adopted.native().set(&glorot.values(&adopted.dim())?)?;
        }
        Ok(())
    }

    /// [`adopt`](Self::adopt), without a draw.
    pub(crate) fn adopt_as_it_is(&self, parameter: dyngrad::Parameter) -> Result<Parameter> {
        self.add_member("", |local| Ok(Member::new(format!("{}{local}", self.name()), parameter)))
    }

    /// Adds what `make` makes of the numbered name.
    pub(crate) fn add_member(
        &self,
        given: &str,
        make: impl FnOnce(&str) -> Result<Member>,
    ) -> Result<Parameter> {
        let registry = &mut *self.0.registry.lock();
        let member = registry.with_next_name([self.name().into(), given.into()], given, make)?;
        let (dim, number) = (dim_of(&member.dims)?, registry.members.len());
        let last = dim.rank().saturating_sub(1);
        let entries = (dim.get(last), dim.resized(last)?);
        let entry = Arc::new(Entry { member, dim, entries, number, is_updated: true.into() });
        registry.members.push((self.name().into(), Arc::clone(&entry)));
        Ok(Parameter { entry, owner: self.clone() })
    }

    /// Adds a sub-collection over the native scope that `make` gives for the numbered name.
    pub(crate) fn add_child<T>(
        &self,
        given: &str,
        make: impl FnOnce(&str) -> Result<(T, Parameters)>,
    ) -> Result<(T, Self)> {
        self.0.registry.lock().with_next_name([self.name().into(), format!("{given}/")], given, |local| {
            let (made, parameters) = make(local)?;
            let child = Shared {
                name: format!("{}{local}/", self.name()),
                parameters,
                weight_decay: self.weight_decay().into(),
                root: Some(self.root().clone()),
                registry: Arc::clone(&self.0.registry),
            };
            Ok((made, Self(Arc::new(child))))
        })
    }
}

/// The extents of a native parameter or a record, which are within 32 bits.
pub(crate) fn dim_of(extents: &[usize]) -> Result<Dim> {
    Dim::new(&extents.iter().map(|&extent| extent as u32).collect::<Vec<_>>())
}

impl Registry {
    /// Calls `make` with `given` and its number, which is used up only on success.
    fn with_next_name<T>(
        &mut self,
        counter: [String; 2],
        given: &str,
        make: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        if given.contains(['/', '_']) {
            fail!(Usage, "the name {given:?} may not contain '/' or '_'");
        }
        let uses = self.uses.entry(counter).or_default();
        let made = match *uses {
            0 if !given.is_empty() => make(given),
            number => make(&format!("{given}_{number}")),
        }?;
        *uses += 1;
        Ok(made)
    }
}

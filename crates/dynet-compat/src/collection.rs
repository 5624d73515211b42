//! Collections, and the names that DyNet gives to what is added to them.

use std::collections::HashMap;
use std::sync::Arc;

use dyngrad::{Device, Init, Parameter, Parameters, Result};
use parking_lot::Mutex;

use crate::{Member, usage_error};

/// DyNet's `ParameterCollection`. Clones are cheap and refer to the same collection.
///
/// A full name is the collection's name, the given name, and `_k` for the `k` earlier uses of that name in
/// that collection. `_0` is left out unless the given name is empty. Sub-collections are counted apart,
/// and end in a slash.
///
/// ```
/// use dynet_compat::Collection;
/// use dyngrad::{Device, Init};
///
/// let root = Collection::new(&Device::cpu()?, 1);
/// let add = |to: &Collection, name| to.add(name, &[2, 3], Init::Glorot).map(|member| member.name);
/// assert_eq!([add(&root, "")?, add(&root, "w")?, add(&root, "w")?], ["/_0", "/w", "/w_1"]);
/// assert_eq!(add(&root.add_collection("enc")?, "w")?, "/enc/w");
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Collection {
    name: String,
    parameters: Parameters,
    registry: Arc<Mutex<Registry>>,
}

/// What a root and all its descendants share.
#[derive(Debug, Default)]
struct Registry {
    /// In order of creation, with the name of the collection that each was added to.
    members: Vec<(String, Member)>,
    /// By a collection's name and a given name, with a slash after that of a sub-collection.
    uses: HashMap<[String; 2], usize>,
}

impl Collection {
    /// An empty root collection, named `/`.
    pub fn new(device: &Device, seed: u64) -> Self {
        Self { name: "/".to_owned(), parameters: Parameters::new(device, seed), registry: Arc::default() }
    }

    /// The full name, which ends in a slash.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The native scope, to train or to measure. That of an LSTM builder also holds its layer norms, which
    /// are [`members`](Self::members) of its parent only.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The parameters of this collection and its descendants, in order of creation.
    pub fn members(&self) -> Vec<Member> {
        let registry = self.registry.lock();
        let own = registry.members.iter().filter(|(owner, _)| owner.starts_with(&self.name));
        own.map(|(_, member)| member.clone()).collect()
    }

    /// Adds a dense parameter. `name` may be empty.
    pub fn add(&self, name: &str, dims: &[usize], init: Init) -> Result<Member> {
        self.add_member(name, |local| self.create(local, dims, false, init))
    }

    /// Adds a lookup table of `entries` entries of `dims`.
    pub fn add_table(&self, name: &str, entries: usize, dims: &[usize], init: Init) -> Result<Member> {
        self.add_member(name, |local| self.create(local, &[dims, &[entries]].concat(), true, init))
    }

    /// Adds an empty sub-collection.
    pub fn add_collection(&self, name: &str) -> Result<Self> {
        self.add_child(name, |local| Ok(((), self.parameters.scope(local)))).map(|((), child)| child)
    }

    /// Makes the native parameter for a numbered name.
    pub(crate) fn create(&self, local: &str, dims: &[usize], is_table: bool, init: Init) -> Result<Member> {
        let shape: Vec<_> = dims.iter().rev().copied().collect();
        let add = if is_table { Parameters::add_table } else { Parameters::add };
        let parameter = add(&self.parameters, local, &shape, init)?;
        Ok(Member { name: format!("{}{local}", self.name), dims: dims.to_vec(), parameter })
    }

    /// Gives the next unnamed number to a parameter that a native layer has made.
    pub(crate) fn adopt(&self, parameter: Parameter) -> Result<()> {
        self.add_member("", |local| Ok(Member::new(format!("{}{local}", self.name), parameter))).map(drop)
    }

    /// Adds what `make` makes of the numbered name.
    pub(crate) fn add_member(
        &self,
        given: &str,
        make: impl FnOnce(&str) -> Result<Member>,
    ) -> Result<Member> {
        let registry = &mut *self.registry.lock();
        let member = registry.with_next_name([self.name.clone(), given.to_owned()], given, make)?;
        registry.members.push((self.name.clone(), member.clone()));
        Ok(member)
    }

    /// Adds a sub-collection over the native scope that `make` gives for the numbered name.
    pub(crate) fn add_child<T>(
        &self,
        given: &str,
        make: impl FnOnce(&str) -> Result<(T, Parameters)>,
    ) -> Result<(T, Self)> {
        self.registry.lock().with_next_name([self.name.clone(), format!("{given}/")], given, |local| {
            let (made, parameters) = make(local)?;
            Ok((
                made,
                Self {
                    name: format!("{}{local}/", self.name),
                    parameters,
                    registry: Arc::clone(&self.registry),
                },
            ))
        })
    }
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
            return Err(usage_error(format!("the name {given:?} may not contain '/' or '_'")));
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

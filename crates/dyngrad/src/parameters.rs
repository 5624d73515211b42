//! Collections of parameters.

use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::base::error::{Error, Result, fail};
use crate::base::shape::checked_len;
use crate::graph::Device;
use crate::store::{Init, Parameter, ParameterKind, SquareSums, Storage, WeightType};

/// The parameters of a model, by name. Clones are cheap and refer to the same collection.
///
/// ```
/// use dyngrad::{Device, Init, Parameters};
///
/// let parameters = Parameters::new(&Device::cpu()?, 7);
/// let words = parameters.add_table("words", &[10_000, 64], Init::Normal(0.1))?;
/// let weight = parameters.scope("output").add("weight", &[64, 5], Init::Glorot)?;
/// assert_eq!(weight.name(), "output/weight");
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone)]
pub struct Parameters {
    root: Arc<Root>,
    /// Empty, or ends in a slash.
    prefix: String,
}

struct Root {
    device: Device,
    seed: u64,
    members: RwLock<Members>,
    /// Only in a [gathered](Parameters::gathered) collection: its names for the members, by their ids.
    aliases: Option<FxHashMap<usize, String>>,
    /// Only there too, if a module holds the later members indirectly: the number of the others.
    direct_count: Option<usize>,
    /// In a collection whose shapes come from a file: the most weights that it may have.
    most_weights: Option<usize>,
}

#[derive(Default)]
struct Members {
    in_order: Vec<Parameter>,
    by_name: FxHashMap<String, usize>,
    /// Only in a gathered collection.
    requests: Vec<Request>,
}

/// A parameter that a layer has tried to add to a gathered collection.
#[derive(Clone, Debug)]
pub struct Request {
    /// Its whole name.
    pub name: String,
    /// Its shape.
    pub shape: Vec<usize>,
    /// How it would have started.
    pub init: Init,
    /// Whether it would never have been trained.
    pub is_statistic: bool,
}

impl Parameters {
    /// An empty collection. `seed` decides its initial values and the random draws of its trainers' graphs.
    pub fn new(device: &Device, seed: u64) -> Self {
        Self::limited(device, seed, None)
    }

    pub(crate) fn limited(device: &Device, seed: u64, most_weights: Option<usize>) -> Self {
        let root = Root {
            device: device.clone(),
            seed,
            members: RwLock::default(),
            aliases: None,
            direct_count: None,
            most_weights,
        };
        Self { root: Arc::new(root), prefix: String::new() }
    }

    /// A collection of parameters that exist, under names of its own. Adding a parameter to it only finds
    /// the member of that name, so a layer can be built around the members.
    pub(crate) fn gathered(
        device: &Device,
        seed: u64,
        named: Vec<(String, Parameter)>,
        direct_count: Option<usize>,
    ) -> Result<Self> {
        let (mut members, mut aliases) = (Members::default(), FxHashMap::default());
        for (name, parameter) in named {
            if members.by_name.contains_key(&name) {
                fail!(Usage, "two parameters have the name {name:?}");
            }
            let known = aliases.get(&parameter.id()).map(|first| members.by_name[first]);
            members.by_name.insert(name.clone(), known.unwrap_or(members.in_order.len()));
            if known.is_none() {
                aliases.insert(parameter.id(), name);
                members.in_order.push(parameter);
            }
        }
        let direct_count = direct_count.filter(|&count| count < members.in_order.len());
        let root = Root {
            device: device.clone(),
            seed,
            members: members.into(),
            aliases: Some(aliases),
            direct_count,
            most_weights: None,
        };
        Ok(Self { root: Arc::new(root), prefix: String::new() })
    }

    /// The device that the collection was made for.
    pub fn device(&self) -> &Device {
        &self.root.device
    }

    pub(crate) fn direct_count(&self) -> Option<usize> {
        self.root.direct_count
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.root.members.read().requests.clone()
    }

    pub(crate) fn seed(&self) -> u64 {
        self.root.seed
    }

    /// The part of this collection whose names start with `name/`. It can be trained, saved and loaded
    /// by itself, and what is added to it is added to the whole.
    pub fn scope(&self, name: &str) -> Self {
        Self { root: Arc::clone(&self.root), prefix: format!("{}{name}/", self.prefix) }
    }

    /// Adds a parameter under a new name. A weight matrix is `[inputs, outputs]`.
    pub fn add(&self, name: &str, shape: &[usize], init: Init) -> Result<Parameter> {
        self.insert(name, shape, init, ParameterKind::Dense)
    }

    /// Adds a table of `[entries, ...]` for [`Graph::lookup`](crate::Graph::lookup).
    ///
    /// A trainer updates only the entries that were looked up, unless the table was also used whole.
    pub fn add_table(&self, name: &str, shape: &[usize], init: Init) -> Result<Parameter> {
        self.insert(name, shape, init, ParameterKind::Table)
    }

    /// Adds a running average for [`Expr::track`](crate::Expr::track). It is saved with the weights, and never trained.
    pub fn add_statistic(&self, name: &str, shape: &[usize], init: Init) -> Result<Parameter> {
        self.insert(name, shape, init, ParameterKind::Statistic)
    }

    fn insert(&self, name: &str, shape: &[usize], init: Init, kind: ParameterKind) -> Result<Parameter> {
        let (name, is_table) = (format!("{}{name}", self.prefix), kind == ParameterKind::Table);
        let about = |error: Error| Error::new(error.kind(), format!("parameter {name:?}: {error}"));
        checked_len(shape).map_err(about)?;
        if is_table && shape.is_empty() {
            fail!(Shape, "parameter {name:?}: a table needs an axis of entries");
        }
        init.check(shape).map_err(about)?;
        let members = &mut *self.root.members.write();
        if self.root.aliases.is_some() {
            let is_statistic = kind == ParameterKind::Statistic;
            members.requests.push(Request { name: name.clone(), shape: shape.into(), init, is_statistic });
            return match members.by_name.get(&name).map(|&index| &members.in_order[index]) {
                Some(member) if member.shape() == shape => Ok(member.clone()),
                Some(member) => {
                    fail!(Shape, "parameter {name:?} is {:?}; expected {shape:?}", member.shape())
                }
                None => fail!(Usage, "there is no parameter {name:?}"),
            };
        }
        if members.by_name.contains_key(&name) {
            fail!(Usage, "parameter {name:?}: the collection already has that name");
        }
        if let Some(most) = self.root.most_weights {
            let shapes = members.in_order.iter().map(Parameter::shape).chain([shape]);
            if shapes.map(|shape| shape.iter().product::<usize>()).sum::<usize>() > most {
                fail!(
                    Shape,
                    "parameter {name:?} would be {shape:?}, which is far more than the file of weights holds"
                );
            }
        }
        // An odd multiplier keeps neighbouring seeds from sharing their parameters' draws.
        let seed =
            self.root.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(members.in_order.len() as u64);
        let fill = |values: &mut [f32]| init.fill(values, shape, is_table, seed);
        let storage = Storage::new(shape, is_table, fill).map_err(Error::out_of_memory).map_err(about)?;
        members.by_name.insert(name.clone(), members.in_order.len());
        let parameter = Parameter::new(name, shape, kind, storage);
        members.in_order.push(parameter.clone());
        Ok(parameter)
    }

    /// Calls `build` with the scope `name`. If that fails, whatever it added there is taken out again.
    pub fn add_layer<L>(&self, name: &str, build: impl FnOnce(&Self) -> Result<L>) -> Result<L> {
        let (scope, before) = (self.scope(name), self.root.members.read().in_order.len());
        build(&scope).inspect_err(|_| {
            let Members { in_order, by_name, .. } = &mut *self.root.members.write();
            for member in in_order.split_off(before.min(in_order.len())) {
                if member.name().starts_with(&scope.prefix) {
                    by_name.remove(member.name());
                } else {
                    by_name.insert(member.name().into(), in_order.len());
                    in_order.push(member);
                }
            }
        })
    }

    /// The parameter with this name within the scope.
    pub fn get(&self, name: &str) -> Option<Parameter> {
        let members = self.root.members.read();
        members.by_name.get(&format!("{}{name}", self.prefix)).map(|&index| members.in_order[index].clone())
    }

    /// The parameters in the scope, in the order they were added.
    pub fn iter(&self) -> impl Iterator<Item = Parameter> + use<> {
        let mut members = self.root.members.read().in_order.clone();
        members.retain(|parameter| self.full_name(parameter).starts_with(&self.prefix));
        members.into_iter()
    }

    pub(crate) fn contains(&self, parameter: &Parameter) -> bool {
        let namesake = self.full_name(parameter).strip_prefix(&self.prefix).and_then(|name| self.get(name));
        namesake.is_some_and(|member| member.id() == parameter.id())
    }

    /// A member's name within the scope.
    pub(crate) fn local_name<'p>(&'p self, member: &'p Parameter) -> &'p str {
        &self.full_name(member)[self.prefix.len()..]
    }

    pub(crate) fn full_name<'p>(&'p self, member: &'p Parameter) -> &'p str {
        let alias = self.root.aliases.as_ref().and_then(|aliases| aliases.get(&member.id()));
        alias.map_or(member.name(), String::as_str)
    }

    /// Freezes or thaws every parameter that the scope has now. See [`Parameter::set_frozen`].
    pub fn set_frozen(&self, frozen: bool) {
        self.iter().for_each(|parameter| parameter.set_frozen(frozen));
    }

    /// Takes the values of `source`, which must have exactly the same names within its scope, and the same
    /// shapes. If it does not, nothing changes.
    ///
    /// ```
    /// # use dyngrad::{Device, Init, Parameters};
    /// # let parameters = Parameters::new(&Device::cpu()?, 1);
    /// let (student, teacher) = (parameters.scope("student"), parameters.scope("teacher"));
    /// let original = student.add("weight", &[3, 2], Init::Glorot)?;
    /// let copy = teacher.add("weight", &[3, 2], Init::Zeros)?;
    /// teacher.copy_from(&student)?;
    /// teacher.set_frozen(true);
    /// assert_eq!(copy.to_vec()?, original.to_vec()?);
    /// # Ok::<(), dyngrad::Error>(())
    /// ```
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        if let Some(extra) = source.iter().find(|member| self.get(source.local_name(member)).is_none()) {
            fail!(
                Usage,
                "copy_from: the source's parameter {:?} has no counterpart",
                source.full_name(&extra)
            );
        }
        let mut staged = Vec::new();
        for member in self.iter() {
            let (name, shape) = (self.full_name(&member), member.shape());
            let Some(original) = source.get(self.local_name(&member)) else {
                fail!(Usage, "copy_from: parameter {name:?} has no counterpart in the source");
            };
            if original.shape() != shape {
                fail!(
                    Shape,
                    "copy_from: parameter {name:?} is {shape:?}, but {:?} in the source",
                    original.shape()
                );
            }
            let mut memory = member.storage().reserve().map_err(Error::out_of_memory)?;
            original.storage().read(&mut memory)?;
            staged.push((memory, member));
        }
        staged.into_iter().for_each(|(memory, member)| member.storage().replace(memory, |_| ()));
        Ok(())
    }

    /// Stores the scope's matrices and tables as `weight_type`, for inference in less time and memory. If that fails,
    /// nothing changes.
    ///
    /// Vectors and running averages stay floats. So does a matrix with masks that 8 bits cannot hold, such as `-inf`.
    /// A trainer refuses quantised weights unless they are frozen.
    pub fn quantize(&self, weight_type: WeightType) -> Result<()> {
        let mut staged = Vec::new();
        for member in self.iter() {
            staged.extend(member.converted(weight_type)?.map(|values| (member, values)));
        }
        staged.into_iter().for_each(|(member, values)| member.storage().convert(values));
        Ok(())
    }

    /// The joint L2 norm of the gradients since the last step, without frozen parameters: what
    /// [clipping](crate::Trainer::with_clipping) measures. It is NaN if a GPU fails.
    pub fn gradient_norm(&self) -> f32 {
        gradient_norm(self.device(), &self.iter().filter(|member| !member.is_frozen()).collect::<Vec<_>>())
    }

    /// Discards the gradients since the last step.
    pub fn clear_gradients(&self) {
        self.iter().for_each(|parameter| parameter.clear_gradient());
    }
}

/// The joint L2 norm of some parameters' gradients.
pub fn gradient_norm<'p>(device: &Device, parameters: impl IntoIterator<Item = &'p Parameter>) -> f32 {
    let parameters: Vec<_> = parameters.into_iter().collect();
    let squares = SquareSums::new(device.processor(), parameters.len()).and_then(|mut sums| {
        parameters.iter().try_for_each(|parameter| sums.add(&mut parameter.storage().gradient()))?;
        sums.finish(None).map(|(squares, _)| squares)
    });
    squares.map_or(f32::NAN, |squares| squares.iter().fold(0.0, |sum, square| sum + square).sqrt() as f32)
}

impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

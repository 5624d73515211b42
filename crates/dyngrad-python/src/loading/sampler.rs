//! Neighbour sampling, with its arguments in one form.

use dyngrad::topology::{Links, NeighborSampler, Seeds, TopologyKind, TypedSample};
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::ids::{Ids, id_array};
use crate::process::Seed;
use crate::resources::{check_fits, released};
use crate::topology::{Derived, Fanouts, Topology};
use crate::typed::{Pairs, RelationKey, TypedDerived, TypedTopology, by_type, relation_entries};

/// The copy of an edge's time or weight, and its share of the index.
const BYTES_PER_VALUE: usize = 24;

/// A copy, which no other thread can change while the interpreter is released.
pub(super) struct Values<T>(Vec<T>);

impl<T: Element + Copy> FromPyObject<'_, '_> for Values<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArray1<'_, T> = object.extract()?;
        let values = array.as_array();
        check_fits(values.len().saturating_mul(BYTES_PER_VALUE), || {
            format!("{} times or weights", values.len())
        })?;
        Ok(Self(values.to_vec()))
    }
}

/// A node type, its nodes and their times.
pub(super) type GivenSeeds = (String, Ids, Option<Values<i64>>);
/// A relation, its links or `None` for its own edges, and their times.
pub(super) type GivenLinks = (RelationKey, Option<Pairs>, Option<Values<i64>>);

/// The work of `NeighborSampler`. A sample comes as its blocks, its input nodes and their times.
#[pyclass(frozen, module = "dyngrad._native.topology")]
pub(crate) struct Sampler {
    pub(super) inner: NeighborSampler,
    /// Whether results are for an ordinary `Topology`, and so have no dicts.
    is_plain: bool,
}

#[pymethods]
impl Sampler {
    #[new]
    #[pyo3(signature = (topology: "Topology | TypedTopology", fanouts))]
    fn new(topology: &Bound<'_, PyAny>, fanouts: Fanouts) -> PyResult<Self> {
        let (inner, is_plain) = match topology.cast::<Topology>() {
            Ok(plain) => {
                let plain = &plain.get().0;
                (NeighborSampler::from_plain(plain, &fanouts.0), plain.kind() == TopologyKind::Ordinary)
            }
            Err(_) => (NeighborSampler::new(&topology.cast::<TypedTopology>()?.get().0, &fanouts.0), false),
        };
        Ok(Self { inner: inner.or_raise()?, is_plain })
    }

    /// The graph, with types even if it was plain.
    #[getter]
    fn typed(&self) -> TypedTopology {
        TypedTopology(self.inner.topology().clone())
    }

    /// With `times` by relation. Unless `allows_others`, all relations need an entry.
    #[pyo3(signature = (times: "Mapping[Any, IdArray | None]", allows_others, latest))]
    fn timed(&self, times: &Bound<'_, PyAny>, allows_others: bool, latest: bool) -> PyResult<Self> {
        let given: Vec<(usize, Option<Values<i64>>)> = self.entries(times)?;
        let (inner, given) =
            (self.inner.clone(), given.iter().map(|(at, own)| (*at, own.as_ref().map(|own| &own.0[..]))));
        let timed = released(times.py(), || {
            let timed = if allows_others { inner.with_some_times(given) } else { inner.with_times(given) }?;
            if latest { timed.taking_latest() } else { Ok(timed) }
        });
        Ok(Self { inner: timed.or_raise()?, ..*self })
    }

    /// With `fanouts` and `weights` by relation, and the relations to `keep`.
    #[pyo3(signature = (fanouts: "Mapping[Any, Any]", weights: "Mapping[Any, FloatArray]", keep))]
    fn with_rules(
        &self,
        fanouts: &Bound<'_, PyAny>,
        weights: &Bound<'_, PyAny>,
        keep: Vec<RelationKey>,
    ) -> PyResult<Self> {
        let mut inner = self.inner.clone();
        for (relation, Fanouts(own)) in self.entries(fanouts)? {
            inner = inner.with_fanouts(relation, &own).or_raise()?;
        }
        for (relation, Values(own)) in self.entries(weights)? {
            inner = released(weights.py(), || inner.with_weights(relation, &own)).or_raise()?;
        }
        for key in keep {
            inner = inner.keeping(self.number(&key)?).or_raise()?;
        }
        Ok(Self { inner, ..*self })
    }

    /// Never drawing the `edges` that are listed by relation, and perhaps drawing others with replacement.
    #[pyo3(signature = (edges: "Mapping[Any, Ids]", replace))]
    fn excluding(&self, edges: &Bound<'_, PyAny>, replace: bool) -> PyResult<Self> {
        let mut inner = if replace { self.inner.clone().with_replacement() } else { self.inner.clone() };
        for (relation, own) in self.entries::<Ids>(edges)? {
            inner = inner.excluding(relation, &own).or_raise()?;
        }
        Ok(Self { inner, ..*self })
    }

    /// The sample around some nodes.
    #[pyo3(signature = (seeds: "list[Any]", seed))]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        seeds: Vec<GivenSeeds>,
        seed: Option<Seed>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let seeds = seeds.into_iter().map(|own| self.seeds(own)).collect::<PyResult<Vec<_>>>()?;
        let seed = Seed::or_next(seed);
        self.object(py, released(py, || self.inner.sample(&seeds, seed)).or_raise()?)
    }

    /// The sample around some links, and the pairs of each list.
    #[pyo3(signature = (links: "list[Any]", seed))]
    fn sample_links<'py>(
        &self,
        py: Python<'py>,
        links: Vec<GivenLinks>,
        seed: Option<Seed>,
    ) -> PyResult<(Bound<'py, PyAny>, Vec<Topology>)> {
        let (links, seed) = (self.links(links)?, Seed::or_next(seed));
        let sampled = released(py, || self.inner.sample_links(&links, seed)).or_raise()?;
        Ok((self.object(py, sampled.sample)?, sampled.pairs.into_iter().map(Topology).collect()))
    }
}

impl Sampler {
    fn number(&self, relation: &RelationKey) -> PyResult<usize> {
        relation.number("NeighborSampler", self.inner.topology().schema())
    }

    fn entries<'py, Value: FromPyObjectOwned<'py>>(
        &self,
        given: &Bound<'py, PyAny>,
    ) -> PyResult<Vec<(usize, Value)>> {
        relation_entries("NeighborSampler", self.inner.topology().schema(), given)
    }

    pub(super) fn seeds(&self, (node_type, nodes, times): GivenSeeds) -> PyResult<Seeds> {
        let seeds = Seeds::new(self.inner.topology(), node_type.as_str(), &nodes).or_raise()?;
        match times {
            Some(Values(times)) => seeds.at(&times).or_raise(),
            None => Ok(seeds),
        }
    }

    pub(super) fn links(&self, lists: Vec<GivenLinks>) -> PyResult<Vec<Links>> {
        let list = |(relation, pairs, times): GivenLinks| {
            let relation = self.number(&relation)?;
            let links = match pairs.as_ref().map(Pairs::ends) {
                Some([sources, targets]) => Links::new(self.inner.topology(), relation, sources, targets),
                None => self.inner.own_links(relation),
            };
            match times {
                Some(Values(times)) => links.and_then(|links| links.at(&times)).or_raise(),
                None => links.or_raise(),
            }
        };
        lists.into_iter().map(list).collect()
    }

    pub(super) fn object<'py>(&self, py: Python<'py>, sample: TypedSample) -> PyResult<Bound<'py, PyAny>> {
        let for_each_type = |arrays: Vec<Bound<'py, PyAny>>| match self.is_plain {
            true => Ok(arrays[0].clone()),
            false => by_type(py, sample.schema(), arrays).map(Bound::into_any),
        };
        let nodes = for_each_type(sample.input_nodes().iter().map(|ids| id_array(py, ids).0).collect())?;
        let array = |times: &Vec<i64>| PyArray1::from_slice(py, times).into_any();
        let times = sample.times().map(|all| for_each_type(all.iter().map(array).collect())).transpose()?;
        let blocks: PyResult<Vec<_>> = if self.is_plain {
            let plain = sample.into_plain().or_raise()?;
            plain
                .blocks()
                .iter()
                .map(|block| Derived::object(py, block.clone()).map(Bound::into_any))
                .collect()
        } else {
            let blocks = sample.into_blocks().into_iter();
            blocks.map(|block| TypedDerived::object(py, block).map(Bound::into_any)).collect()
        };
        (blocks?, nodes, times).into_bound_py_any(py)
    }
}

//! `dyngrad._native.kernels`: message kernels and queries on NumPy's arrays, with no graph, for the package `dgl`.

use std::sync::{Mutex, PoisonError};

use dyngrad::host::dgl::{LARGEST_BROADCAST, broadcast, edges, kernels};
use dyngrad::host::topologies::Hop;
use dyngrad::topology::{Queries, TopologyError};
use dyngrad::{Device, host};
use dyngrad_kernels::{Domain, Message, Operator, Pass, Reducer, Rows, RowsMut, Write};
use numpy::prelude::*;
use numpy::{PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::errors::OrRaise;
use crate::hints::IdArray;
use crate::ids::{Ids, id_array, optional_id_array};
use crate::resources::{check_arrays_fit, check_graph_fits, released};
use crate::topology::Topology;

type Input<'py> = PyReadonlyArrayDyn<'py, f32>;
type Output<'py> = PyReadwriteArrayDyn<'py, f32>;

/// The CPU with as many threads as the other library uses.
fn device(threads: usize) -> PyResult<Device> {
    // Only held under the interpreter's lock, so never across a fork.
    static LAST: Mutex<Option<(usize, Device)>> = Mutex::new(None);
    let last = &mut *LAST.lock().unwrap_or_else(PoisonError::into_inner);
    match last {
        Some((count, device)) if *count == threads => Ok(device.clone()),
        _ => Ok(last.insert((threads, Device::cpu_with_threads(threads).or_raise()?)).1.clone()),
    }
}

fn refuse<T>(cause: String) -> PyResult<T> {
    Err(PyValueError::new_err(cause))
}

/// The shape of a row of a row-major array that has one for each `domain`.
fn row_shape<'a>(
    array: &'a Input<'_>,
    topology: &dyngrad::Topology,
    domain: Domain,
) -> PyResult<&'a [usize]> {
    let count = [topology.source_count(), topology.target_count(), topology.edge_count()][domain as usize];
    match array.shape() {
        [rows, shape @ ..] if *rows == count && array.is_c_contiguous() && !array.is_empty() => Ok(shape),
        shape => refuse(format!("an array is {shape:?}; expected {count} rows, contiguous and not empty")),
    }
}

/// An array's elements and its number of rows. Unlike [`Rows`], they can go where the interpreter's lock is released.
fn lent<'a>(array: &'a Input<'_>) -> PyResult<(&'a [f32], usize)> {
    Ok((array.as_slice()?, array.shape()[0]))
}

fn rows((elements, count): (&[f32], usize)) -> Rows<'_> {
    Rows::new(elements, count, elements.len() / count)
}

fn rows_mut(elements: &mut [f32], count: usize) -> RowsMut<'_> {
    let width = elements.len() / count;
    RowsMut::new(elements, count, width)
}

/// Sets `out` to the messages that an `operator` makes of `a` and `b`, whose `domains` are two of the letters u, v and e.
///
/// The arrays have one rank, and their rows broadcast. Products are summed along the axes where `out` has length 1. The
/// reducers `argmax` and `argmin` give the bits of each winning edge's id.
#[pyfunction]
#[pyo3(signature = (topology, operator, reducer, domains, a: "FloatArray", b: "FloatArray", out: "FloatArray", threads))]
#[expect(clippy::too_many_arguments, reason = "a struct would cost Python more than a small kernel does")]
fn pass_messages(
    topology: &Topology,
    operator: &str,
    reducer: &str,
    domains: &str,
    a: Input<'_>,
    b: Input<'_>,
    mut out: Output<'_>,
    threads: usize,
) -> PyResult<()> {
    let operator = match operator {
        "copy" => Operator::First,
        "add" => Operator::Add,
        "sub" => Operator::Sub,
        "mul" => Operator::Mul,
        _ => return refuse(format!("{operator:?} is no operator")),
    };
    let (reducer, pass) = match reducer {
        "none" => (Reducer::None, Pass::Forward),
        "sum" => (Reducer::Sum, Pass::Forward),
        "max" => (Reducer::Max, Pass::Forward),
        "min" => (Reducer::Min, Pass::Forward),
        "argmax" => (Reducer::Max, Pass::Survey),
        "argmin" => (Reducer::Min, Pass::Survey),
        _ => return refuse(format!("{reducer:?} is no reducer")),
    };
    let domain = |letter| [Domain::Source, Domain::Target, Domain::Edge].get("uve".find(letter)?).copied();
    let &[Some(first), Some(second)] = &Vec::from_iter(domains.chars().map(domain))[..] else {
        return refuse(format!("{domains:?} are not two domains"));
    };
    let (py, topology) = (a.py(), &topology.0);
    let to = if reducer == Reducer::None { Domain::Edge } else { Domain::Target };
    let shapes @ [own, left, right] =
        [row_shape(&out, topology, to)?, row_shape(&a, topology, first)?, row_shape(&b, topology, second)?];
    let may_sum = operator == Operator::Mul && matches!(reducer, Reducer::None | Reducer::Sum);
    let fits = broadcast(left, right).is_some_and(|joint| {
        shapes.iter().all(|shape| shape.len() == joint.len())
            && own.iter().zip(&joint).all(|(own, joint)| own == joint || (may_sum && *own == 1))
            && (own == left && left == right || joint.iter().product::<usize>() <= LARGEST_BROADCAST)
    });
    if !fits || (operator == Operator::First && (left, first) != (right, second)) {
        return refuse(format!("rows of {left:?} and {right:?} do not give {own:?}"));
    }
    check_graph_fits(topology.node_count(), topology.edge_count())?;
    let (message, device) = (Message::new(operator, [first, second], shapes, reducer), device(threads)?);
    let (a, b, count, out) = (lent(&a)?, lent(&b)?, out.shape()[0], out.as_slice_mut()?);
    released(py, || {
        let (graphs, inputs) = (std::slice::from_ref(topology), [Some(rows(a)), Some(rows(b)), None, None]);
        host::dgl::pass_messages(
            kernels(&device),
            (&message, pass),
            graphs,
            inputs,
            rows_mut(out, count),
            Write::Set,
        )
    })
    .or_raise()
}

/// Sets `out` to the softmax of `x` over the edges into each node. With a `gradient`, `x` is such a result, and `out` is
/// set to the gradient of its scores.
#[pyfunction]
#[pyo3(signature = (topology, x: "FloatArray", gradient: "FloatArray | None", out: "FloatArray", threads))]
fn edge_softmax(
    topology: &Topology,
    x: Input<'_>,
    gradient: Option<Input<'_>>,
    mut out: Output<'_>,
    threads: usize,
) -> PyResult<()> {
    let (py, topology, device) = (x.py(), &topology.0, device(threads)?);
    let shape = row_shape(&x, topology, Domain::Edge)?;
    for other in gradient.iter().chain([&*out]) {
        if row_shape(other, topology, Domain::Edge)? != shape {
            return refuse(format!(
                "the arrays are {:?} and {:?}; expected one shape",
                x.shape(),
                other.shape()
            ));
        }
    }
    check_graph_fits(topology.node_count(), topology.edge_count())?;
    let (x, gradient, out) = (lent(&x)?, gradient.as_ref().map(lent).transpose()?, out.as_slice_mut()?);
    released(py, || {
        let (cpu, graphs) = (kernels(&device), [edges(topology, Domain::Target)]);
        let (x, out) = (rows(x), rows_mut(out, topology.edge_count()));
        match gradient.map(rows) {
            None => cpu.edge_softmax(&graphs, x, out),
            Some(gradient) => cpu.edge_softmax_gradient(&graphs, x, gradient, out, Write::Set),
        }
    });
    Ok(())
}

/// The answers to `count` questions, one after another, and the length of each.
fn answers<'py, 't, A: AsRef<[u32]>>(
    py: Python<'py>,
    topology: &'t Topology,
    count: usize,
    ask: impl Fn(&'t dyngrad::Topology, usize) -> Result<A, TopologyError> + Sync,
) -> PyResult<(IdArray<'py>, IdArray<'py>)> {
    let found = topology.ask(py, |own| {
        let (mut ids, mut lengths) = (Vec::new(), Vec::with_capacity(count));
        for at in 0..count {
            let answer = ask(own, at)?;
            if ids.try_reserve(answer.as_ref().len()).is_err() {
                return Ok(None);
            }
            ids.extend_from_slice(answer.as_ref());
            lengths.push(answer.as_ref().len() as u32);
        }
        Ok(Some((ids, lengths)))
    })?;
    let (ids, lengths) =
        found.ok_or_else(|| PyMemoryError::new_err("there is not enough memory for the edges"))?;
    check_arrays_fit(2, ids.len() + count)?;
    Ok((id_array(py, &ids), id_array(py, &lengths)))
}

/// The edges into each of the `nodes` in turn, and how many each has.
#[pyfunction]
fn in_edges<'py>(py: Python<'py>, topology: &Topology, nodes: Ids) -> PyResult<(IdArray<'py>, IdArray<'py>)> {
    answers(py, topology, nodes.len(), |own, at| own.in_edges(nodes[at]))
}

/// The edges between each source and its target in turn, and how many each pair has.
#[pyfunction]
fn edges_between<'py>(
    py: Python<'py>,
    topology: &Topology,
    sources: Ids,
    targets: Ids,
) -> PyResult<(IdArray<'py>, IdArray<'py>)> {
    let count = sources.len().min(targets.len());
    answers(py, topology, count, |own, at| own.edges_between(sources[at], targets[at]))
}

/// The source and the target of each of the `edges`.
#[pyfunction]
fn edge_ends<'py>(
    py: Python<'py>,
    topology: &Topology,
    edges: Ids,
) -> PyResult<(IdArray<'py>, IdArray<'py>)> {
    let ends = edges.iter().map(|&edge| topology.0.edge_ends(edge));
    let (sources, targets): (Vec<_>, Vec<_>) = ends.collect::<Result<_, _>>().or_raise()?;
    Ok((id_array(py, &sources), id_array(py, &targets)))
}

/// Numbers the `first` nodes by their places, and then any others as they are `met`. It gives the node that has each
/// number, and the number of each that was met.
#[pyfunction]
fn number_nodes<'py>(
    py: Python<'py>,
    node_count: usize,
    first: Ids,
    met: Ids,
) -> PyResult<(IdArray<'py>, IdArray<'py>)> {
    check_arrays_fit(2, first.len() + met.len())?;
    let (nodes, numbers) = host::topologies::number_nodes(node_count, &first, &met).or_raise()?;
    Ok((id_array(py, &nodes), id_array(py, &numbers)))
}

/// The edges of a walk from each of the `starts`, one after another, with -1 once it has ended.
///
/// Each of the `hops` is a topology, any weights, and the chance that the walk ends before it. The `biases` are node2vec's
/// `1 / p` and `1 / q`.
#[pyfunction]
#[pyo3(signature = (hops: "Sequence[tuple[Topology, FloatArray | None, float]]", starts, biases, seed))]
fn walk_edges<'py>(
    py: Python<'py>,
    hops: Vec<(PyRef<'py, Topology>, Option<Input<'py>>, f64)>,
    starts: Ids,
    biases: [f64; 2],
    seed: u64,
) -> PyResult<IdArray<'py>> {
    check_arrays_fit(2, starts.len().saturating_mul(hops.len()))?;
    let hops = hops.iter().map(|(topology, weights, end_chance)| {
        check_graph_fits(topology.0.node_count(), topology.0.edge_count())?;
        let weights = weights.as_ref().map(|own| own.as_slice()).transpose()?;
        Ok(Hop { edges: &topology.0, weights, end_chance: *end_chance })
    });
    // With the interpreter's lock held, since another thread could change the weights.
    let edges = host::topologies::walk_edges(&hops.collect::<PyResult<Vec<_>>>()?, &starts, biases, seed);
    Ok(optional_id_array(py, edges.or_raise()?))
}

#[pymodule(name = "kernels", submodule)]
pub(crate) mod kernels_module {
    #[pymodule_export]
    use crate::kernels::{
        edge_ends, edge_softmax, edges_between, in_edges, number_nodes, pass_messages, walk_edges,
    };
}

//! Runs dyngrad's message kernels on a client's arrays, whose rows may be reached through mappings.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use dyngrad::Device;
use dyngrad::host::dgl::{LARGEST_BROADCAST, broadcast, edges, kernels};
use dyngrad_kernels::{Domain, Message, Operator, Pass, Reducer, Rows, RowsMut, Write};
use dyngrad_topology::{Adjacency, Topology};

use crate::arrays::{Array, Ids, Tensor, zeros};
use crate::graph::ReadOnly;

/// An array, and how an edge finds its row there.
pub(crate) struct Side<'a> {
    pub name: &'static str,
    pub array: &'a Tensor,
    pub domain: Domain,
    /// Rank 0 stands for none.
    pub mapping: &'a Arc<Array>,
}

pub(crate) struct Passing<'a> {
    pub graph: &'a ReadOnly,
    pub operator: Operator,
    pub reducer: Reducer,
    /// With [`Operator::First`] there is one.
    pub operands: &'a [Side<'a>],
    /// The result, or its gradient.
    pub result: Side<'a>,
}

/// The graph that the kernel walks, and where it finds the operands.
struct Layout {
    topology: Topology,
    domains: [Domain; 2],
    reducer: Reducer,
    /// An operand that is read as rows of edges, and the row for each edge.
    gathered: Option<(usize, Vec<u32>)>,
}

/// `DYNGRAD_THREADS` sets the threads, or else `OMP_NUM_THREADS`, as it does for DGL.
fn device() -> Result<&'static Device> {
    static DEVICE: OnceLock<Device> = OnceLock::new();
    if let Some(device) = DEVICE.get() {
        return Ok(device);
    }
    let setting = |name| std::env::var(name).ok().filter(|text| !text.trim().is_empty());
    let for_openmp = setting("OMP_NUM_THREADS").and_then(|list| list.split(',').next()?.trim().parse().ok());
    let device = match for_openmp {
        Some(threads @ 1..) if setting("DYNGRAD_THREADS").is_none() => Device::cpu_with_threads(threads)?,
        _ => Device::cpu()?,
    };
    Ok(DEVICE.get_or_init(|| device))
}

/// The shape of a message that is made of one row of each.
pub(crate) fn message_shape(a: &Tensor, b: &Tensor) -> Result<Vec<usize>> {
    let (Some((_, a)), Some((_, b))) = (a.shape().split_first(), b.shape().split_first()) else {
        bail!("an operand has rank 0; expected rows of features");
    };
    Ok(broadcast(a, b).with_context(|| format!("rows of {a:?} and {b:?} do not broadcast"))?.to_vec())
}

/// Checks that `array` is `float32` with rows of `row_shape`, and returns their number.
pub(crate) fn row_count(name: &'static str, array: &Tensor, row_shape: &[usize]) -> Result<usize> {
    array.check::<f32>().context(name)?;
    let long_axes = |shape: &[usize]| shape.iter().copied().filter(|&extent| extent != 1).collect::<Vec<_>>();
    match array.shape().split_first() {
        Some((&count, own)) if long_axes(own) == long_axes(row_shape) => Ok(count),
        _ => bail!("{name} has shape {:?}; expected rows of {row_shape:?}", array.shape()),
    }
}

impl Side<'_> {
    fn row_count(&self) -> usize {
        self.array.shape()[0]
    }

    fn is_direct(&self, topology: &Topology) -> bool {
        let count = if self.domain == Domain::Edge { topology.edge_count() } else { topology.node_count() };
        self.mapping.shape().is_empty() && self.row_count() == count
    }

    /// A mapping for edges is indexed by their positions in `order`.
    fn row_of_each_edge(&self, graph: &ReadOnly, order: fn(&Topology) -> &Adjacency) -> Result<Vec<u32>> {
        let (topology, name, count) = (&graph.topology, self.name, self.row_count());
        let mut rows: Vec<u32> = match self.domain {
            Domain::Source => topology.sources().into(),
            Domain::Target => topology.targets().into(),
            Domain::Edge => (0..topology.edge_count() as u32).collect(),
        };
        let mut mapping = None;
        if !self.mapping.shape().is_empty() {
            let typed =
                if graph.bits == 32 { self.mapping.check::<i32>() } else { self.mapping.check::<i64>() };
            let ids = typed.and_then(|()| Ids::new(Arc::clone(self.mapping)));
            mapping =
                Some(ids.with_context(|| format!("the mapping of {name}, on a {}-bit graph", graph.bits))?);
            if self.domain == Domain::Edge {
                (0..)
                    .zip(order(topology).edges())
                    .for_each(|(position, &edge)| rows[edge as usize] = position);
            }
        }
        let mapping = mapping.as_deref();
        for row in &mut rows {
            let mapped = match mapping {
                None => i64::from(*row),
                Some(ids) => *ids.get(*row as usize).with_context(|| {
                    format!("the mapping of {name} has {} entries, but an edge needs entry {row}", ids.len())
                })?,
            };
            let found = u32::try_from(mapped).ok().filter(|&row| (row as usize) < count);
            *row =
                found.with_context(|| format!("{name} has {count} rows, but an edge needs row {mapped}"))?;
        }
        Ok(rows)
    }
}

impl Passing<'_> {
    /// Sets the result.
    pub(crate) fn forward(&self) -> Result<()> {
        let shape = self.checked_shape()?;
        self.run(Pass::Forward, &shape, self.result.array)
    }

    /// Sets the `gradient` of an operand. It has a row for each of the operand's, but in the messages' shape.
    pub(crate) fn backward(&self, operand: usize, out: &Tensor, gradient: &Tensor) -> Result<()> {
        let shape = self.checked_shape()?;
        for (name, array, side) in
            [("out", out, &self.result), ("the gradient", gradient, &self.operands[operand])]
        {
            let (count, wanted) = (row_count(name, array, &shape)?, side.row_count());
            ensure!(count == wanted, "{name} has {count} rows, but {} has {wanted}", side.name);
        }
        self.run(Pass::Gradient(operand), &shape, gradient)
    }

    fn pair(&self) -> [&Side<'_>; 2] {
        [&self.operands[0], &self.operands[self.operands.len() - 1]]
    }

    fn checked_shape(&self) -> Result<Vec<usize>> {
        self.operands.iter().try_for_each(|side| side.array.check::<f32>().context(side.name))?;
        let [a, b] = self.pair().map(|side| side.array);
        let shape = message_shape(a, b)?;
        row_count(self.result.name, self.result.array, &shape)?;
        let is_large = shape.iter().map(|&extent| extent.max(1)).product::<usize>() > LARGEST_BROADCAST;
        ensure!(
            !is_large || a.shape()[1..] == b.shape()[1..],
            "the rows broadcast to {shape:?}, which is more than the limit of {LARGEST_BROADCAST} elements"
        );
        Ok(shape)
    }

    /// Where rows are not simply those of the nodes and edges, the kernel walks a graph of rows: from those
    /// of the operand that `pass` is about, to those of the result.
    fn layout(&self, pass: Pass) -> Result<Layout> {
        let (topology, operands) = (&self.graph.topology, self.pair());
        if operands.iter().all(|side| side.is_direct(topology)) && self.result.is_direct(topology) {
            let domains = operands.map(|side| side.domain);
            return Ok(Layout { topology: topology.clone(), domains, reducer: self.reducer, gathered: None });
        }
        let (own, order): (_, fn(&Topology) -> &Adjacency) = match pass {
            Pass::Gradient(operand) => (operand, Topology::incoming),
            _ => (0, Topology::outgoing),
        };
        let rows = |side: &Side<'_>| side.row_of_each_edge(self.graph, order);
        let (sources, targets) = (operands[own], &self.result);
        let topology =
            Topology::bipartite(sources.row_count(), targets.row_count(), &rows(sources)?, &rows(targets)?)?;
        let (mut domains, mut gathered) = ([Domain::Source; 2], None);
        if let Some(other) = self.operands.get(1 - own) {
            (domains[1 - own], gathered) = (Domain::Edge, Some((1 - own, rows(other)?)));
        }
        let reducer = if self.reducer == Reducer::None { Reducer::Sum } else { self.reducer };
        Ok(Layout { topology, domains, reducer, gathered })
    }

    fn run(&self, pass: Pass, shape: &[usize], to: &Tensor) -> Result<()> {
        let (cpu, layout, operands) = (kernels(device()?), self.layout(pass)?, self.pair());
        if to.shape().contains(&0) {
            return Ok(());
        }
        // Taking an operand to have the messages' shape keeps its gradient from being summed over a broadcast.
        let [a_shape, b_shape] = [0, 1].map(|operand| {
            let own =
                if pass == Pass::Gradient(operand) { shape } else { &operands[operand].array.shape()[1..] };
            [&vec![1; shape.len() - own.len()], own].concat()
        });
        let message =
            Message::new(self.operator, layout.domains, [shape, &a_shape, &b_shape], layout.reducer);
        let [width, widths @ ..] = message.widths();
        let elements = |operand: usize| {
            let array = operands[operand].array;
            let is_broadcast = array.shape()[1..].iter().product::<usize>() != widths[operand];
            let is_read = message.survey_width().is_some() || (self.operator, operand) == (Operator::Div, 1);
            match (is_broadcast, is_read) {
                (false, _) => array.elements().map(Some),
                (true, true) => array.with_rows_broadcast(shape).map(|copy| Some(Cow::Owned(copy))),
                (true, false) => Ok(None),
            }
        };
        let elements: [Option<Cow<'_, [f32]>>; 2] = [elements(0)?, elements(1)?];
        let mut rows = [0, 1].map(|operand| {
            elements[operand]
                .as_ref()
                .map(|all| Rows::new(all, operands[operand].row_count(), widths[operand]))
        });
        let mut starts = Vec::new();
        if let Some((operand, listed)) = &layout.gathered {
            rows[*operand] = rows[*operand].map(|all| all.select(listed, &mut starts));
        }
        let run = |pass, [gradient, survey]: [Option<Rows<'_>>; 2], to: &mut [f32], count, width| {
            let (graphs, inputs) =
                ([edges(&layout.topology, message.order(pass))], [rows[0], rows[1], gradient, survey]);
            cpu.pass_messages(&message, pass, &graphs, inputs, RowsMut::new(to, count, width), Write::Set);
        };
        let (count, [a, b]) = (self.result.row_count(), operands.map(|side| side.array));
        if pass == Pass::Forward {
            return to.write(&[a, b], |to| run(pass, [None; 2], to, count, width));
        }
        let (gradient, survey_width) = (self.result.array.elements()?, message.survey_width().unwrap_or(0));
        let mut survey = zeros(count.saturating_mul(survey_width))?;
        if survey_width > 0 {
            run(Pass::Survey, [None; 2], &mut survey, count, survey_width);
        }
        let known = [Rows::new(&gradient, count, width), Rows::new(&survey, count, survey_width)].map(Some);
        to.write(&[a, b, self.result.array], |all| run(pass, known, all, to.shape()[0], width))
    }
}

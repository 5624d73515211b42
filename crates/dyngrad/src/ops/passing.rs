//! The primitive behind [`Messages`](super::Messages). Topologies are not in its signature, so any graphs make one step.

use std::sync::Arc;

use dyngrad_kernels::{Message, Operator, Pass, Place, Reducer, Write};
use dyngrad_topology::{Topology, TopologyKind};
use smallvec::SmallVec;

use super::view::reshape;
use super::{Family, Needs, Primitive};
use crate::base::error::{Result, fail};
use crate::base::shape::{MAX_ELEMENTS, Shape, broadcast, checked_len};
use crate::graph::{Kind, NodeId, Recorder, Tape};
use crate::plan::{Backward, Planner, Region, Rows, Span, Step, Target};

/// The survey of a product takes four floats for each.
const MOST_PRODUCTS: usize = MAX_ELEMENTS / 4;
/// The kernel lists how the elements of two rows pair up.
pub const LARGEST_BROADCAST: usize = 1 << 22;

/// A node's arguments are its one or two operands, as matrices with a row for each node or edge.
struct PassMessages {
    message: Arc<Message>,
    arity: usize,
}

impl PassMessages {
    fn width(&self, arg: usize) -> u32 {
        self.message.widths()[1 + arg] as u32
    }

    fn result_width(&self) -> u32 {
        self.message.widths()[0] as u32
    }

    fn operands(&self, planner: &mut Planner<'_>, batch: &[NodeId]) -> [Option<Rows>; 2] {
        let mut read = |arg| Some(planner.read_arguments(batch, arg, self.width(arg)));
        let first = read(0);
        [first, if self.arity == 1 { first } else { read(1) }]
    }

    fn step(
        &self,
        planner: &mut Planner<'_>,
        batch: &[NodeId],
        pass: Pass,
        inputs: [Option<Rows>; 4],
        to: Target,
    ) -> Step {
        let (topologies, inputs) = (planner.topologies(batch), Span::of(&mut planner.plan.inputs, inputs));
        Step::Messages { message: Arc::clone(&self.message), pass, topologies, inputs, to }
    }

    fn emit_gradients(&self, backward: &mut Backward<'_>, batch: &[NodeId], inputs: [Option<Rows>; 4]) {
        for arg in 0..self.arity {
            let (regions, width, pass) =
                (Region::arguments(backward.tape, batch, arg), self.width(arg), Pass::Gradient(arg));
            let to = match self.message.can_add(pass) {
                true => backward.target(&regions, width),
                false => backward.detour(&regions, width, width),
            };
            if let Some(step) = to.map(|to| self.step(&mut backward.planner, batch, pass, inputs, to)) {
                backward.push(step);
            }
        }
    }
}

impl Primitive for PassMessages {
    fn name(&self, _: &[u32]) -> &'static str {
        "messages"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let [a, b] = self.operands(planner, batch);
        let to = Target { rows: planner.results(batch, self.result_width()), write: Write::Set };
        let step = self.step(planner, batch, Pass::Forward, [a, b, None, None], to);
        planner.push(step);
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let [a, b] = if self.needs().args { self.operands(&mut backward.planner, batch) } else { [None; 2] };
        let gradient = backward.incoming(batch, self.result_width());
        let Some(width) = self.message.survey_width() else {
            return self.emit_gradients(backward, batch, [a, b, Some(gradient), None]);
        };
        backward.with_rows(gradient.count, width as u32, |backward, survey| {
            let to = Target { rows: survey, write: Write::Set };
            let step = self.step(&mut backward.planner, batch, Pass::Survey, [a, b, None, None], to);
            backward.push(step);
            self.emit_gradients(backward, batch, [a, b, Some(gradient), Some(survey)]);
        });
    }

    fn needs(&self) -> Needs {
        Needs { args: self.message.needs_operands(), ..Needs::NOTHING }
    }
}

/// How two operands make a message.
#[derive(Clone, Copy, Debug)]
pub(super) enum Combine {
    Elements(Operator),
    Dot,
}

/// The detail by which a node refers to `topology`.
pub(super) fn refer_to(recorder: &mut Recorder<'_, '_>, topology: &Topology) -> u32 {
    recorder.forbid_tracing();
    let topologies = &mut recorder.tape().topologies;
    topologies.push(topology.clone());
    topologies.len() as u32 - 1
}

fn row_count(topology: &Topology, place: Place) -> usize {
    [topology.source_count(), topology.target_count(), topology.edge_count()][place as usize]
}

/// Checks that an array of `shape` has a row for each `place`.
pub(crate) fn check_rows(shape: &[usize], topology: &Topology, place: Place) -> Result<()> {
    let count = row_count(topology, place);
    let Some(&rows) = shape.first() else { fail!(Shape, "the features are a scalar; expected {count} rows") };
    if rows != count {
        let noun = match place {
            Place::Edge => "edges",
            _ if topology.kind() == TopologyKind::Ordinary => "nodes",
            Place::Source => "source nodes",
            Place::Target => "target nodes",
        };
        fail!(Shape, "the features are {shape:?}, with {rows} rows, but the graph has {count} {noun}");
    }
    Ok(())
}

/// Features as a matrix with a row for each `place`, and the shape of one row.
pub(super) fn as_matrix(
    tape: &mut Tape,
    node: NodeId,
    topology: &Topology,
    place: Place,
) -> Result<(NodeId, Shape)> {
    check_rows(tape.shape(node), topology, place)?;
    let (rows, shape) = (tape.shape(node)[0], Shape::from_slice(&tape.shape(node)[1..]));
    Ok((if shape.len() == 1 { node } else { reshape(tape, node, &[rows, shape.iter().product()])? }, shape))
}

/// Records the messages as a matrix, and returns it with the shape of one row. With [`Operator::First`]
/// there is one operand, and otherwise there are two.
pub(super) fn record(
    recorder: &mut Recorder<'_, '_>,
    topology: &Topology,
    operands: &[(NodeId, Place)],
    combine: Combine,
    reducer: Reducer,
) -> Result<(NodeId, Shape)> {
    let reference = refer_to(recorder, topology);
    let (tape, arity) = (recorder.tape(), operands.len());
    let (first, a) = as_matrix(tape, operands[0].0, topology, operands[0].1)?;
    let (second, b) = match operands.get(1) {
        Some(&(node, place)) => as_matrix(tape, node, topology, place)?,
        None => (first, a.clone()),
    };
    let Some(joint) = broadcast(&a, &b) else { fail!(Shape, "rows of {a:?} and {b:?} do not broadcast") };
    let (operator, shape) = match combine {
        Combine::Elements(operator) => (operator, &joint[..]),
        Combine::Dot if !a.is_empty() && a.last() == b.last() => (Operator::Mul, &joint[..joint.len() - 1]),
        Combine::Dot => fail!(Shape, "rows of {a:?} and {b:?} have no common last axis for a dot product"),
    };
    let rows = row_count(topology, if reducer == Reducer::None { Place::Edge } else { Place::Target });
    let size = tape.size(&[rows, checked_len(shape)?])?;
    if reducer == Reducer::Product && rows * shape.iter().product::<usize>() > MOST_PRODUCTS {
        fail!(
            Shape,
            "{rows} rows of {shape:?} are more than the limit of {MOST_PRODUCTS} elements for a product"
        );
    }
    if checked_len(&joint)? > LARGEST_BROADCAST && a != b {
        fail!(
            Shape,
            "rows of {a:?} and {b:?} broadcast to more than the limit of {LARGEST_BROADCAST} elements"
        );
    }
    let padded =
        |own: &[usize]| -> Shape { (own.len()..joint.len()).map(|_| 1).chain(own.iter().copied()).collect() };
    let shapes = [shape.iter().copied().chain([1]).take(joint.len()).collect(), padded(&a), padded(&b)];
    let places = [operands[0].1, operands[arity - 1].1];
    let mut key =
        SmallVec::<[u32; 16]>::from_slice(&[Family::Messages as u32, operator as u32, reducer as u32]);
    key.extend(places.map(|place| place as u32));
    key.extend(shapes.iter().flatten().map(|&extent| extent as u32));
    let signature = tape.signatures.intern(&key, || {
        let message = Message::new(operator, places, shapes.each_ref().map(|shape| &shape[..]), reducer);
        PassMessages { message: Arc::new(message), arity }
    });
    Ok((tape.push(Kind::Computed(signature), size, &[first, second][..arity], &[reference])?, shape.into()))
}

//! Message passing. Topologies are not in its signature, so any graphs make one step.

mod derivative;

use std::sync::Arc;

use dyngrad_kernels::{Domain, Message, Operator, Pass, Reducer};
use dyngrad_topology::{Topology, TopologyKind};

use crate::base::error::{Result, fail};
use crate::base::shape::{MAX_ELEMENTS, Shape, broadcast, checked_len};
use crate::plan::{Backward, MessageInputs, Needs, Planner, Primitive, Region, Span, Step, Target};
use crate::tape::operations::Messages;
use crate::tape::{Group, NodeId, Tape};

/// The survey of a product takes four floats for each.
const MOST_PRODUCTS: usize = MAX_ELEMENTS / 4;
/// The kernel lists how the elements of two rows pair up.
pub const LARGEST_BROADCAST: usize = 1 << 22;

/// A node's arguments are its one or two operands, as matrices with a row for each node or edge.
pub(super) struct PassMessages {
    message: Arc<Message>,
    arity: usize,
}

impl PassMessages {
    pub(super) fn new(&Messages { operator, reducer, domains, ref extents }: &Messages) -> Self {
        let rank = extents.len() / 3;
        let message =
            Message::new(operator, domains, [0, 1, 2].map(|at| &extents[at * rank..][..rank]), reducer);
        Self { message: Arc::new(message), arity: if operator == Operator::First { 1 } else { 2 } }
    }

    fn width(&self, arg: usize) -> u32 {
        self.message.widths()[1 + arg] as u32
    }

    fn result_width(&self) -> u32 {
        self.message.widths()[0] as u32
    }

    fn operands(&self, planner: &mut Planner<'_>, batch: &[NodeId]) -> MessageInputs {
        let mut read = |arg| Some(planner.read_arguments(batch, arg, self.width(arg)));
        let first = read(0);
        MessageInputs {
            first,
            second: if self.arity == 1 { first } else { read(1) },
            ..MessageInputs::default()
        }
    }

    fn step(&self, topologies: Span, pass: Pass, inputs: MessageInputs, to: Target) -> Step {
        Step::Messages { message: Arc::clone(&self.message), pass, topologies, inputs: Box::new(inputs), to }
    }

    fn emit_gradients(
        &self,
        backward: &mut Backward<'_>,
        batch: &[NodeId],
        topologies: Span,
        inputs: MessageInputs,
    ) {
        let target = |backward: &mut Backward<'_>, arg: usize| {
            let (regions, width) = (Region::arguments(backward.tape, batch, arg), self.width(arg));
            match self.message.can_add(Pass::Gradient(arg)) {
                true => backward.target(&regions, width),
                false => backward.detour(&regions, width, width),
            }
        };
        let push = |backward: &mut Backward<'_>, targets: [Option<Target>; 2]| {
            backward.push(match targets {
                [Some(first), Some(second)] => {
                    let (message, inputs) = (Arc::clone(&self.message), Box::new(inputs));
                    Step::MessageGradients { message, topologies, inputs, to: [first, second] }
                }
                [Some(to), None] => self.step(topologies, Pass::Gradient(0), inputs, to),
                [None, Some(to)] => self.step(topologies, Pass::Gradient(1), inputs, to),
                [None, None] => return,
            });
        };
        let mut targets = [target(backward, 0), None];
        if !self.message.has_joint_gradients() {
            push(backward, std::mem::take(&mut targets));
        }
        targets[1] = (self.arity == 2).then(|| target(backward, 1)).flatten();
        push(backward, targets);
    }

    /// The `topologies`, side by side, have the rows of the whole batch.
    pub(super) fn forward_over(&self, planner: &mut Planner<'_>, batch: &[NodeId], topologies: Span) {
        let inputs = self.operands(planner, batch);
        let to = Target::set(planner.results(batch, self.result_width()));
        planner.push(self.step(topologies, Pass::Forward, inputs, to));
    }

    pub(super) fn backward_over(&self, backward: &mut Backward<'_>, batch: &[NodeId], topologies: Span) {
        let operands = if self.needs().args {
            self.operands(&mut backward.planner, batch)
        } else {
            MessageInputs::default()
        };
        let gradient = backward.incoming(batch, self.result_width());
        let inputs = MessageInputs { gradient: Some(gradient), ..operands };
        let Some(width) = self.message.survey_width() else {
            return self.emit_gradients(backward, batch, topologies, inputs);
        };
        backward.with_rows(gradient.count, width as u32, |backward, survey| {
            backward.push(self.step(topologies, Pass::Survey, operands, Target::set(survey)));
            self.emit_gradients(
                backward,
                batch,
                topologies,
                MessageInputs { survey: Some(survey), ..inputs },
            );
        });
    }
}

impl Primitive for PassMessages {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "messages"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let topologies = planner.topologies(batch);
        self.forward_over(planner, batch, topologies);
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let topologies = backward.planner.topologies(batch);
        self.backward_over(backward, batch, topologies);
    }

    fn needs(&self) -> Needs {
        Needs { args: self.message.needs_operands(), ..Needs::NOTHING }
    }
}

/// For a result of so many `rows` of `shape`.
pub(super) fn check_product(reducer: Reducer, rows: usize, shape: &[usize]) -> Result<()> {
    if reducer == Reducer::Product && rows * shape.iter().product::<usize>() > MOST_PRODUCTS {
        fail!(
            Shape,
            "{rows} rows of {shape:?} are more than the limit of {MOST_PRODUCTS} elements for a product"
        );
    }
    Ok(())
}

/// How two operands make a message.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Combine {
    Elements(Operator),
    Dot,
}

fn row_count(topology: &Topology, domain: Domain) -> usize {
    [topology.source_count(), topology.target_count(), topology.edge_count()][domain as usize]
}

/// Checks that an array of `shape` has a row for each `domain`.
pub(crate) fn check_rows(shape: &[usize], topology: &Topology, domain: Domain) -> Result<()> {
    let count = row_count(topology, domain);
    let Some(&rows) = shape.first() else { fail!(Shape, "the features are a scalar; expected {count} rows") };
    if rows != count {
        let noun = match domain {
            Domain::Edge => "edges",
            _ if topology.kind() == TopologyKind::Ordinary => "nodes",
            Domain::Source => "source nodes",
            Domain::Target => "target nodes",
        };
        fail!(Shape, "the features are {shape:?}, with {rows} rows, but the graph has {count} {noun}");
    }
    Ok(())
}

/// Features as a matrix with a row for each `domain`, and the shape of one row.
pub(crate) fn as_matrix(
    tape: &mut Tape,
    node: NodeId,
    topology: &Topology,
    domain: Domain,
) -> Result<(NodeId, Shape)> {
    check_rows(tape.shape(node), topology, domain)?;
    let (rows, shape) = (tape.shape(node)[0], Shape::from_slice(&tape.shape(node)[1..]));
    Ok((if shape.len() == 1 { node } else { tape.reshape(node, &[rows, shape.iter().product()])? }, shape))
}

/// Records the messages as a matrix, and returns it with the shape of one row. With [`Operator::First`]
/// there is one operand, and otherwise there are two.
pub(crate) fn pass_messages(
    tape: &mut Tape,
    topology: &Topology,
    operands: &[(NodeId, Domain)],
    combine: Combine,
    reducer: Reducer,
) -> Result<(NodeId, Shape)> {
    let (reference, arity) = (tape.push_topology(topology), operands.len());
    let (first, a) = as_matrix(tape, operands[0].0, topology, operands[0].1)?;
    let (second, b) = match operands.get(1) {
        Some(&(node, domain)) => as_matrix(tape, node, topology, domain)?,
        None => (first, a.clone()),
    };
    let Some(joint) = broadcast(&a, &b) else { fail!(Shape, "rows of {a:?} and {b:?} do not broadcast") };
    let (operator, shape) = match combine {
        Combine::Elements(operator) => (operator, &joint[..]),
        Combine::Dot if !a.is_empty() && a.last() == b.last() => (Operator::Mul, &joint[..joint.len() - 1]),
        Combine::Dot => fail!(Shape, "rows of {a:?} and {b:?} have no common last axis for a dot product"),
    };
    let rows = row_count(topology, if reducer == Reducer::None { Domain::Edge } else { Domain::Target });
    let size = tape.size(&[rows, checked_len(shape)?])?;
    check_product(reducer, rows, shape)?;
    if checked_len(&joint)? > LARGEST_BROADCAST && a != b {
        fail!(
            Shape,
            "rows of {a:?} and {b:?} broadcast to more than the limit of {LARGEST_BROADCAST} elements"
        );
    }
    let padded =
        |own: &[usize]| -> Shape { (own.len()..joint.len()).map(|_| 1).chain(own.iter().copied()).collect() };
    let shapes = [shape.iter().copied().chain([1]).take(joint.len()).collect(), padded(&a), padded(&b)];
    let domains = [operands[0].1, operands[arity - 1].1];
    let key = Messages { operator, reducer, domains, extents: shapes.into_iter().flatten().collect() };
    Ok((tape.record(key, Group::Any, size, &[first, second][..arity], &[reference])?, shape.into()))
}

//! The planner alone: on tapes built by hand, with one made-up primitive, and with no back end.

use std::ops::Range;

use dyngrad_kernels::Write;
use insta::assert_snapshot;

use super::*;
use crate::store::{Parameter, ParameterKind, Storage};
use crate::tape::operations::{Product, SumRows};
use crate::tape::{Group, Kind, NodeId, Operation, Tape};

const WIDTH: u32 = 16;

/// Adds up its arguments, whatever the operation.
struct Add {
    is_product: bool,
}

impl Primitive for Add {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        "add"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let to = planner.results(batch, WIDTH);
        for arg in 0..planner.tape.args(batch[0]).len() {
            let (from, write) =
                (planner.read_arguments(batch, arg, WIDTH), if arg == 0 { Write::Set } else { Write::Add });
            planner.push(Step::Copy { from, to, write, overlapping: false });
        }
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        for arg in 0..backward.tape.args(batch[0]).len() {
            let from = backward.incoming(batch, WIDTH);
            backward.accumulate(from, &Region::arguments(backward.tape, batch, arg), WIDTH);
        }
    }

    fn is_product(&self) -> bool {
        self.is_product
    }
}

#[derive(Default)]
struct Bench {
    tape: Tape,
    lowered: LoweredTape,
    /// By recorded node.
    places: Vec<NodeId>,
    batches: Batches,
    values: Values,
    plan: Plan,
}

const ROOMY: Limits = Limits { release_above: usize::MAX, deferred_gradients: usize::MAX };

fn parameter() -> Parameter {
    let shape = [WIDTH as usize];
    Parameter::new("p".into(), &shape, ParameterKind::Dense, Storage::new(&shape, false, |_| Ok(())).unwrap())
}

impl Bench {
    fn input(&mut self) -> NodeId {
        self.tape.push_filled(&[WIDTH as usize], 0.0).unwrap()
    }

    /// Nodes of one `kind` share a signature.
    fn cheap(&mut self, kind: u32, args: &[NodeId]) -> NodeId {
        let size = self.tape.size_of(args[0]);
        self.tape.record(SumRows { width: WIDTH }, Group::Parameter(kind), size, args, &[]).unwrap()
    }

    fn product(&mut self, kind: u32, arg: NodeId) -> NodeId {
        let (key, size) = (
            Product { depth: WIDTH, width: WIDTH, has_bias: false, transposed: false },
            self.tape.size_of(arg),
        );
        self.tape.record(key, Group::Parameter(kind), size, &[arg], &[]).unwrap()
    }

    fn chain(&mut self, len: usize) -> Vec<NodeId> {
        let first = self.input();
        (0..len).fold(vec![first], |mut chain, at| {
            chain.push(self.cheap(0, &[chain[at]]));
            chain
        })
    }

    /// Copies the nodes in the order of their schedule, with any views last.
    fn lower(&mut self) {
        let Self { tape, lowered, places, batches, .. } = self;
        lowered.primitives.build(&tape.signatures, |operation| {
            Box::new(Add { is_product: matches!(operation, Operation::Product(_)) })
        });
        let computed = Vec::from_iter((0..tape.len()).filter(|&node| tape[node].is_computed()));
        let task = |arg| computed.binary_search(arg).map_or(u32::MAX, |task| task as u32);
        let sources =
            Vec::from_iter(computed.iter().map(|&node| Vec::from_iter(tape.args(node).iter().map(task))));
        let mut scheduler = Scheduler::default();
        let tasks =
            computed.iter().zip(&sources).map(|(&node, own)| (tape.signature(node).unwrap(), &own[..]));
        scheduler.prepare(&lowered.primitives, tasks);
        places.resize(tape.len() as usize, 0);
        let mut copy = |nodes: &mut dyn Iterator<Item = NodeId>| {
            let first = lowered.len();
            for node in nodes {
                let args = tape.args(node).iter().map(|&arg| places[arg as usize]);
                places[node as usize] = lowered.push_lowered(tape, node, tape[node].kind, args);
            }
            first..lowered.len()
        };
        copy(
            &mut (0..tape.len())
                .filter(|&node| matches!(tape[node].kind, Kind::Input(_) | Kind::Parameter(_))),
        );
        scheduler.schedule(|batch, branch| {
            batches.nodes.push((copy(&mut batch.iter().map(|&task| computed[task as usize])), branch))
        });
        copy(&mut (0..tape.len()).filter(|&node| tape[node].is_view()));
        // Every node that needs no computing is said to lie among the inputs, at its own number.
        let address = |node| Address { buffer: Buffer::Inputs, offset: lowered.origin(node) * 100 };
        self.values.place((0..lowered.len()).map(address));
    }

    /// The first call plans all nodes.
    fn forward(&mut self, limits: Limits, wanted: Option<NodeId>) -> String {
        self.batches.nodes.clear();
        if self.places.is_empty() {
            self.lower();
        }
        self.plan.clear();
        let wanted = wanted.map(|node| self.places[node as usize]);
        self.lowered.with_tables(&mut self.tape, |tape| {
            let planner = Planner::new(tape, &mut self.values, &mut self.plan, limits);
            let mut pass = planner.forward(&self.batches, wanted.as_slice());
            while let Stage::Planned(_) = pass.advance() {}
        });
        self.text()
    }

    fn backward(&mut self, loss: NodeId) -> String {
        self.plan.clear();
        self.lowered.with_tables(&mut self.tape, |tape| {
            let planner = Planner::new(tape, &mut self.values, &mut self.plan, ROOMY);
            planner.backward(&mut Gradients::default(), self.places[loss as usize], None);
        });
        self.text()
    }

    fn text(&self) -> String {
        assert!(self.plan.first_overlap().is_none() && self.plan.first_conflict().is_none());
        self.plan.to_string()
    }

    fn batches(&self) -> Vec<Vec<NodeId>> {
        let origins =
            |(nodes, _): &(Range<NodeId>, _)| nodes.clone().map(|node| self.lowered.origin(node)).collect();
        self.batches.nodes.iter().map(origins).collect()
    }
}

#[test]
fn chains_of_different_lengths_advance_together() {
    let mut bench = Bench::default();
    for len in [3, 1, 2] {
        bench.chain(len);
    }
    assert_snapshot!(bench.forward(ROOMY, None));
    assert_eq!(bench.batches(), [&[1, 5, 7][..], &[2, 8], &[3]]);
}

#[test]
fn what_lies_outside_a_recurrence_makes_one_batch() {
    let mut bench = Bench::default();
    let (mut state, mut before, mut after) = (bench.input(), Vec::new(), Vec::new());
    for step in 0..3 {
        let input = bench.input();
        before.push(bench.product(0, input));
        let recurrent = bench.product(1, state);
        state = bench.cheap(0, &[before[step], recurrent]);
        after.push(bench.product(2, state));
    }
    bench.forward(ROOMY, None);
    let batches = bench.batches();
    assert_eq!((&batches[0], batches.len(), &batches[7]), (&before, 8, &after));
}

#[test]
fn released_memory_is_used_again_and_its_values_come_back() {
    let (mut bench, tight) = (Bench::default(), Limits { release_above: 0, ..ROOMY });
    let chain = bench.chain(5);
    assert_snapshot!(bench.forward(tight, Some(chain[5])));
    assert_snapshot!(bench.forward(tight, Some(chain[2])));
    assert_eq!(bench.forward(tight, Some(chain[2])), "");
}

#[test]
fn the_first_write_sets_a_gradient_and_constants_get_none() {
    let mut bench = Bench::default();
    let (weights, data) = (bench.tape.parameter(&parameter(), false).unwrap(), bench.input());
    let constant = bench.cheap(0, &[data]);
    let shared = bench.cheap(1, &[weights, constant]);
    let twice = bench.cheap(2, &[shared, shared]);
    let loss = bench.tape.slice(twice, 0, 0, 1).unwrap();
    bench.forward(ROOMY, None);
    assert_snapshot!(bench.backward(loss));
}

#[test]
fn a_step_may_not_write_what_it_reads_or_one_row_twice() {
    let rows = |offset, stride| RowSet::strided(Address { buffer: Buffer::Arena(0), offset }, stride, 3, 4);
    let overlaps = |from, to, overlapping| {
        let plan =
            Plan { steps: vec![Step::Copy { from, to, write: Write::Add, overlapping }], ..Plan::default() };
        plan.first_overlap().is_some()
    };
    assert!(!overlaps(rows(0, 4), rows(12, 4), false));
    assert!(overlaps(rows(0, 4), rows(11, 4), false));
    assert!(!overlaps(rows(0, 8), rows(4, 8), false), "columns may interleave");
    assert!(overlaps(rows(0, 8), rows(5, 8), true));
    assert!(!overlaps(rows(0, 0), rows(4, 4), false), "a row may be read many times");
    assert!(overlaps(rows(0, 4), rows(12, 0), false));
    assert!(!overlaps(rows(0, 4), rows(12, 0), true), "unless the step says that it does");
}

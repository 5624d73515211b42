//! The rewrites alone, on small tapes that are recorded by hand.

use std::fmt::Write;

use dyngrad_kernels::{Binary, Unary};
use insta::assert_snapshot;

use super::*;
use crate::base::shape::ROWS;
use crate::plan::{Batches, LoweredTape};
use crate::primitives::indices::Checked;
use crate::primitives::{elementwise, join, lookup, product, sum};
use crate::store::{Parameter, ParameterKind, Storage};
use crate::tape::operations::{Columns, Fused, Products};
use crate::tape::{Kind, Line, NodeId, Operation, Tape};

impl Tape {
    fn weights(&mut self, name: &str, shape: &[usize]) -> NodeId {
        let storage = Storage::new(shape, false, |_| Ok(())).unwrap();
        self.parameter(&Parameter::new(name.into(), shape, ParameterKind::Dense, storage), false).unwrap()
    }

    fn unary(&mut self, function: Unary, a: NodeId) -> NodeId {
        elementwise::unary(self, "", function, a).unwrap()
    }

    fn binary(&mut self, function: Binary, a: NodeId, b: NodeId) -> NodeId {
        elementwise::binary(self, "", function, a, b).unwrap()
    }

    fn times(&mut self, input: NodeId, name: &str, width: usize) -> NodeId {
        let weights = self.weights(name, &[self[input].width as usize, width]);
        product::product(self, input, weights, None).unwrap()
    }
}

/// The trace of a function of two arguments with rows of 4. The second is state.
fn trace(function: impl FnOnce(&mut Tape, [NodeId; 2]) -> Vec<NodeId>) -> Trace {
    let mut tape = Tape::trace();
    let args = [(); 2].map(|()| tape.push_argument(&[ROWS, 4], crate::Dtype::Float32).unwrap());
    Trace { results: function(&mut tape, args), tape, is_state: vec![false, true] }
}

fn columns(args: &[NodeId], Columns { arg, first }: Columns) -> String {
    format!("v{}{}", args[arg], if first > 0 { format!("[{first}..]") } else { String::new() })
}

fn formula(fused: &Fused, args: &[NodeId], line: usize) -> String {
    match fused.formula.lines[line] {
        Line::Input(input) => columns(args, fused.inputs[input].source),
        Line::Constant(bits) => f32::from_bits(bits).to_string(),
        Line::Unary(function, a) => format!("{function:?}({})", formula(fused, args, a)),
        Line::Binary(function, a, b) => {
            format!("{function:?}({}, {})", formula(fused, args, a), formula(fused, args, b))
        }
    }
}

fn describe(operation: &Operation, args: &[NodeId]) -> String {
    let side_by_side: Vec<_> = match operation {
        Operation::Fused(fused) => {
            fused.formula.results.iter().map(|&line| formula(fused, args, line)).collect()
        }
        Operation::Products(Products { inputs, sums }) => Vec::from_iter(sums.iter().map(|sum| {
            let terms = sum.terms.iter().map(|term| {
                let weights = Columns { arg: term.weights, first: term.first_row };
                format!("{} @ {}", columns(args, inputs[term.input].0), columns(args, weights))
            });
            Vec::from_iter(terms.chain(sum.addends.iter().map(|&addend| columns(args, addend)))).join(" + ")
        })),
        Operation::Unary(unary) => vec![format!("unfused {:?} of {args:?}", unary.function)],
        Operation::Binary(binary) => vec![format!("unfused {:?} of {args:?}", binary.function)],
        other => vec![format!("{other:?} of {args:?}")],
    };
    side_by_side.join(" | ")
}

fn optimised(function: impl FnOnce(&mut Tape, [NodeId; 2]) -> Vec<NodeId>) -> String {
    let trace = trace(function);
    assert!(trace.keeps_rows_apart());
    let (Trace { tape, results, .. }, mut text) = (optimise(&trace).unwrap(), String::new());
    for node in 2..tape.len() {
        let right = match (tape[node].kind, tape.operation(node)) {
            (_, Some(operation)) => describe(operation, tape.args(node)),
            (Kind::Parameter(number), _) => tape.parameters[number as usize].name().into(),
            (kind, _) => format!("{kind:?} of {:?}", tape.args(node)),
        };
        let shape = format!("{:?}", tape.shape(node)).replace(&ROWS.to_string(), "rows");
        writeln!(text, "v{node}: {shape} = {right}").unwrap();
    }
    text + &format!("results {results:?}")
}

#[test]
fn a_joined_input_is_read_in_place_and_its_stateless_part_is_split_off() {
    assert_snapshot!(optimised(|tape, args| {
        let joined = join::concatenate(tape, &args, -1).unwrap();
        let (product, bias) = (tape.times(joined, "w", 3), tape.weights("b", &[3]));
        vec![tape.binary(Binary::Add, product, bias)]
    }));
}

#[test]
fn products_of_one_input_merge_and_a_formula_reads_their_columns() {
    assert_snapshot!(optimised(|tape, [x, _]| {
        let (gate, value) = (tape.times(x, "gate", 3), tape.times(x, "value", 3));
        let gate = tape.unary(Unary::Sigmoid, gate);
        vec![tape.binary(Binary::Mul, gate, value)]
    }));
}

#[test]
fn a_formula_has_several_results_and_holds_its_constants() {
    assert_snapshot!(optimised(|tape, [x, c]| {
        let ([a, b], half) =
            ([0, 2].map(|start| tape.slice(x, 1, start, 2).unwrap()), tape.push_filled(&[], 0.5).unwrap());
        let (c, _unused) = (tape.slice(c, 1, 1, 2).unwrap(), tape.unary(Unary::Exp, x));
        let kept = tape.binary(Binary::Mul, c, half);
        let c = tape.binary(Binary::Add, a, kept);
        vec![tape.binary(Binary::Mul, b, c), c]
    }));
}

#[test]
fn no_formula_spans_a_product_or_a_stopped_gradient() {
    assert_snapshot!(optimised(|tape, [x, h]| {
        let before = tape.unary(Unary::Tanh, x);
        let (product, stopped) = (tape.times(before, "w", 4), tape.unary(Unary::Identity, h));
        let sum = tape.binary(Binary::Sub, product, before);
        vec![tape.binary(Binary::Mul, sum, stopped)]
    }));
}

#[test]
fn the_symbol_for_rows_is_never_taken_for_a_number() {
    assert!(trace(|tape, [x, _]| vec![sum::total_along(tape, x, 1).unwrap()]).keeps_rows_apart());
    assert!(!trace(|tape, [x, _]| vec![sum::total_along(tape, x, 0).unwrap()]).keeps_rows_apart());
    assert!(!trace(|tape, _| vec![tape.push_filled(&[ROWS, 4], 1.0).unwrap()]).keeps_rows_apart());
    trace(|tape, args| {
        assert!(join::concatenate(tape, &args, 0).is_err());
        assert!(tape.reshape(args[0], &[4, ROWS]).is_err());
        assert!(tape.slice(args[0], 0, 1, ROWS - 1).is_err());
        Vec::new()
    });
    assert!(Tape::default().size(&[ROWS, 4]).is_err());
}

#[test]
fn results_are_independent_if_they_read_different_leaves() {
    assert!(
        trace(|tape, [x, _]| vec![tape.times(x, "a", 2), tape.times(x, "b", 2)]).has_independent_results()
    );
    assert!(
        !trace(|tape, [x, _]| vec![tape.unary(Unary::Exp, x), tape.unary(Unary::Tanh, x)])
            .has_independent_results()
    );
}

#[derive(Default)]
struct Graph {
    tape: Tape,
    lowered: LoweredTape,
    lowering: Lowering,
}

impl Graph {
    /// `exp(tanh(x[..4]) * x[4..]) + y`, where something else reads `y` too. Node 3 is the `tanh`.
    fn with_formula() -> Self {
        let mut tape = Tape::default();
        let x = tape.push_filled(&[8], 1.0).unwrap();
        let [a, b] = [0, 4].map(|start| tape.slice(x, 0, start, 4).unwrap());
        let tanh = tape.unary(Unary::Tanh, a);
        let (product, y) = (tape.binary(Binary::Mul, tanh, b), tape.unary(Unary::Sin, a));
        let exp = tape.unary(Unary::Exp, product);
        tape.binary(Binary::Add, exp, y);
        tape.unary(Unary::Floor, y);
        Self { tape, ..Self::default() }
    }

    /// Lowers the new nodes. Gives a line for each batch, with the recorded nodes that it is for.
    fn lower(&mut self, fuse_from: usize, wanted: &[NodeId]) -> Vec<String> {
        let (mut batches, end, freedom) =
            (Batches::default(), self.tape.len(), Freedom { batching: true, fuse_from });
        self.lowering.lower((&mut self.tape, &mut self.lowered), end, wanted, freedom, &mut batches);
        self.lowered.with_tables(&mut self.tape, |tape| {
            let origins = |nodes: &[NodeId]| Vec::from_iter(nodes.iter().map(|&node| tape.origin(node)));
            let line = |nodes: Vec<NodeId>| match tape.operation(nodes[0]).unwrap() {
                fused @ Operation::Fused(_) => {
                    format!("{:?} = {}", origins(&nodes), describe(fused, &origins(tape.args(nodes[0]))))
                }
                _ => format!("{:?}", origins(&nodes)),
            };
            batches.nodes.into_iter().map(|(nodes, _)| Vec::from_iter(nodes)).map(line).collect()
        })
    }
}

#[test]
fn a_graph_fuses_trees_of_nodes_that_have_one_reader() {
    assert_eq!(
        Graph::with_formula().lower(0, &[]),
        ["[5]", "[7] = Add(Exp(Mul(Tanh(v0), v0[4..])), v5)", "[8]"]
    );
}

#[test]
fn a_wanted_node_is_a_root() {
    assert_eq!(
        Graph::with_formula().lower(0, &[3]),
        ["[3]", "[5]", "[7] = Add(Exp(Mul(v3, v0[4..])), v5)", "[8]"]
    );
}

#[test]
fn a_formula_over_few_floats_is_not_worth_fusing() {
    assert_eq!([4, 5].map(|least| Graph::with_formula().lower(least, &[]).len()), [3, 6]);
}

#[test]
fn an_absorbed_node_is_lowered_when_it_is_wanted_until_that_is_taken_back() {
    let mut graph = Graph::with_formula();
    graph.lower(0, &[]);
    assert_eq!(graph.lower(0, &[4]), ["[3]", "[4]"]);
    assert!(graph.lower(0, &[3]).is_empty());
    graph.lowering.keep_rounds(&mut graph.lowered, 1);
    assert_eq!([3, 4, 7].map(|node| graph.lowering.place(node).is_some()), [false, false, true]);
}

#[test]
fn repeated_lookups_and_what_follows_from_them_are_lowered_once() {
    let (mut graph, storage) = (Graph::default(), Storage::new(&[9, 4], false, |_| Ok(())).unwrap());
    let table = Parameter::new("table".into(), &[9, 4], ParameterKind::Dense, storage);
    let sums = [[7, 3], [3, 7], [7, 3], [7, 1]].map(|pair| {
        let words = pair.map(|word| {
            lookup::lookup(&mut graph.tape, &table, &Checked::Listed([word][..].into()), &[]).unwrap()
        });
        let half = graph.tape.push_filled(&[], 0.5).unwrap();
        let scaled = graph.tape.binary(Binary::Mul, words[0], half);
        graph.tape.binary(Binary::Sub, scaled, words[1])
    });
    assert_eq!(
        graph.lower(usize::MAX, &[]).iter().map(|line| line.split(',').count()).collect::<Vec<_>>(),
        [3, 2, 3]
    );
    assert_eq!(graph.lowering.place(sums[0]), graph.lowering.place(sums[2]));
}

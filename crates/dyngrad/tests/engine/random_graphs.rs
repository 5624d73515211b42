//! Seeded random programs must agree with the reference however they are run: batched or not, with
//! cells compiled or expanded, with memory kept or released, and at each SIMD level. The reference is eager, and the
//! programs change and freeze their weights between recording and reading.

use dyngrad::internal::Tuning;
use dyngrad::{Cell, Device, Expr, Graph, Init, Optimizer, Parameter, Parameters, Trainer};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::is_close;
use crate::reference::{Array, Op, Reference};

const PARAMETERS: [&[usize]; 10] =
    [&[4, 6], &[6, 6], &[6, 6], &[6, 18], &[12, 18], &[12, 6], &[18, 6], &[6], &[18], &[]];
const SHAPES: [&[usize]; 9] = [&[6], &[6], &[3, 6], &[3, 6], &[2, 6], &[0, 6], &[3, 1], &[2, 3, 6], &[18]];
const RATE: f32 = 0.25;
const DECAY: f32 = 0.125;
const TOLERANCE: f64 = 5e-4;

type Line = (Op, Vec<usize>);

/// A cell's function. Values 0 to 2 are its arguments.
#[derive(Clone, Debug)]
struct Body {
    lines: Vec<Line>,
    results: [usize; 2],
    state: [bool; 3],
}

#[derive(Clone, Copy, Debug)]
enum Way {
    Set,
    Copy,
    Load,
    SetEntry(usize),
    /// Of gradient descent with weight decay, on the sum of one entry.
    Step(usize),
}

#[derive(Clone, Debug)]
enum Action {
    Apply(Line),
    /// A call that the library must refuse.
    Refuse(Line),
    Call(usize, [usize; 3]),
    Read(usize),
    /// Gives a parameter these values.
    Change(usize, Way, Vec<f32>),
    Freeze(usize, bool),
    Checkpoint,
    Revert,
}

/// Writes a program, and runs it on the reference as it goes.
struct Generator {
    rng: Xoshiro256PlusPlus,
    reference: Reference,
    bodies: Vec<Body>,
    actions: Vec<Action>,
    values: Vec<Array>,
    reads: Vec<Vec<f64>>,
    checkpoints: Vec<usize>,
    /// Every version of each parameter that was not frozen.
    versions: Vec<Vec<Array>>,
    weights: Vec<Vec<f32>>,
    frozen: Vec<bool>,
}

impl Generator {
    fn data(&mut self, shape: &[usize]) -> Vec<f32> {
        (0..shape.iter().product()).map(|_| self.rng.random_range(-1.0..1.0)).collect()
    }

    fn pick(&mut self, len: usize) -> usize {
        len - 1 - self.rng.random_range(0..len).min(self.rng.random_range(0..2 * len))
    }

    /// An operation and its number of arguments. Row-wise ones are those that cells compile.
    fn op(&mut self, row_wise: bool) -> (Op, usize) {
        use Op::*;
        let shape = *SHAPES[..if row_wise { 1 } else { SHAPES.len() }].choose(&mut self.rng).unwrap();
        let input = Input(self.data(shape), shape.to_vec());
        let rng = &mut self.rng;
        let axis = if row_wise { -1 } else { rng.random_range(-2..2i8).into() };
        let [small, other] = [0; 2].map(|_| rng.random_range(0..3));
        let indices: Vec<usize> = (0..1 + small).map(|_| rng.random_range(0..4)).collect();
        let common = [
            (Add, 2),
            (Add, 2),
            (Mul, 2),
            (Matmul, 2),
            (Matmul, 2),
            (Affine, 3),
            (Tanh, 1),
            (Chunk(small), 1),
        ];
        let rare = [
            (input, 0),
            (LookupOne(small % 2, other), 0),
            (Dropout(0.3), 1),
            (Concat(axis), 2),
            (Concat(axis), 2 + small),
            (Neg, 1),
            (Abs, 1),
            (Sigmoid, 1),
            (Relu, 1),
            (Square, 1),
            (Exp, 1),
            (Plus(small as f32 / 4.0), 1),
            (SubtractFrom(1.0), 1),
            (Sub, 2),
            (Maximum, 2),
            (Minimum, 2),
            (SumOf, 1 + small),
            (MeanOf, 2),
            (Softmax, 1),
            (LogSoftmax, 1),
            (Slice(axis, 1, 2 + small), 1),
            (LogSumExp, 1),
        ];
        let across_rows = [
            (Lookup(small % 2, indices.clone()), 0),
            (Take(axis, indices.clone()), 1),
            (Pick(indices.clone()), 1),
            (Squeeze(axis), 1),
            (CrossEntropy(indices), 1),
            (MatrixTranspose, 1),
            (Select(axis, small), 1),
            (
                Reshape([vec![3, 6], vec![6, 3], vec![2, 3], vec![6], vec![18]].choose(rng).unwrap().clone()),
                1,
            ),
            (ExpandDims(axis), 1),
            (Stack(axis), 1 + small),
            (Mean, 1),
            (SumAxis(axis), 1),
            (MeanAxis(axis), 1),
        ];
        match rng.random_range(0..10) {
            0..=1 => (Parameter(rng.random_range(0..PARAMETERS.len())), 0),
            2..=3 if !row_wise => across_rows.choose(rng).unwrap().clone(),
            2..=6 => common.choose(rng).unwrap().clone(),
            _ => rare.choose(rng).unwrap().clone(),
        }
    }

    /// Runs a line, unless it is invalid or its result would be hard to compare.
    fn attempt(&self, (op, args): &Line, values: &[Array]) -> Option<Array> {
        let args: Vec<_> = args.iter().map(|&arg| values[arg].clone()).collect();
        let ordinal = self.reference.ordinal.get();
        // These return their argument itself, whose gradient is not theirs alone.
        let is_identity = |result: &Array| matches!(op, Op::Slice(..)) && result.shape == args[0].shape;
        let is_tame = |result: &Array| {
            result.elements.len() <= 250 && result.values().iter().all(|value| value.abs() < 20.0)
        };
        let result = self.reference.apply(op, &args).filter(|result| is_tame(result) && !is_identity(result));
        if result.is_none() {
            self.reference.ordinal.set(ordinal);
        }
        result
    }

    fn line(&mut self, values: &[Array], row_wise: bool) -> (Line, Array) {
        loop {
            let (op, arity) = self.op(row_wise);
            for _ in 0..if values.is_empty() && arity > 0 { 0 } else { 30 } {
                let line = (op.clone(), (0..arity).map(|_| self.pick(values.len())).collect());
                if let Some(result) = self.attempt(&line, values) {
                    return (line, result);
                }
            }
        }
    }

    fn body(&mut self) -> Body {
        let (shape, row_wise) = (SHAPES[self.rng.random_range(0..4)], self.rng.random_bool(0.8));
        let mut values: Vec<_> = (0..3)
            .map(|_| {
                let data = self.data(shape);
                self.reference.array(&data, shape)
            })
            .collect();
        let mut lines: Vec<Line> = [1, 2, 4, 5, 7].map(|index| (Op::Parameter(index), vec![])).into();
        values.extend(lines.iter().map(|line| self.attempt(line, &[]).unwrap()).collect::<Vec<_>>());
        let mut computed = Vec::new();
        while computed.len() < 4 || self.rng.random_bool(0.92) {
            let (line, result) = self.line(&values, row_wise);
            computed
                .extend((!line.1.is_empty() && !matches!(line.0, Op::Dropout(_))).then_some(values.len()));
            lines.push(line);
            values.push(result);
        }
        let results = [computed.pop().unwrap(), computed[self.pick(computed.len())]];
        Body { lines, results, state: [0; 3].map(|_| self.rng.random()) }
    }

    fn call(&mut self) {
        let (body, first) = (self.rng.random_range(0..self.bodies.len()), self.pick(self.values.len()));
        let is_mixed = self.rng.random_bool(0.2);
        let alike: Vec<_> = (0..self.values.len())
            .filter(|&other| is_mixed || self.values[other].shape == self.values[first].shape)
            .collect();
        let args = [first, *alike.choose(&mut self.rng).unwrap(), *alike.choose(&mut self.rng).unwrap()];
        let (mut values, ordinal) =
            (args.map(|arg| self.values[arg].clone()).to_vec(), self.reference.ordinal.get());
        for line in &self.bodies[body].lines {
            let Some(result) = self.attempt(line, &values) else {
                return self.reference.ordinal.set(ordinal);
            };
            values.push(result);
        }
        self.values.extend(self.bodies[body].results.map(|result| values[result].clone()));
        self.actions.push(Action::Call(body, args));
    }

    fn apply(&mut self, op: Op, args: Vec<usize>) -> usize {
        let arrays: Vec<_> = args.iter().map(|&arg| self.values[arg].clone()).collect();
        self.values.push(self.reference.apply(&op, &arrays).unwrap());
        self.actions.push(Action::Apply((op, args)));
        self.values.len() - 1
    }

    /// Does the same to repeated lookups three times over, which the planner should notice.
    fn echo(&mut self) {
        let mut copies = vec![vec![0, 2]; 3];
        let lookups = [Op::LookupOne(0, 1), Op::Lookup(1, vec![0, 2, 0]), Op::Parameter(1)];
        for copy in &mut copies {
            copy.extend(lookups.clone().map(|lookup| self.apply(lookup, vec![])));
        }
        for _ in 0..8 {
            let (values, ordinal) = (
                copies[0].iter().map(|&value| self.values[value].clone()).collect::<Vec<_>>(),
                self.reference.ordinal.get(),
            );
            let ((op, args), _) = self.line(&values, false);
            self.reference.ordinal.set(ordinal);
            for copy in &mut copies {
                copy.push(self.apply(op.clone(), args.iter().map(|&arg| copy[arg]).collect()));
            }
        }
    }

    fn set(&mut self, parameter: usize, way: Way) {
        let (fresh, shape) = (self.data(PARAMETERS[parameter]), PARAMETERS[parameter]);
        let (old, entry_len) = (&self.weights[parameter], fresh.len() / shape.first().unwrap_or(&1));
        let new = |at: usize| match way {
            Way::SetEntry(entry) if at / entry_len != entry => old[at],
            Way::Step(entry) => (old[at] - if at / entry_len == entry { RATE } else { 0.0 }) * (1.0 - DECAY),
            _ => fresh[at],
        };
        self.weights[parameter] = (0..fresh.len()).map(new).collect();
        self.actions.push(Action::Change(parameter, way, self.weights[parameter].clone()));
        self.renew(parameter);
    }

    /// Later uses of the parameter get new scalars.
    fn renew(&mut self, parameter: usize) {
        let version = self.reference.array(&self.weights[parameter], PARAMETERS[parameter]);
        self.versions[parameter].extend((!self.frozen[parameter]).then(|| version.clone()));
        let current = &mut *self.reference.parameters.borrow_mut();
        current.resize(PARAMETERS.len(), version.clone());
        current[parameter] = version;
    }

    /// The tables come first, and are chosen most often.
    fn some_parameter(&mut self) -> usize {
        let bound = if self.rng.random() { 2 } else { PARAMETERS.len() };
        self.rng.random_range(0..bound)
    }

    fn change(&mut self) {
        let (parameter, entry) = (self.some_parameter(), self.rng.random_range(0..3));
        let ways = [Way::Set, Way::Copy, Way::Load, Way::SetEntry(entry), Way::Step(entry), Way::Step(entry)];
        let count = match PARAMETERS[parameter] {
            [] => 3,
            _ if self.frozen[parameter] => 4,
            _ => ways.len(),
        };
        let way = *ways[..count].choose(&mut self.rng).unwrap();
        self.set(parameter, way);
    }

    fn freeze(&mut self) {
        let parameter = self.some_parameter();
        self.frozen[parameter] ^= true;
        self.actions.push(Action::Freeze(parameter, self.frozen[parameter]));
        self.renew(parameter);
    }

    fn act(&mut self, reads: bool, changes: bool) {
        let (choice, value) = (self.rng.random_range(0..100), self.pick(self.values.len()));
        match choice {
            0..=3 if reads => {
                self.reads.push(self.values[value].values());
                self.actions.push(Action::Read(value));
            }
            4 | 51..=54 if changes => self.change(),
            55..=56 if changes => self.freeze(),
            5..=6 if reads => {
                self.checkpoints.push(self.values.len());
                self.actions.push(Action::Checkpoint);
            }
            7 if reads => {
                self.values.truncate(self.checkpoints.pop().unwrap_or(usize::MAX));
                self.actions.push(Action::Revert);
            }
            8..=11 => {
                let (op, arity) = self.op(false);
                let args: Vec<_> = (0..arity).map(|_| self.pick(self.values.len())).collect();
                let arrays: Vec<_> = args.iter().map(|&arg| self.values[arg].clone()).collect();
                // The reference has no stacks of matrices.
                let is_stack = matches!(op, Op::Matmul) && arrays[1].shape.len() > 2;
                if !matches!(op, Op::Dropout(_)) && !is_stack && self.reference.apply(&op, &arrays).is_none()
                {
                    self.actions.push(Action::Refuse((op, args)));
                }
            }
            12..=13 => self.echo(),
            14..=50 => self.call(),
            _ => {
                let (line, result) = self.line(&self.values.clone(), false);
                self.values.push(result);
                self.actions.push(Action::Apply(line));
            }
        }
    }

    /// The last value is the loss.
    fn generate(seed: u64, training: bool) -> Self {
        let mut this = Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            reference: Reference::new(training.then_some(seed)),
            bodies: Vec::new(),
            actions: Vec::new(),
            values: Vec::new(),
            reads: Vec::new(),
            checkpoints: Vec::new(),
            versions: vec![Vec::new(); PARAMETERS.len()],
            weights: vec![Vec::new(); PARAMETERS.len()],
            frozen: vec![false; PARAMETERS.len()],
        };
        (0..PARAMETERS.len()).for_each(|parameter| this.set(parameter, Way::Set));
        this.bodies = (0..2).map(|_| this.body()).collect();
        this.reference.ordinal.set(0);
        for shape in SHAPES {
            let data = this.data(shape);
            this.apply(Op::Input(data, shape.to_vec()), vec![]);
        }
        (0..120).for_each(|_| this.act(seed.is_multiple_of(2), !seed.is_multiple_of(5)));
        let mut terms = Vec::new();
        for _ in 0..20 {
            let value = this.pick(this.values.len() - 3 * terms.len());
            let shape = this.values[value].shape.clone();
            let data = this.data(&[&[1], &shape[..]].concat());
            let weights = this.apply(Op::Input(data, [&[1], &shape[..]].concat()), vec![]);
            let weighted = this.apply(Op::Mul, vec![value, weights]);
            terms.push(this.apply(Op::Sum, vec![weighted]));
        }
        this.apply(Op::SumOf, terms);
        this
    }
}

fn record<'g>(
    (op, args): &Line,
    graph: &'g Graph,
    parameters: &[Parameter],
    values: &[Expr<'g>],
) -> Expr<'g> {
    op.record(graph, parameters, &args.iter().map(|&arg| values[arg]).collect::<Vec<_>>())
}

fn for_any_graph<F: for<'t> Fn([Expr<'t>; 3]) -> [Expr<'t>; 2]>(function: F) -> F {
    function
}

fn cell(body: &Body, parameters: &[Parameter], is_pure: bool) -> Cell<3, 2> {
    let (Body { lines, results, state }, parameters) = (body.clone(), parameters.to_vec());
    let wrap = if is_pure { Cell::pure } else { Cell::new };
    wrap(for_any_graph(move |args| {
        let mut values = args.to_vec();
        for line in &lines {
            values.push(record(line, args[0].graph(), &parameters, &values));
        }
        results.map(|result| values[result])
    }))
    .with_state(state)
}

/// Gives the only parameter of `scope` these values.
fn change(scope: &Parameters, way: Way, data: &[f32]) {
    let (parameter, device) = (scope.get("weights").unwrap(), scope.device());
    let source = Parameters::new(device, 0);
    source.add("weights", parameter.shape(), Init::Zeros).unwrap().set(data).unwrap();
    match way {
        Way::Set => parameter.set(data),
        Way::Copy => scope.copy_from(&source),
        Way::Load => {
            let file = tempfile::NamedTempFile::new().unwrap();
            source.save(&file).and_then(|()| scope.load(&file))
        }
        Way::SetEntry(entry) => parameter
            .set_entries(&[entry], data.chunks(data.len() / parameter.shape()[0]).nth(entry).unwrap()),
        Way::Step(entry) => {
            let mut trainer = Trainer::new(scope, Optimizer::sgd(RATE)).with_weight_decay(DECAY);
            trainer.graph().lookup(&parameter, entry).sum().backward().and_then(|()| trainer.step())
        }
    }
    .unwrap();
}

fn check(program: &Generator, device: &Device, case: &str) {
    let collection = Parameters::new(device, 0);
    let add = |(index, shape): (usize, &&[usize])| match index {
        0 | 1 => collection.add_table(&format!("{index}/weights"), shape, Init::Zeros).unwrap(),
        _ => collection.add(&format!("{index}/weights"), shape, Init::Zeros).unwrap(),
    };
    let parameters: Vec<_> = PARAMETERS.iter().enumerate().map(add).collect();
    let cells: Vec<_> = program
        .bodies
        .iter()
        .zip([false, true])
        .map(|(body, is_pure)| cell(body, &parameters, is_pure))
        .collect();
    let graph =
        program.reference.seed.map_or_else(|| Graph::inference(device), |seed| Graph::training(device, seed));
    let (mut values, mut shared, mut checkpoints, mut reads) =
        (Vec::new(), Vec::new(), Vec::new(), program.reads.iter());
    for action in &program.actions {
        match action {
            Action::Apply(line) => values.push(record(line, &graph, &parameters, &values)),
            Action::Refuse(line) => {
                assert!(record(line, &graph, &parameters, &values).shape().is_err(), "{case}: {line:?}")
            }
            Action::Call(body, args) => values.extend(cells[*body].call(args.map(|arg| values[arg]))),
            Action::Read(value) => assert!(
                is_close(&values[*value].to_vec().unwrap(), reads.next().unwrap(), TOLERANCE),
                "{case}"
            ),
            Action::Change(parameter, way, data) => {
                change(&collection.scope(&parameter.to_string()), *way, data)
            }
            Action::Freeze(parameter, frozen) => parameters[*parameter].set_frozen(*frozen),
            Action::Checkpoint => checkpoints.push(graph.checkpoint().map(|()| values.len()).unwrap()),
            Action::Revert => {
                graph.revert();
                values.truncate(checkpoints.pop().unwrap_or(usize::MAX));
            }
        }
        // One node stands for many uses of a parameter, so its gradient is checked on the parameter.
        shared.resize(values.len(), matches!(action, Action::Apply((Op::Parameter(_), _))));
    }
    if graph.is_training() {
        values.last().unwrap().backward().unwrap();
        let gradient = program.reference.differentiate(program.values.last().unwrap());
        for (index, (value, expected)) in
            values.iter().zip(&program.values).enumerate().filter(|&(index, _)| !shared[index])
        {
            assert!(
                is_close(&value.gradient().unwrap(), &gradient(expected), TOLERANCE),
                "{case}: gradient of value {index}"
            );
        }
        for (parameter, versions) in parameters.iter().zip(&program.versions) {
            let add = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(b).map(|(a, b)| a + b).collect();
            let expected = versions.iter().map(&gradient).reduce(add).unwrap();
            assert!(
                is_close(&parameter.gradient().unwrap(), &expected, TOLERANCE),
                "{case}: gradient of {parameter:?}"
            );
        }
    }
    for (index, (value, expected)) in values.iter().zip(&program.values).enumerate().rev() {
        assert_eq!(value.shape().unwrap(), expected.shape, "{case}: shape of value {index}");
        assert!(is_close(&value.to_vec().unwrap(), &expected.values(), TOLERANCE), "{case}: value {index}");
    }
}

fn check_seeds(seeds: std::ops::Range<u64>, training: bool) {
    let usual = Tuning::default();
    let mut tunings = crate::kernel_variants();
    tunings.extend([
        Tuning { batching: false, ..usual },
        Tuning { compile_cells: false, ..usual },
        Tuning { fuse_from: 0, ..usual },
        Tuning { fuse_from: 0, compile_cells: false, release_above: 0, ..usual },
        Tuning { fuse_from: 8, compile_cells: false, batching: false, ..usual },
        Tuning { release_above: 300, ..usual },
        Tuning { release_above: 0, deferred_gradients: 0, ..usual },
        Tuning { release_above: 0, batching: false, compile_cells: false, ..usual },
    ]);
    // Devices outlive their graphs, so each program finds the last one's numbers in its memory.
    let devices: Vec<_> = tunings.iter().map(|&tuning| crate::device_with(tuning, 1)).collect();
    let mut checked = 0;
    for seed in seeds.clone() {
        let program = Generator::generate(seed, training);
        if !program.reference.near_kink.get() {
            tunings
                .iter()
                .zip(&devices)
                .for_each(|(tuning, device)| check(&program, device, &format!("seed {seed}, {tuning:?}")));
            checked += 1;
        }
    }
    assert!(checked >= seeds.count() * 3 / 4);
}

#[test]
fn training_graphs_agree_with_the_reference() {
    check_seeds(0..crate::trials(200, 10), true);
}

#[test]
fn inference_graphs_agree_with_the_reference() {
    check_seeds(1000..1000 + crate::trials(60, 4), false);
}

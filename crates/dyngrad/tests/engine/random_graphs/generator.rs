//! Writes random programs, and runs them on the reference as it goes.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::menu::{self, Menu, PARAMETERS, SHAPES};
use crate::reference::{Array, Effects, Estimate, Op, Reference};

pub const RATE: f32 = 0.25;
pub const DECAY: f32 = 0.125;

pub type Line = (Op, Vec<usize>);

/// A cell's function. Values 0 to 2 are its arguments.
#[derive(Clone, Debug)]
pub struct Body {
    pub lines: Vec<Line>,
    pub results: [usize; 2],
    pub state: [bool; 3],
    pub is_pure: bool,
}

impl Body {
    pub fn is_parameter(&self, value: usize) -> bool {
        value >= 3 && matches!(self.lines[value - 3].0, Op::Parameter(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Way {
    Set,
    Copy,
    Load,
    SetEntry(usize),
    /// Of gradient descent with weight decay, on the sum of one entry.
    Step(usize),
}

#[derive(Clone, Debug)]
pub enum Action {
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

/// A program, and what it should give. The last value is the loss.
pub struct Program {
    pub reference: Reference,
    pub bodies: Vec<Body>,
    pub actions: Vec<Action>,
    pub values: Vec<Array>,
    pub reads: Vec<Vec<Estimate>>,
    pub gradients: Vec<Vec<Estimate>>,
    pub parameter_gradients: Vec<Vec<Estimate>>,
    /// Every version of each parameter that was not frozen.
    versions: Vec<Vec<Array>>,
    rng: Xoshiro256PlusPlus,
    /// Whether anything is computed before the end.
    has_reads: bool,
    checkpoints: Vec<usize>,
    weights: Vec<Vec<f32>>,
    frozen: Vec<bool>,
}

impl Program {
    fn data(&mut self, shape: &[usize]) -> Vec<f32> {
        menu::data(&mut self.rng, shape)
    }

    /// Batch norm computes a training graph, as a read does.
    fn menu(&self) -> Menu {
        Menu { across_rows: true, effects: self.has_reads || !self.reference.training }
    }

    fn pick(&mut self, len: usize) -> usize {
        len - 1 - self.rng.random_range(0..len).min(self.rng.random_range(0..2 * len))
    }

    /// Runs a line, unless it is invalid or its result would be hard to compare.
    fn attempt(&self, (op, args): &Line, values: &[Array]) -> Option<Array> {
        let args: Vec<_> = args.iter().map(|&arg| values[arg].clone()).collect();
        let effects = self.reference.effects.get();
        // These return their argument itself, whose gradient is not theirs alone.
        let is_identity = |result: &Array| matches!(op, Op::Slice(..)) && result.shape == args[0].shape;
        let is_tame = |result: &Array| {
            result.elements.len() <= 250
                && result.values().iter().all(|element| element.value.abs() < 20.0)
                && !self.reference.effects.get().near_kink
        };
        let result = self.reference.apply(op, &args).filter(|result| is_tame(result) && !is_identity(result));
        if result.is_none() {
            self.reference.effects.set(effects);
        }
        result
    }

    fn line(&mut self, values: &[Array], menu: Menu) -> (Line, Array) {
        loop {
            let (op, arity) = menu.choose(&mut self.rng);
            for _ in 0..if values.is_empty() && arity > 0 { 0 } else { 30 } {
                let line = (op.clone(), (0..arity).map(|_| self.pick(values.len())).collect());
                if let Some(result) = self.attempt(&line, values) {
                    return (line, result);
                }
            }
        }
    }

    fn body(&mut self, is_pure: bool) -> Body {
        let shape = SHAPES[self.rng.random_range(0..4)];
        let menu = Menu { across_rows: self.rng.random_bool(0.3), effects: self.menu().effects && !is_pure };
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
            let (line, result) = self.line(&values, menu);
            computed
                .extend((!line.1.is_empty() && !matches!(line.0, Op::Dropout(_))).then_some(values.len()));
            lines.push(line);
            values.push(result);
        }
        let results = [computed.pop().unwrap(), computed[self.pick(computed.len())]];
        Body { lines, results, state: [0; 3].map(|_| self.rng.random()), is_pure }
    }

    fn call(&mut self) {
        let (body, first) = (self.rng.random_range(0..self.bodies.len()), self.pick(self.values.len()));
        let is_mixed = self.rng.random_bool(0.2);
        let alike: Vec<_> = (0..self.values.len())
            .filter(|&other| is_mixed || self.values[other].shape == self.values[first].shape)
            .collect();
        let args = [first, *alike.choose(&mut self.rng).unwrap(), *alike.choose(&mut self.rng).unwrap()];
        let (mut values, effects) =
            (args.map(|arg| self.values[arg].clone()).to_vec(), self.reference.effects.get());
        for line in &self.bodies[body].lines {
            let Some(result) = self.attempt(line, &values) else {
                return self.reference.effects.set(effects);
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
            let (values, effects) = (
                copies[0].iter().map(|&value| self.values[value].clone()).collect::<Vec<_>>(),
                self.reference.effects.get(),
            );
            let ((op, args), _) = self.line(&values, self.menu());
            self.reference.effects.set(effects);
            for copy in &mut copies {
                let line = (op.clone(), args.iter().map(|&arg| copy[arg]).collect());
                // Random draws differ among the copies, so a line may not suit them all.
                let Some(result) = self.attempt(&line, &self.values) else { return };
                copy.push(self.values.len());
                self.values.push(result);
                self.actions.push(Action::Apply(line));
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
        let version = self.reference.rounded(&self.weights[parameter], PARAMETERS[parameter]);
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

    fn refuse(&mut self) {
        let (op, arity) = self.menu().choose(&mut self.rng);
        let args: Vec<_> = (0..arity).map(|_| self.pick(self.values.len())).collect();
        let arrays: Vec<_> = args.iter().map(|&arg| self.values[arg].clone()).collect();
        // The reference has no stacks of matrices.
        let is_stack = matches!(op, Op::Matmul) && arrays[1].shape.len() > 2;
        let effects = self.reference.effects.get();
        if !is_stack && self.reference.apply(&op, &arrays).is_none() {
            self.actions.push(Action::Refuse((op, args)));
        }
        self.reference.effects.set(effects);
    }

    fn act(&mut self, changes: bool) {
        let (choice, value) = (self.rng.random_range(0..100), self.pick(self.values.len()));
        match choice {
            0..=3 if self.has_reads => {
                self.reads.push(self.values[value].values());
                self.actions.push(Action::Read(value));
            }
            4 | 51..=54 if changes => self.change(),
            55..=56 if changes => self.freeze(),
            5..=6 if self.has_reads => {
                self.checkpoints.push(self.values.len());
                self.actions.push(Action::Checkpoint);
            }
            7 if self.has_reads => {
                self.values.truncate(self.checkpoints.pop().unwrap_or(usize::MAX));
                self.actions.push(Action::Revert);
            }
            8..=11 => self.refuse(),
            12..=13 => self.echo(),
            14..=50 => self.call(),
            _ => {
                let (line, result) = self.line(&self.values.clone(), self.menu());
                self.values.push(result);
                self.actions.push(Action::Apply(line));
            }
        }
    }

    pub fn generate(seed: u64, training: bool) -> Self {
        Self::stretched(seed, training, 0.0)
    }

    /// The Hessian of the loss times the first inputs, at those inputs and then at the parameters.
    pub fn second_derivatives(seed: u64) -> Vec<f64> {
        let [above, below] = [1e-8, -1e-8].map(|distance| {
            let Self { gradients, parameter_gradients, .. } = Self::stretched(seed, true, distance);
            [&gradients[..SHAPES.len()], &parameter_gradients].concat().concat()
        });
        above.iter().zip(below).map(|(above, below)| (above.value - below.value) / 2e-8).collect()
    }

    /// The reference's first inputs are larger than the program's by this share.
    fn stretched(seed: u64, training: bool, distance: f64) -> Self {
        let mut this = Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            reference: Reference::new(seed, training),
            has_reads: seed.is_multiple_of(2),
            bodies: Vec::new(),
            actions: Vec::new(),
            values: Vec::new(),
            reads: Vec::new(),
            gradients: Vec::new(),
            parameter_gradients: Vec::new(),
            checkpoints: Vec::new(),
            versions: vec![Vec::new(); PARAMETERS.len()],
            weights: vec![Vec::new(); PARAMETERS.len()],
            frozen: vec![false; PARAMETERS.len()],
        };
        (0..PARAMETERS.len()).for_each(|parameter| this.set(parameter, Way::Set));
        this.bodies = [false, true].map(|is_pure| this.body(is_pure)).into();
        this.reference.effects.set(Effects::default());
        for shape in SHAPES {
            let data = this.data(shape);
            let input = this.apply(Op::Input(data, shape.to_vec()), vec![]);
            this.values[input].stretch(distance);
        }
        (0..120).for_each(|_| this.act(!seed.is_multiple_of(5)));
        let mut terms = Vec::new();
        for _ in 0..30 {
            let value = this.pick(this.values.len() - 3 * terms.len());
            let shape = this.values[value].shape.clone();
            let size = *[1.0, 1.0, 1e-4, 1e-8].choose(&mut this.rng).unwrap();
            let data = this.data(&shape).iter().map(|weight| weight * size).collect();
            let weights = this.apply(Op::Input(data, [&[1], &shape[..]].concat()), vec![]);
            let weighted = this.apply(Op::Mul, vec![value, weights]);
            terms.push(this.apply(Op::Sum, vec![weighted]));
        }
        let loss = this.apply(Op::SumOf, terms);
        let gradient = this.reference.differentiate(&this.values[loss]);
        let add = |a: Vec<Estimate>, b: Vec<Estimate>| a.iter().zip(b).map(|(a, b)| a.plus(b)).collect();
        this.gradients = this.values.iter().map(&gradient).collect();
        this.parameter_gradients = this
            .versions
            .iter()
            .map(|versions| versions.iter().map(&gradient).reduce(add).unwrap())
            .collect();
        this
    }
}

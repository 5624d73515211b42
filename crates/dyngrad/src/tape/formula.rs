//! Elementwise formulas, their symbolic gradients, and their translation into kernel programs.

use dyngrad_kernels::{Binary, Instruction, Program, Unary};

/// One line of a formula. Its arguments are earlier lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Line {
    Input(usize),
    /// The bits of an `f32`.
    Constant(u32),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
}

impl Line {
    pub(crate) fn has_gradient(self) -> bool {
        use Unary::{Ceil, Floor, Identity, Round, Sign, ToFloat, ToInteger};
        !matches!(
            self,
            Self::Unary(Identity | Round | Floor | Ceil | Sign | ToFloat | ToInteger, _)
                | Self::Binary(
                    Binary::Greater
                        | Binary::GreaterEqual
                        | Binary::Equal
                        | Binary::NotEqual
                        | Binary::Integer(_),
                    ..
                )
        )
    }

    /// The same function of other lines.
    pub(crate) fn with_args(self, new: impl Fn(usize) -> usize) -> Self {
        match self {
            Self::Input(_) | Self::Constant(_) => self,
            Self::Unary(function, a) => Self::Unary(function, new(a)),
            Self::Binary(function, a, b) => Self::Binary(function, new(a), new(b)),
        }
    }

    pub(crate) fn args(self) -> impl Iterator<Item = usize> {
        match self {
            Self::Input(_) | Self::Constant(_) => [None, None],
            Self::Unary(_, a) => [Some(a), None],
            Self::Binary(_, a, b) => [Some(a), Some(b)],
        }
        .into_iter()
        .flatten()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Formula {
    pub lines: Vec<Line>,
    /// The line for each output.
    pub results: Vec<usize>,
}

impl Formula {
    pub(crate) fn push(&mut self, operation: Line) -> usize {
        self.lines.push(operation);
        self.lines.len() - 1
    }

    pub(super) fn binary(&mut self, function: Binary, a: usize, b: usize) -> usize {
        self.push(Line::Binary(function, a, b))
    }

    /// The formula for the gradient, given that this one has `inputs` inputs, each on one line.
    ///
    /// Its inputs are these inputs, then the results, then the results' gradients; it recomputes the
    /// lines between. Its results are the inputs' gradients, then the whole gradient of each result,
    /// which includes what reaches it through the other results.
    pub(crate) fn gradient(&self, inputs: usize) -> Self {
        let mut out = Self { lines: self.lines.clone(), results: Vec::new() };
        let mut gradients = vec![None; self.lines.len()];
        for (result, &line) in self.results.iter().enumerate() {
            out.lines[line] = Line::Input(inputs + result);
            gradients[line] = Some(out.push(Line::Input(inputs + self.results.len() + result)));
        }
        for (line, &operation) in self.lines.iter().enumerate().rev() {
            let Some(gradient) = gradients[line] else { continue };
            for (arg, share) in operation.args().zip(out.shares(operation, line, gradient)) {
                let Some(share) = share else { continue };
                gradients[arg] =
                    Some(gradients[arg].map_or(share, |so_far| out.binary(Binary::Add, so_far, share)));
            }
        }
        let zero = out.constant(0.0);
        out.results = vec![zero; inputs];
        for (operation, gradient) in self.lines.iter().zip(&gradients) {
            if let (&Line::Input(input), &Some(gradient)) = (operation, gradient) {
                out.results[input] = gradient;
            }
        }
        out.results.extend(self.results.iter().map(|&line| gradients[line].unwrap_or(zero)));
        out
    }

    pub(super) fn unary(&mut self, function: Unary, a: usize) -> usize {
        self.push(Line::Unary(function, a))
    }

    pub(super) fn constant(&mut self, value: f32) -> usize {
        self.push(Line::Constant(value.to_bits()))
    }

    /// A formula for just these lines, which differ, and the input of this one that each of its inputs is.
    pub(crate) fn select(&self, results: &[usize]) -> (Self, Vec<usize>) {
        let mut is_needed = vec![false; self.lines.len()];
        results.iter().for_each(|&line| is_needed[line] = true);
        for line in (0..self.lines.len()).rev() {
            if is_needed[line] {
                self.lines[line].args().for_each(|arg| is_needed[arg] = true);
            }
        }
        let (mut out, mut inputs, mut new) = (Self::default(), Vec::new(), vec![0; self.lines.len()]);
        for (line, &operation) in self.lines.iter().enumerate().filter(|&(line, _)| is_needed[line]) {
            new[line] = out.push(match operation {
                Line::Input(input) => {
                    inputs.push(input);
                    Line::Input(inputs.len() - 1)
                }
                _ => operation.with_args(|arg| new[arg]),
            });
        }
        out.results = results.iter().map(|&line| new[line]).collect();
        (out, inputs)
    }

    /// Translates the lines that the results need. Each is computed just before its first use and
    /// gives up its register after its last, which keeps the registers few.
    pub(crate) fn program(&self) -> Program {
        let mut uses = vec![0usize; self.lines.len()];
        let mut outputs = vec![Vec::new(); self.lines.len()];
        self.results.iter().enumerate().for_each(|(output, &line)| outputs[line].push(output));
        for (line, operation) in self.lines.iter().enumerate().rev() {
            if uses[line] > 0 || !outputs[line].is_empty() {
                operation.args().for_each(|arg| uses[arg] += 1);
            }
        }
        let mut registers: Vec<Option<usize>> = vec![None; self.lines.len()];
        let (mut instructions, mut free, mut allocated) = (Vec::new(), Vec::new(), 0);
        let mut pending: Vec<usize> = self.results.clone();
        pending.sort_unstable_by(|a, b| b.cmp(a));
        while let Some(&line) = pending.last() {
            let operation = self.lines[line];
            if let Some(missing) = operation.args().find(|&arg| registers[arg].is_none()) {
                pending.push(missing);
                continue;
            }
            pending.pop();
            if registers[line].is_some() {
                continue;
            }
            let of = |line: usize| registers[line].expect("arguments come first");
            for arg in operation.args() {
                uses[arg] -= 1;
                free.extend((uses[arg] == 0).then_some(of(arg)));
            }
            let to = free.pop().unwrap_or(allocated);
            allocated = allocated.max(to + 1);
            instructions.push(match operation {
                Line::Input(input) => Instruction::Load { to, input },
                Line::Constant(bits) => Instruction::Constant { to, value: f32::from_bits(bits) },
                Line::Unary(function, a) => Instruction::Unary { to, function, a: of(a) },
                Line::Binary(function, a, b) => Instruction::Binary { to, function, a: of(a), b: of(b) },
            });
            instructions.extend(outputs[line].iter().map(|&output| Instruction::Store { output, from: to }));
            free.extend((uses[line] == 0).then_some(to));
            registers[line] = Some(to);
        }
        Program::new(instructions)
    }
}

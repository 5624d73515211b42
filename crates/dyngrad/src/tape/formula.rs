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

    fn binary(&mut self, function: Binary, a: usize, b: usize) -> usize {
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

    fn unary(&mut self, function: Unary, a: usize) -> usize {
        self.push(Line::Unary(function, a))
    }

    fn constant(&mut self, value: f32) -> usize {
        self.push(Line::Constant(value.to_bits()))
    }

    /// What each argument of `operation`, which is line `y`, gets of its `gradient`. Lines that no
    /// result needs are dropped in translation.
    fn shares(&mut self, operation: Line, y: usize, gradient: usize) -> [usize; 2] {
        use Binary::*;
        let slopes = match operation {
            _ if !operation.has_gradient() => return [self.constant(0.0); 2],
            Line::Input(_) | Line::Constant(_) | Line::Binary(Add, ..) => {
                return [gradient; 2];
            }
            Line::Binary(Sub, ..) => return [gradient, self.unary(Unary::Neg, gradient)],
            Line::Binary(FirstRedirectingGradient, ..) => return [self.constant(0.0), gradient],
            Line::Binary(function @ (Keep | Drop), _, b) => {
                return [self.binary(function, gradient, b), self.constant(0.0)];
            }
            Line::Unary(Unary::Neg, _) => return [self.unary(Unary::Neg, gradient); 2],
            Line::Unary(Unary::Tanh, _) => return [self.binary(ChainTanh, gradient, y); 2],
            Line::Unary(Unary::Sigmoid, _) => return [self.binary(ChainSigmoid, gradient, y); 2],
            Line::Unary(function, x) => [self.slope(function, x, y); 2],
            Line::Binary(function, a, b) => self.slopes(function, a, b, y),
        };
        slopes.map(|slope| self.binary(Chain, gradient, slope))
    }

    /// The slope of `y = function(x)`.
    fn slope(&mut self, function: Unary, x: usize, y: usize) -> usize {
        use Binary::{Add, Div, Greater, Mul, Sub};
        use Unary::*;
        let [zero, half, one] = [0.0, 0.5, 1.0].map(|value| self.constant(value));
        let (square, above, below) =
            (self.binary(Mul, x, x), self.binary(Add, one, x), self.binary(Sub, one, x));
        // 1 - x², which stays accurate near ±1 in this form.
        let (complement, one_more) = (self.binary(Mul, above, below), self.binary(Add, one, square));
        let over_root = |this: &mut Self, numerator: f32, radicand| {
            let (numerator, root) = (this.constant(numerator), this.unary(Sqrt, radicand));
            this.binary(Div, numerator, root)
        };
        match function {
            Abs => self.compare(x, zero),
            Square => self.binary(Add, x, x),
            Sqrt => self.binary(Div, half, y),
            Gelu => {
                use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
                let [scale, height] = [FRAC_1_SQRT_2, FRAC_2_SQRT_PI].map(|value| self.constant(value));
                let z = self.binary(Mul, x, scale);
                let (erf, z_square) = (self.unary(Erf, z), self.unary(Square, z));
                let (exponent, reach) = (self.unary(Neg, z_square), self.binary(Mul, z, height));
                let density = self.unary(Exp, exponent);
                let (rise, level) = (self.binary(Binary::Chain, density, reach), self.binary(Add, one, erf));
                let twice = self.binary(Add, level, rise);
                self.binary(Mul, half, twice)
            }
            Exp => y,
            ExpM1 => self.unary(Exp, x),
            Ln => self.binary(Div, one, x),
            Ln1p => self.binary(Div, one, above),
            Relu => self.binary(Greater, y, zero),
            Softplus => self.unary(Sigmoid, x),
            LnGamma => self.unary(Digamma, x),
            Sin => self.unary(Cos, x),
            Sinh => self.unary(Cosh, x),
            Cosh => self.unary(Sinh, x),
            Asin => over_root(self, 1.0, complement),
            Acos => over_root(self, -1.0, complement),
            Asinh => over_root(self, 1.0, one_more),
            Atan => self.binary(Div, one, one_more),
            Atanh => self.binary(Div, one, complement),
            Acosh => {
                let excess = self.binary(Sub, zero, complement);
                over_root(self, 1.0, excess)
            }
            Cos => {
                let sine = self.unary(Sin, x);
                self.unary(Neg, sine)
            }
            Tan => {
                let square = self.binary(Mul, y, y);
                self.binary(Add, one, square)
            }
            Erf => {
                let (scale, growth) =
                    (self.constant(std::f32::consts::FRAC_2_SQRT_PI), self.unary(Exp, square));
                self.binary(Div, scale, growth)
            }
            Identity | Round | Floor | Ceil | Sign | ToFloat | ToInteger | Neg | Tanh | Sigmoid | Digamma => {
                unreachable!("{function:?} needs no slope, or is used only by gradients")
            }
        }
    }

    /// The slopes of `y = function(a, b)`.
    fn slopes(&mut self, function: Binary, a: usize, b: usize, y: usize) -> [usize; 2] {
        use Binary::*;
        let [zero, half, one] = [0.0, 0.5, 1.0].map(|value| self.constant(value));
        match function {
            Mul => [b, a],
            FirstScalingGradient => [b, zero],
            Div => {
                let quotient = self.binary(Div, y, b);
                [self.binary(Div, one, b), self.unary(Unary::Neg, quotient)]
            }
            Max | Min => {
                // A tie shares the gradient evenly.
                let sign = if function == Max { self.compare(a, b) } else { self.compare(b, a) };
                let tilt = self.binary(Mul, sign, half);
                [self.binary(Add, half, tilt), self.binary(Sub, half, tilt)]
            }
            LeakyRelu => {
                // At zero it is the mean of the two sides.
                let (sign, rest) = (self.unary(Unary::Sign, a), self.binary(Sub, one, b));
                let steps = self.binary(Add, one, sign);
                let share = self.binary(Mul, steps, half);
                let excess = self.binary(Mul, share, rest);
                [self.binary(Add, b, excess), self.binary(Min, a, zero)]
            }
            Huber => {
                let (lowest, size) = (self.unary(Unary::Neg, b), self.unary(Unary::Abs, a));
                let (raised, beyond) = (self.binary(Max, a, lowest), self.binary(Sub, size, b));
                [self.binary(Min, raised, b), self.unary(Unary::Relu, beyond)]
            }
            Atan2 => {
                // Scaling by the larger size keeps the squares in range.
                let [a_size, b_size] = [a, b].map(|side| self.unary(Unary::Abs, side));
                let size = self.binary(Max, a_size, b_size);
                let scale = self.binary(Div, one, size);
                let [a, b] = [a, b].map(|side| self.binary(Chain, side, scale));
                let [a_square, b_square] = [a, b].map(|side| self.binary(Mul, side, side));
                let squares = self.binary(Add, a_square, b_square);
                let (factor, minus_a) = (self.binary(Div, scale, squares), self.unary(Unary::Neg, a));
                [b, minus_a].map(|side| self.binary(Chain, side, factor))
            }
            LogAddExp => {
                // Equal infinities differ by NaN.
                let (difference, is_tie) = (self.binary(Sub, a, b), self.binary(Equal, a, b));
                let lead = self.binary(Drop, difference, is_tie);
                [lead, self.unary(Unary::Neg, lead)].map(|lead| self.unary(Unary::Sigmoid, lead))
            }
            Pow => {
                let (lower, logarithm) = (self.binary(Sub, b, one), self.unary(Unary::Ln, a));
                let (power, positive) = (self.binary(Pow, a, lower), self.binary(Greater, a, zero));
                let growth = self.binary(Mul, y, logarithm);
                [self.binary(Chain, b, power), self.binary(Keep, growth, positive)]
            }
            _ => unreachable!("{function:?} needs no slope, or is used only by gradients"),
        }
    }

    /// 1, 0 or −1, as `a` is above, equal to or below `b`.
    fn compare(&mut self, a: usize, b: usize) -> usize {
        let (above, below) = (self.binary(Binary::Greater, a, b), self.binary(Binary::Greater, b, a));
        self.binary(Binary::Sub, above, below)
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

//! The slope of each elementwise function, as more lines of a formula. Those have slopes in turn.

use dyngrad_kernels::{Binary, Unary};

use super::{Formula, Line};

impl Formula {
    /// What each argument of `operation`, which is line `y`, gets of its `gradient`. Lines that no
    /// result needs are dropped in translation.
    pub(super) fn shares(&mut self, operation: Line, y: usize, gradient: usize) -> [Option<usize>; 2] {
        use Binary::*;
        let first = match operation {
            _ if !operation.has_gradient() => return [None; 2],
            Line::Input(_) | Line::Constant(_) | Line::Binary(Add, ..) => return [Some(gradient); 2],
            Line::Binary(Sub, ..) => return [gradient, self.unary(Unary::Neg, gradient)].map(Some),
            Line::Binary(FirstRedirectingGradient, ..) => return [None, Some(gradient)],
            Line::Binary(FirstScalingGradient, _, b) => self.binary(Chain, gradient, b),
            Line::Binary(function @ (Keep | Drop), _, b) => self.binary(function, gradient, b),
            Line::Unary(Unary::Neg, _) => self.unary(Unary::Neg, gradient),
            Line::Unary(Unary::Tanh, _) => self.binary(ChainTanh, gradient, y),
            Line::Unary(Unary::Sigmoid, _) => self.binary(ChainSigmoid, gradient, y),
            Line::Unary(function, x) => {
                let slope = self.slope(function, x, y);
                self.binary(Chain, gradient, slope)
            }
            Line::Binary(function @ (ChainTanh | ChainSigmoid), a, b) => {
                let [start, two] =
                    [f32::from(function == ChainSigmoid), 2.0].map(|value| self.constant(value));
                let (twice, scaled) = (self.binary(Mul, two, b), self.binary(Chain, gradient, a));
                let bend = self.binary(Sub, start, twice);
                return [self.binary(function, gradient, b), self.binary(Chain, scaled, bend)].map(Some);
            }
            Line::Binary(function, a, b) => {
                return self.slopes(function, a, b, y).map(|slope| Some(self.binary(Chain, gradient, slope)));
            }
        };
        [Some(first), None]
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
            Digamma => self.trigamma(x),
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
            Identity | Round | Floor | Ceil | Sign | ToFloat | ToInteger | Neg | Tanh | Sigmoid => {
                unreachable!("{function:?} needs no slope")
            }
        }
    }

    /// The slopes of `y = function(a, b)`.
    fn slopes(&mut self, function: Binary, a: usize, b: usize, y: usize) -> [usize; 2] {
        use Binary::*;
        let [zero, half, one] = [0.0, 0.5, 1.0].map(|value| self.constant(value));
        match function {
            Mul | Chain => [b, a],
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
                let is_nan = self.binary(NotEqual, difference, difference);
                let is_infinite_tie = self.binary(Keep, is_tie, is_nan);
                let lead = self.binary(Drop, difference, is_infinite_tie);
                [lead, self.unary(Unary::Neg, lead)].map(|lead| self.unary(Unary::Sigmoid, lead))
            }
            Pow => {
                let (lower, logarithm) = (self.binary(Sub, b, one), self.unary(Unary::Ln, a));
                let (power, positive) = (self.binary(Pow, a, lower), self.binary(Greater, a, zero));
                let growth = self.binary(Mul, y, logarithm);
                [self.binary(Chain, b, power), self.binary(Keep, growth, positive)]
            }
            _ => unreachable!("{function:?} needs no slope"),
        }
    }

    /// The slope of the digamma function: the first terms of `Σ 1 / (z + k)²`, and an asymptotic series for the rest.
    fn trigamma(&mut self, x: usize) -> usize {
        use Binary::{Add, Div, Drop, Greater, Keep, Mul, Sub};
        let [zero, one, pi] = [0.0, 1.0, std::f32::consts::PI].map(|value| self.constant(value));
        let (is_negative, mirrored) = (self.binary(Greater, zero, x), self.binary(Sub, one, x));
        let choose = |this: &mut Self, if_negative, otherwise| {
            let sides =
                [this.binary(Keep, if_negative, is_negative), this.binary(Drop, otherwise, is_negative)];
            this.binary(Add, sides[0], sides[1])
        };
        let (mut z, mut total) = (choose(self, mirrored, x), zero);
        for _ in 0..6 {
            let reciprocal = self.binary(Div, one, z);
            let term = self.unary(Unary::Square, reciprocal);
            (z, total) = (self.binary(Add, z, one), self.binary(Add, total, term));
        }
        let (reciprocal, mut rest) = (self.binary(Div, one, z), zero);
        for coefficient in [-1.0 / 30.0, 0.0, 1.0 / 42.0, 0.0, -1.0 / 30.0, 0.0, 1.0 / 6.0, 0.5, 1.0] {
            let coefficient = self.constant(coefficient);
            let sum = self.binary(Add, rest, coefficient);
            rest = self.binary(Mul, sum, reciprocal);
        }
        let (total, whole) = (self.binary(Add, total, rest), self.unary(Unary::Round, x));
        let fraction = self.binary(Sub, x, whole);
        let angle = self.binary(Mul, pi, fraction);
        let sine = self.unary(Unary::Sin, angle);
        let ratio = self.binary(Div, pi, sine);
        let poles = self.unary(Unary::Square, ratio);
        let reflected = self.binary(Sub, poles, total);
        choose(self, reflected, total)
    }

    /// 1, 0 or −1, as `a` is above, equal to or below `b`.
    fn compare(&mut self, a: usize, b: usize) -> usize {
        let (above, below) = (self.binary(Binary::Greater, a, b), self.binary(Binary::Greater, b, a));
        self.binary(Binary::Sub, above, below)
    }
}

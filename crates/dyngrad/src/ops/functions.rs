//! Mathematical functions and activations, element by element.

use dyngrad_kernels::{Binary, Unary};

use crate::graph::{Expr, Operand};

macro_rules! unary_methods {
    ($($(#[$doc:meta])* $name:ident => $function:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self) -> Self {
            self.unary(stringify!($name), Unary::$function)
        }
    )*};
}

impl Expr<'_> {
    unary_methods! {
        /// `|x|`. Its slope at zero is zero.
        abs => Abs;
        /// `√x`
        sqrt => Sqrt;
        /// `eˣ`
        exp => Exp;
        /// `eˣ - 1`, accurate near zero.
        ///
        /// Python: `expm1(x)`.
        exp_m1 => ExpM1;
        /// The natural logarithm.
        ///
        /// Python: `log(x)`.
        ln => Ln;
        /// `ln(1 + x)`, accurate near zero.
        ///
        /// Python: `log1p(x)`.
        ln_1p => Ln1p;
        /// The sine, of radians.
        sin => Sin;
        /// The cosine, of radians.
        cos => Cos;
        /// The tangent, of radians.
        tan => Tan;
        /// The inverse sine.
        asin => Asin;
        /// The inverse cosine.
        acos => Acos;
        /// The inverse tangent.
        atan => Atan;
        /// The hyperbolic sine.
        sinh => Sinh;
        /// The hyperbolic cosine.
        cosh => Cosh;
        /// The hyperbolic tangent.
        tanh => Tanh;
        /// The inverse hyperbolic sine.
        asinh => Asinh;
        /// The inverse hyperbolic cosine.
        acosh => Acosh;
        /// The inverse hyperbolic tangent.
        atanh => Atanh;
        /// The error function, within 10⁻⁶.
        erf => Erf;
        /// `ln |Γ(x)|`
        ///
        /// Python: `lgamma(x)`.
        ln_gamma => LnGamma;
        /// `1 / (1 + e⁻ˣ)`
        sigmoid => Sigmoid;
        /// `max(x, 0)`. Its slope at zero is zero.
        relu => Relu;
        /// `ln(1 + eˣ)`, without overflow.
        softplus => Softplus;
        /// The nearest whole number, or the even one on a tie. It has no gradient.
        round => Round;
        /// The whole number at or below `x`. It has no gradient.
        floor => Floor;
        /// The whole number at or above `x`. It has no gradient.
        ceil => Ceil;
        /// -1, 0 or 1, as `x` is negative, zero or positive, and NaN for NaN. It has no gradient.
        sign => Sign;
    }

    /// `x²`
    #[track_caller]
    pub fn square(self) -> Self {
        if self.is_integer() { self * self } else { self.unary("square", Unary::Square) }
    }

    /// `xʸ`. A negative `x` needs a whole exponent, and gives that no gradient.
    #[track_caller]
    pub fn pow(self, exponent: impl Operand) -> Self {
        self.binary("pow", Binary::Pow, self, exponent)
    }

    /// The angle of the point `(other, x)`, from -π to π: `atan(x / other)` in the right quadrant. At the origin its
    /// gradient is zero.
    #[track_caller]
    pub fn atan2(self, other: impl Operand) -> Self {
        self.binary("atan2", Binary::Atan2, self, other)
    }

    /// The larger of each pair of elements, or NaN if either is. A tie shares the gradient evenly.
    #[track_caller]
    pub fn maximum(self, other: impl Operand) -> Self {
        self.binary("maximum", Binary::Max, self, other)
    }

    /// The smaller of each pair of elements, or NaN if either is. A tie shares the gradient evenly.
    #[track_caller]
    pub fn minimum(self, other: impl Operand) -> Self {
        self.binary("minimum", Binary::Min, self, other)
    }

    /// `ln(eˣ + eʸ)` for each pair of elements, without overflow. An infinite operand gives the larger one, as in
    /// NumPy. A tie shares the gradient evenly.
    #[track_caller]
    pub fn logaddexp(self, other: impl Operand) -> Self {
        self.binary("logaddexp", Binary::LogAddExp, self, other)
    }

    /// `min(max(x, low), high)`
    #[track_caller]
    pub fn clip(self, low: impl Operand, high: impl Operand) -> Self {
        self.graph().compose("clip", || Ok(self.maximum(low).minimum(high)))
    }

    /// `ln sigmoid(x)`, without underflow.
    #[track_caller]
    pub fn log_sigmoid(self) -> Self {
        self.graph().compose("log_sigmoid", || Ok(-(-self).softplus()))
    }

    /// `x · sigmoid(x)`
    #[track_caller]
    pub fn silu(self) -> Self {
        self.graph().compose("silu", || Ok(self * self.sigmoid()))
    }

    /// `x · Φ(x)`, where `Φ` is the standard normal distribution function.
    #[track_caller]
    pub fn gelu(self) -> Self {
        self.unary("gelu", Unary::Gelu)
    }

    /// `x / (1 + |x|)`
    #[track_caller]
    pub fn softsign(self) -> Self {
        self.graph().compose("softsign", || Ok(self / (self.abs() + 1.0)))
    }

    /// `x` where it is positive, and `slope · x` elsewhere.
    ///
    /// Python: `leaky_relu(x, slope=0.01)`.
    #[track_caller]
    pub fn leaky_relu(self, slope: f32) -> Self {
        self.binary("leaky_relu", Binary::LeakyRelu, self, slope)
    }

    /// `x` where it is positive, and `alpha · (eˣ - 1)` elsewhere.
    ///
    /// Python: `elu(x, alpha=1.0)`.
    #[track_caller]
    pub fn elu(self, alpha: f32) -> Self {
        self.graph().compose("elu", || Ok(self.maximum(0.0) + self.minimum(0.0).exp_m1() * alpha))
    }

    /// `1.0507 · elu(x, 1.6733)`, the self-normalising unit.
    #[track_caller]
    pub fn selu(self) -> Self {
        self.graph().compose("selu", || Ok(self.elu(1.673_263_2) * 1.050_701))
    }
}

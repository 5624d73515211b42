use std::str::FromStr;

use super::choices::named;
use crate::{Error, Expr, Result};

/// The function between the linear layers of an [`Mlp`](super::Mlp). It parses from its method's name, such as `relu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// [`Expr::relu`]
    Relu,
    /// [`Expr::leaky_relu`], with a slope of 0.01.
    LeakyRelu,
    /// [`Expr::elu`], with an `alpha` of 1.
    Elu,
    /// [`Expr::gelu`]
    Gelu,
    /// [`Expr::silu`]
    Silu,
    /// [`Expr::tanh`]
    Tanh,
}

impl Activation {
    /// The function of each element.
    #[track_caller]
    pub fn apply(self, x: Expr<'_>) -> Expr<'_> {
        match self {
            Self::Relu => x.relu(),
            Self::LeakyRelu => x.leaky_relu(0.01),
            Self::Elu => x.elu(1.0),
            Self::Gelu => x.gelu(),
            Self::Silu => x.silu(),
            Self::Tanh => x.tanh(),
        }
    }
}

impl FromStr for Activation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        use Activation::{Elu, Gelu, LeakyRelu, Relu, Silu, Tanh};
        named(
            name,
            &[
                ("relu", Relu),
                ("leaky_relu", LeakyRelu),
                ("elu", Elu),
                ("gelu", Gelu),
                ("silu", Silu),
                ("tanh", Tanh),
            ],
        )
    }
}

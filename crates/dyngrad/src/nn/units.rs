//! The equations of the recurrent units.
//!
//! Each unit makes its parameters in DyNet's order and shapes, so that DyNet's model files load.

use std::sync::Arc;

use smallvec::smallvec;

use super::LayerNorm;
use super::or_zero::{OrZero, masked};
use crate::{Expr, Exprs, Init, Parameter, Parameters, Result};

/// What one layer of an [`Rnn`](super::Rnn) computes: [`Lstm`], [`Gru`], [`SimpleRnn`], [`CoupledLstm`], [`FastLstm`],
/// or a unit of your own.
///
/// In their formulas `x` is the input, `h` and `c` are the previous state, and `σ` is the sigmoid. Weights
/// start from [`Init::Glorot`] and biases from zero.
pub trait Unit: Copy {
    /// Whether the state has a `c` beside its `h`.
    const HAS_CELL: bool;

    /// Adds one layer's parameters to `scope`.
    fn build(&self, scope: &Parameters, inputs: usize, units: usize) -> Result<Arc<dyn Equations>>;

    /// Whether the equations read [`Step::auxiliary`].
    fn takes_auxiliary(&self) -> bool {
        false
    }
}

/// One layer of a [`Unit`], with its parameters.
pub trait Equations: Send + Sync {
    /// The new `[h]` or `[h, c]`. It runs in a [`VariadicCell`](crate::VariadicCell), so it must be pure.
    fn apply<'g>(&self, step: &Step<'g>) -> Exprs<'g>;

    /// Whether a step without a state gives what one with a state of zeros does. If not, a scan takes its first step apart.
    fn starts_from_zeros(&self) -> bool {
        true
    }
}

/// One layer's arguments at one step.
#[derive(Debug)]
#[non_exhaustive]
pub struct Step<'g> {
    /// The input, after dropout.
    pub x: Expr<'g>,
    /// The second input of [`Rnn::step_with`](super::Rnn::step_with).
    pub auxiliary: OrZero<'g>,
    /// The previous output.
    pub h: OrZero<'g>,
    /// The previous output, after dropout.
    pub h_for_gates: OrZero<'g>,
    /// The previous cell.
    pub c: OrZero<'g>,
    /// Any dropout mask for a `c` that a gate reads.
    pub cell_mask: Option<Expr<'g>>,
    pub(super) weight_noise: f32,
}

impl<'g> Step<'g> {
    /// A parameter, with any [weight noise](super::Rnn::with_weight_noise).
    pub fn weight(&self, parameter: &Parameter) -> Expr<'g> {
        self.x.graph().parameter(parameter).noise(self.weight_noise)
    }

    /// `x W + h U + b`
    fn gate(&self, gate: &Gate) -> Expr<'g> {
        self.gate_reading(self.h_for_gates, gate)
    }

    fn gate_reading(&self, h: OrZero<'g>, gate: &Gate) -> Expr<'g> {
        self.x.affine(self.weight(&gate.input), self.weight(&gate.bias)) + h.matmul(self.weight(&gate.hidden))
    }
}

struct Gate {
    input: Parameter,
    hidden: Parameter,
    cell: Option<Parameter>,
    bias: Parameter,
}

impl Gate {
    /// `cell_rows` is the height of a weight for `c`, if there is to be one.
    fn new(
        scope: &Parameters,
        [inputs, units, outputs]: [usize; 3],
        cell_rows: Option<usize>,
    ) -> Result<Self> {
        let weight = |name, rows| scope.add(name, &[rows, outputs], Init::Glorot);
        Ok(Self {
            input: weight("input_weight", inputs)?,
            hidden: weight("hidden_weight", units)?,
            cell: cell_rows.map(|rows| weight("cell_weight", rows)).transpose()?,
            bias: scope.add("bias", &[outputs], Init::Zeros)?,
        })
    }
}

/// Elman's unit: `h' = tanh(x W + h U + b)`.
///
/// Python: `SimpleRnn(auxiliary=None)`.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct SimpleRnn {
    auxiliary: Option<usize>,
}

impl SimpleRnn {
    /// The unit without an auxiliary input.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a weight `A` for a second input `a` of this width, which every layer reads:
    /// `h' = tanh(x W + h U + a A + b)`.
    ///
    /// See [`Rnn::step_with`](super::Rnn::step_with).
    pub fn with_auxiliary(self, auxiliary: usize) -> Self {
        Self { auxiliary: Some(auxiliary) }
    }
}

struct SimpleLayer {
    gate: Gate,
    auxiliary: Option<Parameter>,
}

impl Unit for SimpleRnn {
    const HAS_CELL: bool = false;

    fn build(&self, scope: &Parameters, inputs: usize, units: usize) -> Result<Arc<dyn Equations>> {
        let gate = Gate::new(scope, [inputs, units, units], None)?;
        let auxiliary =
            self.auxiliary.map(|width| scope.add("auxiliary_weight", &[width, units], Init::Glorot));
        Ok(Arc::new(SimpleLayer { gate, auxiliary: auxiliary.transpose()? }))
    }

    fn takes_auxiliary(&self) -> bool {
        self.auxiliary.is_some()
    }
}

impl Equations for SimpleLayer {
    fn apply<'g>(&self, step: &Step<'g>) -> Exprs<'g> {
        let extra =
            self.auxiliary.as_ref().map_or(OrZero(None), |weight| step.auxiliary.matmul(step.weight(weight)));
        smallvec![(step.gate(&self.gate) + extra).tanh()]
    }
}

/// The gated recurrent unit of Cho et al. (2014).
///
/// ```text
/// z  = σ(x Wz + h Uz + bz)
/// r  = σ(x Wr + h Ur + br)
/// h' = (1 - z) h + z tanh(x W + (r h) U + b)
/// ```
///
/// Python: `Gru(reset_after=False)`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gru {
    reset_after: bool,
}

impl Gru {
    /// The unit.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses PyTorch's form, whose reset gate acts after the product: `tanh(x W + b + r (h U + c))`. `c` is the parameter
    /// `candidate/hidden_bias`.
    #[must_use]
    pub fn with_reset_after(self) -> Self {
        Self { reset_after: true }
    }
}

struct GruLayer {
    update: Gate,
    reset: Gate,
    candidate: Gate,
    /// Only if the reset gate acts after the product.
    hidden_bias: Option<Parameter>,
}

impl Unit for Gru {
    const HAS_CELL: bool = false;

    fn build(&self, scope: &Parameters, inputs: usize, units: usize) -> Result<Arc<dyn Equations>> {
        let gate = |name| Gate::new(&scope.scope(name), [inputs, units, units], None);
        Ok(Arc::new(GruLayer {
            update: gate("update")?,
            reset: gate("reset")?,
            candidate: gate("candidate")?,
            hidden_bias: self
                .reset_after
                .then(|| scope.scope("candidate").add("hidden_bias", &[units], Init::Zeros))
                .transpose()?,
        }))
    }
}

impl Equations for GruLayer {
    fn apply<'g>(&self, step: &Step<'g>) -> Exprs<'g> {
        let z = step.gate(&self.update).sigmoid();
        let r = step.gate(&self.reset).sigmoid();
        let candidate = match &self.hidden_bias {
            Some(bias) => {
                let hidden = step.h_for_gates.affine(step.weight(&self.candidate.hidden), step.weight(bias));
                step.gate_reading(OrZero(None), &self.candidate) + r * hidden
            }
            None => step.gate_reading(r * step.h_for_gates, &self.candidate),
        };
        smallvec![z * candidate.tanh() + (1.0 - z) * step.h]
    }
}

/// The usual LSTM. With [weight noise](super::Rnn::with_weight_noise) it is also DyNet's compact LSTM.
///
/// ```text
/// [i, f, o, g] = x W + h U + b
/// c' = σ(f + forget_bias) c + σ(i) tanh(g)
/// h' = σ(o) tanh(c')
/// ```
///
/// Python: `Lstm(forget_bias=1.0, layer_norm=False)`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Lstm {
    forget_bias: f32,
    layer_norm: bool,
    /// Whether `W` and `U` are multiplied by masks that are not trained.
    pub(crate) masked: bool,
}

impl Lstm {
    /// The unit with a forget bias of 1, and without layer normalisation.
    pub fn new() -> Self {
        Self { forget_bias: 1.0, layer_norm: false, masked: false }
    }

    /// Sets the constant that is added to the forget gate. It is not trained or saved.
    pub fn with_forget_bias(self, forget_bias: f32) -> Self {
        Self { forget_bias, ..self }
    }

    /// Normalises `x W`, `h U` and `c'`, as Ba et al. (2016) do.
    ///
    /// Each `LN` has a gain and a bias of its own, and `LN(h U)` is left out whole while there is no `h`.
    ///
    /// ```text
    /// [i, f, o, g] = LN(x W) + LN(h U) + b
    /// h' = σ(o) tanh(LN(c'))
    /// ```
    pub fn with_layer_norm(self) -> Self {
        Self { layer_norm: true, ..self }
    }
}

impl Default for Lstm {
    fn default() -> Self {
        Self::new()
    }
}

struct LstmLayer {
    gates: Gate,
    forget_bias: f32,
    /// For `h U`, `x W` and `c`.
    norms: Option<[LayerNorm; 3]>,
    /// For `W` and `U`.
    masks: Vec<Parameter>,
}

impl Unit for Lstm {
    const HAS_CELL: bool = true;

    fn build(&self, scope: &Parameters, inputs: usize, units: usize) -> Result<Arc<dyn Equations>> {
        /// Its root is the 10⁻⁸ that DyNet adds to the deviation.
        const EPSILON: f32 = 1e-16;
        let width = units.saturating_mul(4);
        let gates = Gate::new(scope, [inputs, units, width], None)?;
        let masks = [("input_mask", inputs), ("hidden_mask", units)].into_iter().filter(|_| self.masked);
        let masks = masks.map(|(name, rows)| scope.add(name, &[rows, width], Init::Constant(1.0)));
        let masks = masks.collect::<Result<_>>()?;
        let norm = |name, width| LayerNorm::new(scope, name, width).map(|norm| norm.with_epsilon(EPSILON));
        let norms = || -> Result<_> {
            Ok([norm("hidden_norm", width)?, norm("input_norm", width)?, norm("cell_norm", units)?])
        };
        Ok(Arc::new(LstmLayer {
            gates,
            forget_bias: self.forget_bias,
            norms: self.layer_norm.then(norms).transpose()?,
            masks,
        }))
    }
}

impl Equations for LstmLayer {
    fn apply<'g>(&self, step: &Step<'g>) -> Exprs<'g> {
        let Gate { input, hidden, bias, .. } = &self.gates;
        let weight = |at: usize| {
            let whole = step.weight([input, hidden][at]);
            self.masks.get(at).map_or(whole, |mask| whole * step.x.graph().parameter(mask).stop_gradient())
        };
        let gates = match &self.norms {
            None => step.x.affine(weight(0), step.weight(bias)) + step.h_for_gates.matmul(weight(1)),
            Some([of_hidden, of_input, _]) => {
                of_input.apply(step.x.matmul(weight(0)))
                    + step.weight(bias)
                    + step.h_for_gates.matmul(weight(1)).map(|product| of_hidden.apply(product))
            }
        };
        let [i, f, o, g] = gates.chunks();
        let c = i.sigmoid() * g.tanh() + (f + self.forget_bias).sigmoid() * step.c;
        let shown = self.norms.as_ref().map_or(c, |[.., of_cell]| of_cell.apply(c));
        smallvec![o.sigmoid() * shown.tanh(), c]
    }

    fn starts_from_zeros(&self) -> bool {
        self.norms.is_none()
    }
}

/// An LSTM whose forget gate is one minus its input gate, and whose gates also read the cell.
///
/// ```text
/// i  = σ(x Wi + h Ui + c Vi + bi)
/// c' = (1 - i) c + i tanh(x W + h U + b)
/// o  = σ(x Wo + h Uo + c' Vo + bo)
/// h' = o tanh(c')
/// ```
///
/// Python: `CoupledLstm(cell_dropout: Rate = 0.0)`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CoupledLstm;

/// [`CoupledLstm`] without the terms `c Vi` and `c' Vo`.
///
/// It still has `Vi` and `Vo`, as single rows that take no part, because DyNet's model files hold them.
///
/// Python: `FastLstm()`.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct FastLstm;

impl CoupledLstm {
    /// The unit.
    pub fn new() -> Self {
        Self
    }
}

impl FastLstm {
    /// The unit.
    pub fn new() -> Self {
        Self
    }
}

struct CoupledLayer {
    input: Gate,
    output: Gate,
    candidate: Gate,
    reads_cell: bool,
}

impl CoupledLayer {
    fn build(
        scope: &Parameters,
        inputs: usize,
        units: usize,
        reads_cell: bool,
    ) -> Result<Arc<dyn Equations>> {
        let gate = |name, cell_rows| Gate::new(&scope.scope(name), [inputs, units, units], cell_rows);
        let cell_rows = Some(if reads_cell { units } else { 1 });
        let (input, output) = (gate("input", cell_rows)?, gate("output", cell_rows)?);
        Ok(Arc::new(Self { input, output, candidate: gate("candidate", None)?, reads_cell }))
    }
}

impl Unit for CoupledLstm {
    const HAS_CELL: bool = true;

    fn build(&self, scope: &Parameters, inputs: usize, units: usize) -> Result<Arc<dyn Equations>> {
        CoupledLayer::build(scope, inputs, units, true)
    }
}

impl Unit for FastLstm {
    const HAS_CELL: bool = true;

    fn build(&self, scope: &Parameters, inputs: usize, units: usize) -> Result<Arc<dyn Equations>> {
        CoupledLayer::build(scope, inputs, units, false)
    }
}

impl Equations for CoupledLayer {
    fn apply<'g>(&self, step: &Step<'g>) -> Exprs<'g> {
        let peephole = |c: OrZero<'g>, gate: &Gate| match &gate.cell {
            Some(weight) if self.reads_cell => {
                c.map(|c| masked(c, step.cell_mask).matmul(step.weight(weight)))
            }
            _ => OrZero(None),
        };
        let i = (step.gate(&self.input) + peephole(step.c, &self.input)).sigmoid();
        let c = i * step.gate(&self.candidate).tanh() + (1.0 - i) * step.c;
        let o = (step.gate(&self.output) + peephole(OrZero(Some(c)), &self.output)).sigmoid();
        smallvec![o * c.tanh(), c]
    }
}

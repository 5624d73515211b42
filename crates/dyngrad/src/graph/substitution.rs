//! Expressions that stand in for parameters, as adapted weights do in meta-learning.

use rustc_hash::FxHashMap;

use super::{Expr, Graph, Recorder};
use crate::base::error::{Result, fail};
use crate::store::Parameter;
use crate::tape::{Dtype, Handle};

/// Which of a graph's substitutions is in force, if any. Each task has its own.
#[derive(Clone, Copy, Default)]
pub struct Substitution(Option<usize>);

#[derive(Default)]
pub(super) struct Substitutions {
    /// By a parameter's id.
    all: Vec<FxHashMap<usize, Handle>>,
    pub current: Substitution,
}

impl Substitutions {
    #[inline(always)]
    pub(super) fn in_force(&self) -> Option<&FxHashMap<usize, Handle>> {
        self.all.get(self.current.0?)
    }
}

impl<'g> Recorder<'g, '_> {
    /// What stands in for `parameter`, if anything does.
    #[inline(always)]
    pub(crate) fn substitute(&mut self, parameter: &Parameter) -> Option<Expr<'g>> {
        let handle = *self.workspace.substitutions.in_force()?.get(&parameter.id())?;
        self.forbid_tracing();
        Some(handle.within(self.graph()))
    }
}

impl Graph {
    /// Runs `body` with each of the `weights`' expressions in place of its parameter, in any layer or cell that uses that.
    /// Gradients go through the expressions, and the parameters keep their values.
    ///
    /// ```
    /// # use dyngrad::{Device, Graph, Init, Parameters};
    /// # let device = Device::cpu()?;
    /// let (graph, scale) = (Graph::training(&device, 1), Parameters::new(&device, 1).add("scale", &[], Init::Constant(3.0))?);
    /// let loss = || graph.parameter(&scale).square();
    /// let adapted = graph.parameter(&scale) - loss().grad(&scale) * 0.25;
    /// assert_eq!(graph.substitute([(&scale, adapted)], loss)?.to_scalar()?, 2.25);
    /// # Ok::<(), dyngrad::Error>(())
    /// ```
    #[track_caller]
    pub fn substitute<'a, 'g, T>(
        &'g self,
        weights: impl IntoIterator<Item = (&'a Parameter, Expr<'g>)>,
        body: impl FnOnce() -> T,
    ) -> Result<T> {
        let earlier = self.begin_substitution(weights)?;
        let result = body();
        self.end_substitution(earlier);
        Ok(result)
    }

    /// Gives the substitution to go back to.
    #[track_caller]
    pub(crate) fn begin_substitution<'a, 'g>(
        &'g self,
        weights: impl IntoIterator<Item = (&'a Parameter, Expr<'g>)>,
    ) -> Result<Substitution> {
        let mut all = self.workspace().substitutions.in_force().cloned().unwrap_or_default();
        for (parameter, expr) in weights {
            let (name, expected) = (parameter.name(), parameter.shape());
            let checked = self.compose("substitute", || match expr.shape()? {
                shape if shape[..] == *expected => Ok(expr.astype(Dtype::Float32)),
                shape => fail!(Shape, "the expression for {name:?} is {shape:?}; expected {expected:?}"),
            });
            all.insert(parameter.id(), self.check(checked)?.handle());
        }
        self.forbid_tracing();
        let own = &mut self.workspace().substitutions;
        own.all.push(all);
        Ok(std::mem::replace(&mut own.current, Substitution(Some(own.all.len() - 1))))
    }

    pub(crate) fn end_substitution(&self, earlier: Substitution) {
        self.workspace().substitutions.current = earlier;
    }
}

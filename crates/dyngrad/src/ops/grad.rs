//! Derivatives: gradients that are expressions.

use std::any::Any;
use std::sync::Arc;

use crate::base::error::{Result, fail};
use crate::graph::{CustomOperation, Expr, Graph, Operand};
use crate::rewrite::Differentiation;
use crate::tape::operations::Custom;
use crate::tape::{Kind, NodeId, Operation, Tape};

impl Expr<'_> {
    /// The gradient of this single element at `x`, which is an expression or a parameter. It is an expression like any
    /// other, so a loss can depend on it, and it can be differentiated again.
    ///
    /// It is zero where nothing depends on `x`. The parameters' gradients stay as they are.
    ///
    /// ```
    /// # let graph = dyngrad::Graph::inference(&dyngrad::Device::cpu()?);
    /// let x = graph.scalar(2.0);
    /// let slope = x.pow(3.0).grad(x);
    /// assert_eq!((slope.to_scalar()?, slope.grad(x).to_scalar()?), (12.0, 12.0));
    /// # Ok::<(), dyngrad::Error>(())
    /// ```
    ///
    /// Python: `dg.grad(y, x)`.
    #[track_caller]
    pub fn grad(self, x: impl Operand) -> Self {
        self.grads([x])[0]
    }

    /// [`grad`](Self::grad) at each of several expressions or parameters. They share their work.
    ///
    /// Python: `dg.grad(y, [a, b])`.
    #[track_caller]
    pub fn grads(self, variables: impl IntoIterator<Item = impl Operand>) -> Vec<Self> {
        let (graph, variables) = (self.graph(), Vec::from_iter(variables));
        let gradients = graph.try_compose("grad", || {
            let (mut differentiation, nodes) = graph.with_recorder(|recorder| {
                // A trace would not know how its arguments depend on one another.
                recorder.forbid_tracing();
                let result = recorder.resolve(self)?;
                let nodes = variables.iter().map(|x| x.to_own_node(recorder)).collect::<Result<Vec<_>>>()?;
                check(recorder.tape(), result, &nodes)?;
                recorder.check_conversions(result, &nodes)?;
                Differentiation::begin(recorder.tape(), result, &nodes).map(|begun| (begun, nodes))
            })?;
            while let Some((node, gradient)) =
                graph.with_recorder(|recorder| differentiation.advance(recorder.tape()))?
            {
                derive_custom(graph, node, gradient, &mut differentiation)?;
            }
            graph.with_recorder(|recorder| {
                let gradients = differentiation.finish(recorder.tape(), &nodes)?;
                Ok(gradients.into_iter().map(|node| recorder.expr(node)).collect())
            })
        });
        gradients.unwrap_or_else(|failed| vec![failed; variables.len()])
    }
}

fn check(tape: &Tape, result: NodeId, variables: &[NodeId]) -> Result<()> {
    if tape.is_trace() {
        fail!(Usage, "a cell that takes a gradient cannot be traced");
    }
    if tape[result].len() != 1 {
        fail!(
            Shape,
            "the expression is {:?}; expected a single element, such as its sum",
            tape.shape(result)
        );
    }
    for (position, &node) in variables.iter().enumerate() {
        let name =
            || if variables.len() == 1 { "the variable".into() } else { format!("variable {position}") };
        if tape[node].is_integer() {
            fail!(Usage, "{} holds integers, which have no gradient", name());
        }
        if node > result && !matches!(tape[node].kind, Kind::Parameter(_)) {
            fail!(Usage, "{} was made after the expression, which therefore cannot depend on it", name());
        }
    }
    Ok(())
}

/// Asks a user's operation for its arguments' shares.
fn derive_custom(
    graph: &Graph,
    node: NodeId,
    gradient: NodeId,
    differentiation: &mut Differentiation,
) -> Result<()> {
    let (operation, args, [result, gradient]) = graph.with_recorder(|recorder| {
        let tape = &*recorder.tape();
        let Some(&Operation::Custom(Custom { number, .. })) = tape.operation(node) else {
            unreachable!("it is a user's")
        };
        let operation =
            (&**tape.signatures.custom(number) as &dyn Any).downcast_ref::<Arc<dyn CustomOperation>>();
        let (operation, args) =
            (Arc::clone(operation.expect("`apply` has recorded it")), tape.args(node).to_vec());
        (
            operation,
            Vec::from_iter(args.into_iter().map(|arg| recorder.expr(arg))),
            [node, gradient].map(|node| recorder.expr(node)),
        )
    });
    let name = operation.name();
    let shares = match operation.derivative(&args, result, gradient) {
        Ok(shares) if shares.len() == args.len() => shares,
        Ok(shares) => {
            fail!(Usage, "{name}: derivative gave {} gradients; expected {}", shares.len(), args.len())
        }
        Err(cause) => fail!(Usage, "{name}: {cause}"),
    };
    graph.with_recorder(|recorder| {
        for (position, (arg, share)) in args.into_iter().zip(shares).enumerate() {
            let Some(share) = share else { continue };
            let (arg, share, tape) = (recorder.node(arg)?, recorder.resolve(share)?, recorder.tape());
            if !tape.same_shape(arg, share) {
                fail!(
                    Shape,
                    "{name}: gradient {position} is {:?}; expected {:?}",
                    tape.shape(share),
                    tape.shape(arg)
                );
            }
            differentiation.give(arg, share);
        }
        Ok(())
    })
}

//! Message passing.

use std::rc::Rc;

use dyngrad::host::numpy;
use dyngrad::{ErrorKind, Expr, Messages, Result, Topology};

use crate::interpreter::{Call, Function};
use crate::value::{Combine, PendingMessages, Placement, Value};

const AT_EDGES: Placement = |x, topology| x.at_edges(topology);

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "Topology.at_sources" => |call| placed(call, |x, topology| x.at_sources(topology)),
        "Topology.at_targets" => |call| placed(call, |x, topology| x.at_targets(topology)),
        "Topology.at_edges" => |call| placed(call, AT_EDGES),
        "Topology.edge_softmax" => |call| Ok(call.expr("scores")?.edge_softmax(&call.get("self")?).into()),
        "Topology.readout" => {
            |call| Ok(call.expr("x")?.readout(&call.get("self")?, call.get("reduce")?).into())
        }
        "Topology.aggregate" => |call| {
            let (topology, x) = (call.get::<Topology>("self")?, call.expr("x")?);
            let Some(weights) = call.optional("weights")? else {
                return reduced(call, x.at_sources(&topology));
            };
            let weights = call.named(numpy::edge_weights(weights, x, topology.edge_count()))?;
            reduced(call, x.at_sources(&topology) * weights.at_edges(&topology))
        },
        "Messages.add" => |call| combined(call, |a, b| a + b),
        "Messages.subtract" => |call| combined(call, |a, b| a - b),
        "Messages.multiply" => |call| combined(call, |a, b| a * b),
        "Messages.divide" => |call| combined(call, |a, b| a / b),
        "Messages.dot" => |call| combined(call, |a, b| a.dot(b)),
        "Messages.reduce" => |call| reduced(call, pending(call, "self")?.messages()),
        "Messages.to_edges" => |call| Ok(pending(call, "self")?.messages().to_edges().into()),
        _ => return None,
    })
}

impl<'g> PendingMessages<'g> {
    fn messages(&self) -> Messages<'g, '_> {
        let place = |(x, place): (Expr<'g>, Placement)| place(x, &self.topology);
        self.second.map_or(place(self.first), |(combine, second)| combine(place(self.first), place(second)))
    }

    fn single(&self) -> (Expr<'g>, Placement) {
        if self.second.is_some() { (self.messages().to_edges(), AT_EDGES) } else { self.first }
    }
}

fn pending<'g>(call: &Call<'_, 'g>, name: &str) -> Result<Rc<PendingMessages<'g>>> {
    call.get(name)
}

fn placed<'g>(call: &Call<'_, 'g>, place: Placement) -> Result<Value<'g>> {
    Ok(PendingMessages { topology: call.get("self")?, first: (call.expr("x")?, place), second: None }.into())
}

fn combined<'g>(call: &Call<'_, 'g>, combine: Combine) -> Result<Value<'g>> {
    let (own, other) = (pending(call, "self")?, pending(call, "other")?);
    if own.topology != other.topology {
        return Err(call.blame("the operands lie on different topologies", ErrorKind::Usage));
    }
    let (first, second) = (own.single(), Some((combine, other.single())));
    Ok(PendingMessages { topology: own.topology.clone(), first, second }.into())
}

fn reduced<'g>(call: &Call<'_, 'g>, messages: Messages<'g, '_>) -> Result<Value<'g>> {
    let (reduce, fill) = (call.get("reduce")?, call.get::<Option<f32>>("fill")?);
    Ok(fill.map_or_else(|| messages.reduce(reduce), |fill| messages.reduce_or(reduce, fill)).into())
}

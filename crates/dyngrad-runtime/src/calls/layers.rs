//! The layers that Python binds by hand, and their states.

use dyngrad::{Direction, fail};

use super::generated_units::network_of;
use super::prelude::*;
use crate::interpreter::Call;
use crate::value::Value;

pub(super) fn build(class: &str, collection: &Parameters, settings: &Settings<'_>) -> Result<Option<Layer>> {
    Ok(match class {
        "Rnn" => network_of::<nn::Rnn>(collection, settings)?.map(|own| Box::new(own) as Layer),
        "BiRnn" => network_of::<nn::BiRnn>(collection, settings)?.map(|own| Box::new(own) as Layer),
        "TreeLstm" => {
            let (name, sizes) = (settings.name()?, settings.sizes()?);
            Some(Box::new(match settings.get("kind")? {
                "child_sum" => nn::TreeLstm::child_sum(collection, &name, &sizes),
                "nary" => nn::TreeLstm::nary(collection, &name, settings.count("arity")?, &sizes),
                "unidirectional" => nn::TreeLstm::unidirectional(collection, &name, &sizes),
                "bidirectional" => nn::TreeLstm::bidirectional(collection, &name, &sizes),
                kind => fail!(File, "the kind {kind:?} is unknown"),
            }?))
        }
        "TopKPooling" => {
            let (inputs, ratio) = (settings.count("inputs")?, settings.number("ratio")?);
            Some(Box::new(nn::TopKPooling::new(collection, &settings.name()?, inputs, ratio)?))
        }
        _ => None,
    })
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "Rnn.step" => |call| {
            let (rnn, state, x) = (call.layer::<nn::Rnn>()?, state(call, "state")?, call.expr("x")?);
            Ok(match call.optional("auxiliary")? {
                Some(auxiliary) => rnn.step_with(&state, x, auxiliary),
                None => rnn.step(&state, x),
            }
            .into())
        },
        "Rnn.run" => |call| {
            let (rnn, mut state) = (call.layer::<nn::Rnn>()?, state(call, "state")?);
            let output = |x| {
                state = rnn.step(&state, x);
                state.output()
            };
            Ok(Vec::from_iter(call.exprs("inputs")?.into_iter().map(output)).into())
        },
        "Rnn.scan" => |call| {
            let (rnn, sequence) = (call.layer::<nn::Rnn>()?, call.expr("sequence")?);
            let (outputs, last) = rnn.scan(&state(call, "state")?, sequence, direction(call)?);
            Ok(Value::List([outputs.into(), last.into()].into()))
        },
        "Rnn.redraw_masks" => |call| Ok(state(call, "state")?.into()),
        "BiRnn.run" => |call| Ok(call.layer::<nn::BiRnn>()?.run(call.exprs("inputs")?).into()),
        "BiRnn.scan" => |call| Ok(call.layer::<nn::BiRnn>()?.scan(call.expr("sequence")?).into()),
        "BiRnn.summarize" => {
            |call| Ok(call.layer::<nn::BiRnn>()?.summarize(call.graph, call.exprs("inputs")?).into())
        }
        "TreeLstm.node" => |call| {
            let (tree, children) =
                (call.layer::<nn::TreeLstm>()?, call.get::<Vec<Rc<nn::State<'_>>>>("children")?);
            let children = children.iter().map(|child| &**child);
            Ok(match (call.is_given("initial"), call.optional("x")?) {
                (true, x) => tree.node_from(&state(call, "initial")?, x, children),
                (false, Some(x)) => tree.node(x, children),
                (false, None) => tree.branch(call.graph, children),
            }
            .into())
        },
        "TopKPooling.apply" => |call| {
            let (kept, x) =
                call.layer::<nn::TopKPooling>()?.apply(&call.get("topology")?, call.expr("x")?)?;
            Ok(Value::List([kept.into(), x.into()].into()))
        },

        "State" => |call| {
            Ok(nn::State::new(call.graph)
                .with_hidden(call.exprs("hidden")?)
                .with_cells(call.exprs("cells")?)
                .into())
        },
        "State.output" => |call| Ok(state(call, "self")?.output().into()),
        "State.hidden" => |call| Ok(state(call, "self")?.hidden().to_vec().into()),
        "State.cells" => |call| Ok(state(call, "self")?.cells().to_vec().into()),
        "State.with_hidden" => |call| Ok(state(call, "self")?.with_hidden(call.exprs("hidden")?).into()),
        "State.with_cells" => |call| Ok(state(call, "self")?.with_cells(call.exprs("cells")?).into()),
        _ => return None,
    })
}

/// No state is the start of a sequence.
fn state<'g>(call: &Call<'_, 'g>, name: &str) -> Result<nn::State<'g>> {
    Ok(call.get::<Option<Rc<_>>>(name)?.map_or_else(|| nn::State::new(call.graph), Rc::unwrap_or_clone))
}

pub(super) fn direction(call: &Call<'_, '_>) -> Result<Direction> {
    Ok(if call.get("reverse")? { Direction::Backward } else { Direction::Forward })
}

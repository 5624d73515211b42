//! The operators, and the operations whose Python is written by hand.

use dyngrad::host::graphs::apart_from;
use dyngrad::host::numpy;
use dyngrad::{AttentionOptions, CrossEntropyOptions, Dtype, Expr, Result, Topology};

use crate::interpreter::{Call, Function};
use crate::value::Value;

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "add" => |call| binary(call, |a, b| a + b),
        "subtract" => |call| binary(call, |a, b| a - b),
        "multiply" => |call| binary(call, |a, b| a * b),
        "divide" => |call| binary(call, |a, b| a / b),
        "less" => |call| binary(call, |a, b| a.less(b)),
        "less_equal" => |call| binary(call, |a, b| a.less_equal(b)),
        "equal" => |call| binary(call, |a, b| a.equal(b)),
        "not_equal" => |call| binary(call, |a, b| a.not_equal(b)),
        "greater" => |call| binary(call, |a, b| a.greater(b)),
        "greater_equal" => |call| binary(call, |a, b| a.greater_equal(b)),
        "and" => |call| binary(call, numpy::both),
        "or" => |call| binary(call, numpy::either),
        "not" => |call| Ok(call.expr("x")?.equal(0.0).into()),
        "negative" => |call| Ok((-call.expr("x")?).into()),
        "positive" => |call| Ok(call.expr("x")?.into()),
        "where" => choose,

        "sum" => |call| total(call, false),
        "mean" => |call| total(call, true),
        "max" => |call| reduce(call, |x, axes, keep| numpy::reduce(x, axes, keep, Expr::max, Expr::max_axis)),
        "min" => |call| reduce(call, |x, axes, keep| numpy::reduce(x, axes, keep, Expr::min, Expr::min_axis)),
        "prod" => {
            |call| reduce(call, |x, axes, keep| numpy::reduce(x, axes, keep, Expr::prod, Expr::prod_axis))
        }
        "var" => |call| reduce(call, numpy::variance),
        "std" => |call| reduce(call, numpy::deviation),
        "logsumexp" => |call| ranked(call, Expr::logsumexp_axis),
        "argmax" => |call| ranked(call, Expr::argmax),
        "argmin" => |call| ranked(call, Expr::argmin),
        "cumsum" => |call| {
            let (x, axis) = (call.expr("x")?, call.get::<Option<isize>>("axis")?);
            Ok(axis.map_or_else(|| x.flatten().cumsum(0), |axis| x.cumsum(axis)).into())
        },

        "reshape" => |call| result(call, numpy::reshape(call.expr("x")?, &call.get::<Vec<_>>("shape")?)),
        "transpose" => |call| {
            result(call, numpy::transpose(call.expr("x")?, call.get::<Option<Vec<_>>>("axes")?.as_deref()))
        },
        "squeeze" => |call| result(call, numpy::squeeze(call.expr("x")?, call.get("axis")?)),
        "chunks" => |call| Ok(call.expr("x")?.split(call.get("axis")?, call.get("count")?).into()),
        "split" => |call| {
            let (x, axis, sections) =
                (call.expr("x")?, call.get("axis")?, call.value("indices_or_sections")?);
            match sections {
                Value::Integer(_) => Ok(x.split(axis, sections.get()?).into()),
                _ => Ok(call.named(numpy::split_at(x, axis, &sections.get::<Vec<_>>()?))?.into()),
            }
        },

        "array" => array,
        "arange" => arange,
        "lookup" => |call| Ok(call.graph.lookup(call.get("table")?, call.indices("ids")?).into()),
        "einsum" => |call| Ok(call.graph.einsum(call.get("subscripts")?, call.exprs("operands")?).into()),
        "attention" => attention,
        "cross_entropy" => cross_entropy,
        "grad" => |call| {
            let variables = call.get::<std::rc::Rc<[Value<'_>]>>("x")?;
            let variables = variables.iter().map(|x| x.to_expr(call.graph)).collect::<Result<Vec<_>>>()?;
            Ok(call.expr("y")?.grads(variables).into())
        },
        _ => return None,
    })
}

fn result<'g>(call: &Call<'_, 'g>, outcome: Result<Expr<'g>>) -> Result<Value<'g>> {
    call.named(outcome).map(Value::Expr)
}

fn binary<'g>(call: &Call<'_, 'g>, apply: fn(Expr<'g>, Expr<'g>) -> Expr<'g>) -> Result<Value<'g>> {
    let x = call.expr("x")?;
    Ok(apply(x, call.beside(x, "other")?).into())
}

fn choose<'g>(call: &Call<'_, 'g>) -> Result<Value<'g>> {
    let yes = if call.value("no")?.holds_integers() { call.exactly("yes")? } else { call.expr("yes")? };
    Ok(call.expr("condition")?.if_else(yes, call.beside(yes, "no")?).into())
}

fn reduce<'g>(
    call: &Call<'_, 'g>,
    apply: impl FnOnce(Expr<'g>, numpy::Axes<'_>, bool) -> Result<Expr<'g>>,
) -> Result<Value<'g>> {
    result(
        call,
        apply(call.expr("x")?, call.get::<Option<Vec<_>>>("axis")?.as_deref(), call.get("keepdims")?),
    )
}

fn total<'g>(call: &Call<'_, 'g>, is_mean: bool) -> Result<Value<'g>> {
    let Value::List(_) = call.value("x")? else {
        return reduce(call, |x, axes, keepdims| numpy::total(x, axes, keepdims, is_mean));
    };
    let (mut terms, axes) = (call.exprs("x")?, call.get::<Option<Vec<_>>>("axis")?);
    result(
        call,
        numpy::total_of_list(call.graph, &mut terms, axes.as_deref(), call.get("keepdims")?, is_mean),
    )
}

fn ranked<'g>(call: &Call<'_, 'g>, along: fn(Expr<'g>, isize) -> Expr<'g>) -> Result<Value<'g>> {
    result(call, numpy::ranked(call.expr("x")?, call.get("axis")?, call.get("keepdims")?, along))
}

fn array<'g>(call: &Call<'_, 'g>) -> Result<Value<'g>> {
    let values = call.value("values")?;
    let array = match call.get("dtype")? {
        Some(dtype) => values.exactly(call.graph)?.astype(dtype),
        None => values.to_expr(call.graph)?,
    };
    // In Python each is an input, with a gradient of its own.
    Ok(if let Value::Floats(own) = values { apart_from(array, call.graph.parameter(own)) } else { array }
        .into())
}

fn arange<'g>(call: &Call<'_, 'g>) -> Result<Value<'g>> {
    let (first, dtype) = (call.value("start")?, call.get::<Option<Dtype>>("dtype")?);
    let [start, stop] =
        if call.is_given("stop") { [first, call.value("stop")?] } else { [Value::Integer(0), first] };
    let step = if call.is_given("step") { call.value("step")? } else { Value::Integer(1) };
    let has_reals = [&start, &stop, &step].iter().any(|it| matches!(it, Value::Real(_)));
    Ok(if has_reals || dtype == Some(Dtype::Float32) {
        call.graph
            .arange_floats(start.get()?, stop.get()?, step.get()?)
            .astype(dtype.unwrap_or(Dtype::Float32))
    } else {
        call.graph.arange(start.get()?, stop.get()?, step.get()?)
    }
    .into())
}

fn attention<'g>(call: &Call<'_, 'g>) -> Result<Value<'g>> {
    let within = call.get::<Option<Topology>>("within")?;
    let options =
        AttentionOptions::new(call.get("heads")?).with_key_heads(call.get(call.or("key_heads", "heads"))?);
    let options = if call.get("causal")? { options.with_causal_mask() } else { options };
    let options = call.optional("mask")?.map_or(options, |mask| options.with_mask(mask));
    let options = call.optional("bias")?.map_or(options, |bias| options.with_bias(bias));
    let options = call.optional("pair_bias")?.map_or(options, |bias| options.with_pair_bias(bias));
    let options = within.as_ref().map_or(options, |graphs| options.within(graphs));
    Ok(call.expr("queries")?.attention_with(call.expr("keys")?, call.expr("values")?, options).into())
}

fn cross_entropy<'g>(call: &Call<'_, 'g>) -> Result<Value<'g>> {
    let (x, targets, reduction) = (call.expr("x")?, call.exactly("labels")?, call.get::<&str>("reduction")?);
    let (ignored, weights) = (call.get::<Option<i32>>("ignore_index")?, call.optional("weight")?);
    let smoothing: f32 = call.get("label_smoothing")?;
    let is_plain = ignored.is_none() && weights.is_none() && smoothing == 0.0 && reduction != "mean";
    let losses = if is_plain
        && (targets.dtype()? == Dtype::Int32 || targets.symbolic_shape()? != x.symbolic_shape()?)
    {
        x.cross_entropy(targets)
    } else {
        let options = CrossEntropyOptions::new().with_smoothing(smoothing);
        let options = ignored.map_or(options, |label| options.ignoring(label));
        let options = weights.map_or(options, |weights| options.with_weights(weights));
        x.cross_entropy_with(targets, if reduction == "mean" { options.with_mean() } else { options })
    };
    Ok(if reduction == "sum" { losses.sum() } else { losses }.into())
}

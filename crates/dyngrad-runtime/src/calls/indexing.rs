//! `x[key]` and its relatives, whose indices count from the end if they are negative.

use std::rc::Rc;

use dyngrad::host::graphs::{IndexList, apart_from, length};
use dyngrad::host::numpy;
use dyngrad::{Expr, Result, fail};

use crate::interpreter::{Call, Function};
use crate::value::Value;

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "index" => |call| {
            let key = call.get::<Rc<[Value<'_>]>>("key")?;
            call.named(index(call, &call.value("x")?, &key)).map(Value::Expr)
        },
        "take" => |call| {
            let (x, axis) = (call.expr("x")?, call.get::<Option<isize>>("axis")?);
            let indices = call.named(IndexList::of(call.exactly("indices")?, true))?;
            Ok(match axis {
                Some(axis) => x.take(axis, indices),
                None => x.flatten().take(0, indices),
            }
            .into())
        },
        "take_along_axis" => {
            |call| Ok(call.expr("x")?.take_along_axis(call.get("axis")?, call.exactly("indices")?).into())
        }
        _ => return None,
    })
}

/// The key is a list with at most one array in it.
fn index<'g>(call: &Call<'_, 'g>, source: &Value<'g>, key: &[Value<'g>]) -> Result<Expr<'g>> {
    let listed = |item: &Value<'g>| {
        let indices = item.exactly(call.graph)?;
        Result::<_>::Ok((IndexList::of(indices, true)?, indices.symbolic_shape()?.len() as isize))
    };
    let is_whole = |item: &Value<'g>| matches!(item, Value::None | Value::Ellipsis | Value::Slice(_));
    let (mut x, mut axis, items) = match (source, key) {
        // A lookup reads only these entries, as they are stored.
        (Value::Weight(table), [first, rest @ ..]) if !is_whole(first) => {
            let (indices, rank) = listed(first)?;
            (call.graph.lookup(table, indices), rank, rest)
        }
        _ => (source.to_expr(call.graph)?, 0, key),
    };
    let whole = x;
    for (at, item) in items.iter().enumerate() {
        let made;
        (x, made) = match item {
            Value::None => (x.expand_dims(axis), 1),
            Value::Ellipsis => {
                let named = items[at + 1..].iter().filter(|item| !matches!(item, Value::None)).count();
                (x, (x.symbolic_shape()?.len() as isize - axis - named as isize).max(0))
            }
            Value::Slice(parts) => (slice(x, axis, parts)?, 1),
            &Value::Integer(index @ 0..) => (x.select(axis, index as usize), 0),
            &Value::Integer(index) => (x.select(axis, numpy::position(index, length(x, axis)?)?), 0),
            _ => listed(item).map(|(indices, rank)| (x.take(axis, indices), rank))?,
        };
        axis += made;
    }
    Ok(if items.is_empty() { x } else { apart_from(x, whole) })
}

/// By Python's rules.
fn slice<'g>(x: Expr<'g>, axis: isize, parts: &[Value<'g>; 3]) -> Result<Expr<'g>> {
    let (start, stop, step) = match [parts[0].get()?, parts[1].get()?, parts[2].get::<Option<isize>>()?] {
        [None, None, None] => return Ok(x),
        [_, _, Some(0)] => fail!(Usage, "the step of a slice is 0"),
        [start, stop, step] => (start, stop, step.unwrap_or(1)),
    };
    let length = length(x, axis)? as isize;
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let bounded = |index: isize| if index < 0 { index + length } else { index }.clamp(lowest, highest);
    let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (start, stop) = (start.map_or(first, bounded), stop.map_or(last, bounded));
    let span = ((stop - start) * step.signum()).max(0).unsigned_abs();
    Ok(numpy::slice(x, axis, start, step, span.div_ceil(step.unsigned_abs())))
}

//! Lengths that are open, arithmetic on them by Python's rules, and the checks of what Python has assumed.

use std::rc::Rc;

use dyngrad::host::graphs::length;
use dyngrad::{ErrorKind, Result};

use crate::interpreter::{Call, Function};
use crate::value::Value;

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "length" => |call| Ok(call.named(length(call.expr("x")?, call.get("axis")?))?.into()),
        "Size.add" => |call| arithmetic(call, Some(i64::checked_add), |a, b| a + b),
        "Size.subtract" => |call| arithmetic(call, Some(i64::checked_sub), |a, b| a - b),
        "Size.multiply" => |call| arithmetic(call, Some(i64::checked_mul), |a, b| a * b),
        "Size.divide" => |call| arithmetic(call, None, |a, b| a / b),
        "Size.floor_divide" => |call| arithmetic(call, Some(floor_divide), |a, b| (a / b).floor()),
        "Size.remainder" => |call| arithmetic(call, Some(remainder), |a, b| a - b * (a / b).floor()),
        "Size.pow" => |call| {
            let power: Exact = |a, b| a.checked_pow(b.try_into().ok()?);
            arithmetic(call, (call.get::<f64>("other")? >= 0.0).then_some(power), f64::powf)
        },
        "expect" => |call| match [call.get::<f64>("size")?, call.get("expected")?] {
            [size, expected] if size == expected => Ok(Value::None),
            [size, expected] => {
                let cause = format!("a size is {size}, but the function was exported for {expected}");
                Err(dyngrad::Error::new(ErrorKind::Shape, cause))
            }
        },
        "item" => |call| {
            let (items, count) = (call.get::<Rc<[Value<'_>]>>("list")?, call.get::<usize>("count")?);
            let item = items.get(call.get::<usize>("index")?).filter(|_| items.len() == count);
            let cause =
                || format!("there are {} parts, but the function was exported for {count}", items.len());
            item.cloned().ok_or_else(|| dyngrad::Error::new(ErrorKind::Shape, cause()))
        },
        _ => return None,
    })
}

type Exact = fn(i64, i64) -> Option<i64>;

fn arithmetic<'g>(call: &Call<'_, 'g>, exact: Option<Exact>, real: fn(f64, f64) -> f64) -> Result<Value<'g>> {
    let (x, other) = (call.value("x")?, call.value("other")?);
    let result = match (&x, &other, exact) {
        (&Value::Integer(a), &Value::Integer(b), Some(exact)) => exact(a, b).map(Value::Integer),
        _ => Some(real(x.get()?, other.get()?)).filter(|it| it.is_finite()).map(Value::Real),
    };
    let cause = || format!("there is no result for {} and {}", x.describe(), other.describe());
    result.ok_or_else(|| call.blame(&cause(), ErrorKind::Shape))
}

fn floor_divide(a: i64, b: i64) -> Option<i64> {
    Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)))
}

fn remainder(a: i64, b: i64) -> Option<i64> {
    a.checked_sub(floor_divide(a, b)?.checked_mul(b)?)
}

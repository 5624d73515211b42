//! What a program computes with, and how each setting of the library is read from that.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use dyngrad::host::graphs::HostedFold;
use dyngrad::topology::{Derived, Neighbors};
use dyngrad::{Dtype, Expr, Messages, Padding, Parameter, Reduce, Result, Topology, fail, nn};

pub(crate) type Layer = Box<dyn Any + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Value<'g> {
    None,
    Flag(bool),
    Integer(i64),
    Real(f64),
    Text(&'g str),
    List(Rc<[Value<'g>]>),
    Slice(Rc<[Value<'g>; 3]>),
    Ellipsis,
    Weight(&'g Parameter),
    Floats(&'g Parameter),
    /// With their shape.
    Integers(&'g [i32], &'g [usize]),
    Layer(&'g Layer),
    Expr(Expr<'g>),
    Topology(Topology),
    Derived(Rc<Derived>),
    Neighbors(Rc<Neighbors>),
    Relations(Rc<nn::Relations>),
    Messages(Rc<PendingMessages<'g>>),
    State(Rc<nn::State<'g>>),
    /// With its number.
    Level(Rc<RefCell<RunningFold>>, usize),
}

pub(crate) type Placement = for<'g, 't> fn(Expr<'g>, &'t Topology) -> Messages<'g, 't>;
pub(crate) type Combine = for<'g, 't> fn(Messages<'g, 't>, Messages<'g, 't>) -> Messages<'g, 't>;

/// [`Messages`] that own their topology.
pub(crate) struct PendingMessages<'g> {
    pub topology: Topology,
    pub first: (Expr<'g>, Placement),
    pub second: Option<(Combine, (Expr<'g>, Placement))>,
}

pub(crate) struct RunningFold {
    pub fold: HostedFold,
    /// Whether a state is one expression rather than a list.
    pub is_single: bool,
}

impl<'g> Value<'g> {
    /// The error of any expression in it that has failed.
    pub(crate) fn check(&self) -> Result<()> {
        let check = |expr: &Expr<'_>| expr.graph().check(*expr).map(drop);
        match self {
            Self::Expr(expr) => check(expr),
            Self::List(items) => items.iter().try_for_each(Self::check),
            Self::State(state) => state.hidden().iter().try_for_each(check),
            _ => Ok(()),
        }
    }

    pub(crate) fn get<T: FromValue<'g>>(&self) -> Result<T> {
        match T::from_value(self) {
            Some(value) => Ok(value),
            None => fail!(Usage, "expected {}, but found {}", T::EXPECTED, self.describe()),
        }
    }

    pub(crate) fn describe(&self) -> String {
        match self {
            Self::None => "nothing".into(),
            Self::Flag(flag) => flag.to_string(),
            Self::Integer(integer) => integer.to_string(),
            Self::Real(real) => real.to_string(),
            Self::Text(text) => format!("{text:?}"),
            Self::List(_) => "a list".into(),
            Self::Weight(_) | Self::Floats(_) | Self::Integers(..) | Self::Expr(_) => "an array".into(),
            _ => "something else".into(),
        }
    }
}

macro_rules! into_values {
    ($($type:ty => $convert:expr;)*) => {$(
        impl<'g> From<$type> for Value<'g> {
            fn from(own: $type) -> Self {
                $convert(own)
            }
        }
    )*};
}

into_values! {
    Expr<'g> => Self::Expr;
    (Expr<'g>, Expr<'g>) => |(first, second)| Self::from(vec![first, second]);
    Vec<Expr<'g>> => |all: Vec<_>| Self::List(all.into_iter().map(Self::Expr).collect());
    usize => |count| Self::Integer(count as i64);
    Topology => Self::Topology;
    Derived => |own| Self::Derived(Rc::new(own));
    Neighbors => |own| Self::Neighbors(Rc::new(own));
    nn::Relations => |own| Self::Relations(Rc::new(own));
    nn::State<'g> => |own| Self::State(Rc::new(own));
    PendingMessages<'g> => |own| Self::Messages(Rc::new(own));
}

pub(crate) trait FromValue<'g>: Sized {
    const EXPECTED: &'static str;

    fn from_value(value: &Value<'g>) -> Option<Self>;
}

macro_rules! from_values {
    ($($type:ty, $expected:literal { $($pattern:pat => $result:expr),+ $(,)? })*) => {$(
        impl<'g> FromValue<'g> for $type {
            const EXPECTED: &'static str = $expected;

            fn from_value(value: &Value<'g>) -> Option<Self> {
                match value {
                    $($pattern => $result,)+
                    _ => None,
                }
            }
        }
    )*};
}

from_values! {
    bool, "true or false" { &Value::Flag(flag) => Some(flag) }
    i64, "an integer" {
        &Value::Integer(integer) => Some(integer),
        &Value::Flag(flag) => Some(flag.into()),
    }
    f64, "a number" {
        &Value::Real(real) => Some(real),
        &Value::Integer(integer) => Some(integer as f64),
        &Value::Flag(flag) => Some(flag.into()),
    }
    &'g str, "a text" { &Value::Text(text) => Some(text) }
    Dtype, "float32 or int32" {
        Value::Text("float32") => Some(Dtype::Float32),
        Value::Text("int32") => Some(Dtype::Int32),
    }
    Padding, "valid or same" {
        Value::Text("valid") => Some(Padding::Valid),
        Value::Text("same") => Some(Padding::Same),
    }
    Reduce, "a reduction" {
        Value::Text("sum") => Some(Reduce::Sum),
        Value::Text("mean") => Some(Reduce::Mean),
        Value::Text("max") => Some(Reduce::Max),
        Value::Text("min") => Some(Reduce::Min),
        Value::Text("product") => Some(Reduce::Product),
    }
    &'g Parameter, "a parameter" { &Value::Weight(own) => Some(own) }
    &'g Layer, "a layer" { &Value::Layer(own) => Some(own) }
    Rc<[Value<'g>]>, "a list" { Value::List(items) => Some(Rc::clone(items)) }
    Topology, "a topology" {
        Value::Topology(own) => Some(own.clone()),
        Value::Derived(own) => Some(own.topology().clone()),
        Value::Neighbors(own) => Some(own.topology().clone()),
    }
    Rc<Derived>, "a derived topology" { Value::Derived(own) => Some(Rc::clone(own)) }
    Rc<Neighbors>, "a graph of neighbours" { Value::Neighbors(own) => Some(Rc::clone(own)) }
    Rc<nn::Relations>, "relations" { Value::Relations(own) => Some(Rc::clone(own)) }
    Rc<PendingMessages<'g>>, "messages" { Value::Messages(own) => Some(Rc::clone(own)) }
    Rc<nn::State<'g>>, "a state" { Value::State(own) => Some(Rc::clone(own)) }
    (Rc<RefCell<RunningFold>>, usize), "a level" { Value::Level(run, number) => Some((Rc::clone(run), *number)) }
}

macro_rules! narrowed {
    ($($type:ty, $expected:literal;)*) => {$(
        impl FromValue<'_> for $type {
            const EXPECTED: &'static str = $expected;

            fn from_value(value: &Value<'_>) -> Option<Self> {
                i64::from_value(value)?.try_into().ok()
            }
        }
    )*};
}

narrowed! {
    usize, "a count";
    isize, "an integer";
    i32, "an integer of 32 bits";
}

impl FromValue<'_> for f32 {
    const EXPECTED: &'static str = "a number";

    fn from_value(value: &Value<'_>) -> Option<Self> {
        f64::from_value(value).map(|real| real as f32)
    }
}

impl<'g, T: FromValue<'g>> FromValue<'g> for Option<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    fn from_value(value: &Value<'g>) -> Option<Self> {
        if matches!(value, Value::None) { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// One item stands for a list of it.
impl<'g, T: FromValue<'g>> FromValue<'g> for Vec<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    fn from_value(value: &Value<'g>) -> Option<Self> {
        match value {
            Value::List(items) => items.iter().map(T::from_value).collect(),
            Value::Integers(all, _) => {
                all.iter().map(|&it| T::from_value(&Value::Integer(it.into()))).collect()
            }
            _ => T::from_value(value).map(|only| vec![only]),
        }
    }
}

impl FromValue<'_> for [usize; 2] {
    const EXPECTED: &'static str = "one count or two";

    fn from_value(value: &Value<'_>) -> Option<Self> {
        match Vec::from_value(value)?[..] {
            [both] => Some([both; 2]),
            [height, width] => Some([height, width]),
            _ => None,
        }
    }
}

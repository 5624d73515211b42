//! `x[key]`. Keys with masks or with several arrays go to `dyngrad._indexing`.

use dyngrad::{ErrorKind, Result, host};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::slice::PySliceIndices;
use pyo3::types::{PyInt, PyIterator, PyList, PySlice, PyTuple};
use smallvec::SmallVec;

use super::shapes::taken;
use crate::errors::OrRaise;
use crate::expr::{Expr, Referent};
use crate::indices::{Indices, index};
use crate::operands::{Context, Destination, refuse};
use dyngrad::host::graphs::length;
use dyngrad::host::numpy::{self, position};

enum Item<'py> {
    NewAxis,
    Rest,
    Slice(Bound<'py, PySlice>),
    Index(i64),
    Indices(Box<Indices>),
}

type Items<'py> = SmallVec<[Item<'py>; 2]>;

/// What is done to one axis, or before it.
enum Action<'a> {
    Insert,
    Keep,
    Slice(PySliceIndices),
    Select(i64),
    Take(&'a Indices),
}

/// Fills `items` in place, since moving them would take as long. False for a key that needs NumPy's rules in full.
fn parse<'py>(key: &Bound<'py, PyAny>, items: &mut Items<'py>) -> PyResult<bool> {
    let py = key.py();
    let (mut arrays, mut numbers, mut rests) = (0, 0, 0);
    let mut add = |part: Borrowed<'_, 'py, PyAny>| {
        let item = match part.cast::<PySlice>() {
            Ok(slice) => Item::Slice(slice.to_owned()),
            Err(_) if part.is_exact_instance_of::<PyInt>() => Item::Index(index(&part)?),
            Err(_) if part.is_none() => Item::NewAxis,
            Err(_) if part.is(py.Ellipsis()) => Item::Rest,
            Err(_) if is_array_of_floats(&part)? => return Ok(false),
            Err(_) => match part.extract::<Indices>() {
                Ok(indices) => indices.single().map_or_else(|| Item::Indices(indices.into()), Item::Index),
                Err(error) if error.is_instance_of::<PyTypeError>(py) => return Ok(false),
                Err(error) => return Err(error),
            },
        };
        match &item {
            Item::Indices(indices) if indices.ndim() > 0 => arrays += 1,
            Item::Indices(_) | Item::Index(_) => numbers += 1,
            Item::Rest => rests += 1,
            _ => {}
        }
        items.push(item);
        Ok(true)
    };
    let is_known = match key.cast::<PyTuple>() {
        Ok(parts) => parts.iter_borrowed().try_fold(true, |all, part| PyResult::Ok(all && add(part)?))?,
        Err(_) => add(key.as_borrowed())?,
    };
    Ok(is_known && (arrays == 0 || arrays + numbers == 1) && rests < 2)
}

fn is_array_of_floats(part: &Bound<'_, PyAny>) -> PyResult<bool> {
    let Ok(expr) = part.cast::<Expr>() else { return Ok(false) };
    Ok(!expr.get().is_integer(part.py())? && !expr.get().symbolic_shape(part.py())?.is_empty())
}

fn is_whole(slice: &Bound<'_, PySlice>) -> PyResult<bool> {
    let py = slice.py();
    [intern!(py, "start"), intern!(py, "stop"), intern!(py, "step")]
        .into_iter()
        .try_fold(true, |all, name| Ok(all && slice.getattr(name)?.is_none()))
}

/// Fills `actions`. False if there are more indices than axes.
fn plan<'a>(
    shape: &[usize],
    items: &'a [Item<'_>],
    actions: &mut SmallVec<[Action<'a>; 4]>,
) -> PyResult<bool> {
    let named = items
        .iter()
        .filter(|item| matches!(item, Item::Slice(_) | Item::Index(_) | Item::Indices(_)))
        .count();
    let Some(unnamed) = shape.len().checked_sub(named) else { return Ok(false) };
    let mut axis = 0;
    for item in items {
        let (action, axes) = match item {
            Item::NewAxis => (Action::Insert, 0),
            Item::Rest => {
                actions.extend((0..unnamed).map(|_| Action::Keep));
                axis += unnamed;
                continue;
            }
            Item::Slice(slice) => match slice.indices(shape[axis] as isize)? {
                all if all.slicelength == shape[axis] && is_whole(slice)? => (Action::Keep, 1),
                some => (Action::Slice(some), 1),
            },
            &Item::Index(index) => (Action::Select(index), 1),
            Item::Indices(indices) => (Action::Take(indices), 1),
        };
        actions.push(action);
        axis += axes;
    }
    Ok(true)
}

fn apply<'g>(cx: Context<'g>, source: &Expr, actions: &[Action<'_>]) -> Result<dyngrad::Expr<'g>> {
    let (mut x, mut axis, actions) = match (&source.0, actions) {
        // A lookup touches only these entries, and so does the update.
        (Referent::Parameter(table), [Action::Take(indices), rest @ ..]) => {
            (cx.graph.lookup(table, indices.along(table.shape()[0])?), indices.ndim() as isize, rest)
        }
        (Referent::Parameter(table), &[Action::Select(index), ref rest @ ..]) => {
            (cx.graph.lookup(table, position(index, table.shape()[0])?), 0, rest)
        }
        _ => (cx.held(source)?, 0, actions),
    };
    let whole = x;
    for action in actions {
        let made;
        (x, made) = match action {
            Action::Insert => (x.expand_dims(axis), 1),
            Action::Keep => (x, 1),
            // A cell that has cut its rows depends on their number.
            &Action::Slice(PySliceIndices { start, step, slicelength, .. }) => {
                (length(x, axis).map(|_| numpy::slice(x, axis, start, step, slicelength))?, 1)
            }
            &Action::Select(index @ 0..) => (x.select(axis, index as usize), 0),
            &Action::Select(index) => (x.select(axis, position(index, length(x, axis)?)?), 0),
            Action::Take(indices) => (taken(x, axis, indices)?, indices.ndim() as isize),
        };
        axis += made;
    }
    // A slice has a gradient of its own, even if it happens to cover everything.
    Ok(if actions.is_empty() { x } else { dyngrad::host::graphs::apart_from(x, whole) })
}

#[pymethods]
impl Expr {
    fn __getitem__<'py>(slf: &Bound<'py, Self>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, x) = (slf.py(), slf.get());
        let mut items = Items::new();
        if !parse(key, &mut items)? {
            return py.import("dyngrad._indexing")?.call_method1("select", (slf, key));
        }
        let mut actions = SmallVec::new();
        let fits = plan(&x.symbolic_shape(py)?, &items, &mut actions)?;
        let result = Destination::or_current(py, x.graph())?.record("index", &|cx| match fits {
            true => apply(cx, x, &actions),
            false => {
                refuse(ErrorKind::Index, format!("there are too many indices for {:?}", cx.held(x)?.shape()?))
            }
        })?;
        Ok(Bound::new(py, result)?.into_any())
    }

    fn __iter__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyIterator>> {
        let (py, count) = (slf.py(), slf.get().__len__(slf.py())?);
        host::checks::check_fits(count, host::checks::NODE_BYTES).or_raise()?;
        let rows = Destination::of(py, [&slf.into()])?.record_all("index", &|cx| {
            let x = cx.held(slf.get())?;
            Ok((0..count).map(|row| x.select(0, row)).collect())
        })?;
        PyList::new(py, rows)?.try_iter()
    }
}

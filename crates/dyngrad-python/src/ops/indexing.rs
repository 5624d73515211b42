//! `x[key]`. Keys with masks or with several arrays go to `dyngrad._indexing`.

use dyngrad::{ErrorKind, Result, host};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::slice::PySliceIndices;
use pyo3::types::{PyIterator, PyList, PySlice, PyTuple};
use smallvec::{SmallVec, smallvec};

use super::shapes::{length, taken};
use crate::errors::OrRaise;
use crate::expr::{Expr, Referent};
use crate::indices::{Indices, position};
use crate::operands::{Context, Destination, refuse};

enum Item<'py> {
    NewAxis,
    Rest,
    Slice(Bound<'py, PySlice>),
    Indices(Indices),
}

/// What is done to one axis, or before it.
enum Action<'a> {
    Insert,
    Keep,
    Slice(PySliceIndices),
    Take(&'a Indices),
}

/// `None` for a key that needs NumPy's rules in full.
fn parse<'py>(key: &Bound<'py, PyAny>) -> PyResult<Option<SmallVec<[Item<'py>; 2]>>> {
    let py = key.py();
    let parts: SmallVec<[_; 2]> =
        key.cast::<PyTuple>().map_or_else(|_| smallvec![key.clone()], |all| all.iter().collect());
    let mut items = SmallVec::<[_; 2]>::new();
    for part in parts {
        items.push(match part.cast::<PySlice>() {
            Ok(slice) => Item::Slice(slice.clone()),
            Err(_) if part.is_none() => Item::NewAxis,
            Err(_) if part.is(py.Ellipsis()) => Item::Rest,
            Err(_) if is_array_of_floats(&part)? => return Ok(None),
            Err(_) => match part.extract() {
                Ok(indices) => Item::Indices(indices),
                Err::<_, PyErr>(error) if error.is_instance_of::<PyTypeError>(py) => return Ok(None),
                Err(error) => return Err(error),
            },
        });
    }
    let ranks = items
        .iter()
        .filter_map(|item| if let Item::Indices(indices) = item { Some(indices.ndim()) } else { None });
    let is_simple = ranks.clone().count() == 1 || ranks.into_iter().all(|rank| rank == 0);
    Ok((is_simple && items.iter().filter(|item| matches!(item, Item::Rest)).count() < 2).then_some(items))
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

/// `None` if there are more indices than axes.
fn plan<'a>(py: Python<'_>, x: &Expr, items: &'a [Item<'_>]) -> PyResult<Option<SmallVec<[Action<'a>; 4]>>> {
    let shape = x.symbolic_shape(py)?;
    let named = items.iter().filter(|item| matches!(item, Item::Slice(_) | Item::Indices(_))).count();
    let Some(unnamed) = shape.len().checked_sub(named) else { return Ok(None) };
    let (mut actions, mut axis) = (SmallVec::new(), 0);
    for item in items {
        let (action, axes) = match item {
            Item::NewAxis => (Action::Insert, 0),
            Item::Rest => {
                actions.extend((0..unnamed).map(|_| Action::Keep));
                axis += unnamed;
                continue;
            }
            Item::Slice(slice) if is_whole(slice)? => (Action::Keep, 1),
            // A cell's trace does not know its number of rows.
            Item::Slice(slice) if axis + 1 < shape.len() => {
                (Action::Slice(slice.indices(x.exact_shape(py)?[axis] as isize)?), 1)
            }
            Item::Slice(slice) => (Action::Slice(slice.indices(shape[axis] as isize)?), 1),
            Item::Indices(indices) => (Action::Take(indices), 1),
        };
        actions.push(action);
        axis += axes;
    }
    Ok(Some(actions))
}

fn sliced<'g>(x: dyngrad::Expr<'g>, axis: isize, slice: &PySliceIndices) -> dyngrad::Expr<'g> {
    let Some(gaps) = slice.slicelength.checked_sub(1) else { return x.slice(axis, 0..0) };
    let (first, stride) = (slice.start as usize, if gaps == 0 { 1 } else { slice.step.unsigned_abs() });
    let span = if slice.step > 0 {
        x.slice(axis, first..=first + gaps * stride)
    } else {
        x.slice(axis, first - gaps * stride..=first).flip(axis)
    };
    if stride == 1 { span } else { span.step_by(axis, stride) }
}

fn apply<'g>(cx: Context<'g>, source: &Expr, actions: &[Action<'_>]) -> Result<dyngrad::Expr<'g>> {
    let (mut x, mut axis, actions) = match (&source.0, actions) {
        // A lookup touches only these entries, and so does the update.
        (Referent::Parameter(table), [Action::Take(indices), rest @ ..]) => {
            (cx.graph.lookup(table, indices.along(table.shape()[0])?), indices.ndim() as isize, rest)
        }
        _ => (cx.held(source)?, 0, actions),
    };
    for action in actions {
        let made;
        (x, made) = match action {
            Action::Insert => (x.expand_dims(axis), 1),
            Action::Keep => (x, 1),
            Action::Slice(slice) => (sliced(x, axis, slice), 1),
            Action::Take(indices) => match indices.single() {
                Some(index @ 0..) => (x.select(axis, position(index, 0)?), 0),
                Some(index) => (x.select(axis, position(index, length(x, axis)?)?), 0),
                None => (taken(x, axis, indices)?, indices.ndim() as isize),
            },
        };
        axis += made;
    }
    Ok(x)
}

#[pymethods]
impl Expr {
    fn __getitem__<'py>(slf: &Bound<'py, Self>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, x) = (slf.py(), slf.get());
        let Some(items) = parse(key)? else {
            return py.import("dyngrad._indexing")?.call_method1("select", (slf, key));
        };
        let actions = plan(py, x, &items)?;
        let result = Destination::of(py, [&slf.into()])?.record("index", &|cx| match &actions {
            Some(actions) => apply(cx, x, actions),
            None => {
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

//! Node types and relations as Python names them, and dicts with an entry for each.

use dyngrad::topology::{Relation, Schema};
use pyo3::exceptions::PyTypeError;
use pyo3::inspect::PyStaticExpr;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};

use crate::errors::OrRaise;
use crate::hints::hint;

/// A relation's source type, name and target type.
pub(crate) struct Names([String; 3]);

impl Names {
    pub(super) fn borrowed(&self) -> (&str, &str, &str) {
        (&self.0[0], &self.0[1], &self.0[2])
    }
}

impl FromPyObject<'_, '_> for Names {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("tuple[str, str, str]");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match object.extract::<Vec<String>>().map(<[String; 3]>::try_from) {
            Ok(Ok(names)) => Ok(Self(names)),
            _ => Err(PyTypeError::new_err(format!(
                "the relation is {}; expected three strings: (source type, name, target type)",
                object.repr()?
            ))),
        }
    }
}

pub(crate) enum RelationKey {
    Name(String),
    Names([String; 3]),
}

impl FromPyObject<'_, '_> for RelationKey {
    type Error = PyErr;

    const INPUT_TYPE: PyStaticExpr = hint!("RelationKey");

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        object.extract().map(Self::Name).or_else(|_| object.extract().map(|Names(names)| Self::Names(names)))
    }
}

impl RelationKey {
    pub(crate) fn number(&self, operation: &str, schema: &Schema) -> PyResult<usize> {
        match self {
            Self::Name(name) => schema.find_relation(operation, name.as_str()),
            Self::Names([source, name, target]) => {
                schema.find_relation(operation, (&**source, &**name, &**target))
            }
        }
        .or_raise()
    }
}

/// The items of a mapping, in order. An error in a value says whose it is.
pub(super) fn entries<'py, Key, Value>(mapping: &Bound<'py, PyAny>) -> PyResult<Vec<(Key, Value)>>
where
    Key: FromPyObjectOwned<'py>,
    Value: FromPyObjectOwned<'py>,
{
    let Ok(mapping) = mapping.cast::<PyMapping>() else {
        let found = mapping.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "expected a dict by node type or relation, but found {found}"
        )));
    };
    let entry = |item: Bound<'py, PyAny>| {
        let (py, key, value) = (item.py(), item.get_item(0)?, item.get_item(1)?);
        let value = value.extract().map_err(|error| {
            let error: PyErr = Into::into(error);
            PyErr::from_type(error.get_type(py), format!("{key:?}: {}", error.value(py)))
        });
        Ok((key.extract().map_err(Into::<PyErr>::into)?, value?))
    };
    mapping.items()?.iter().map(entry).collect()
}

/// [`entries`], with the number of each relation.
pub(crate) fn relation_entries<'py, Value: FromPyObjectOwned<'py>>(
    operation: &str,
    schema: &Schema,
    mapping: &Bound<'py, PyAny>,
) -> PyResult<Vec<(usize, Value)>> {
    let numbered = |(key, value): (RelationKey, Value)| Ok((key.number(operation, schema)?, value));
    entries(mapping)?.into_iter().map(numbered).collect()
}

fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import(intern!(py, "dyngrad._relations"))?.getattr(name)
}

pub(super) fn relation_tuples<'py>(
    py: Python<'py>,
    relations: &[Relation],
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let tuple = class(py, "Relation")?;
    relations.iter().map(|relation| tuple.call1(relation.names())).collect()
}

pub(crate) fn by_type<'py>(
    py: Python<'py>,
    schema: &Schema,
    values: impl IntoIterator<Item = impl IntoPyObject<'py>>,
) -> PyResult<Bound<'py, PyDict>> {
    let dict = class(py, "ByType")?.call0()?.cast_into::<PyDict>()?;
    schema.node_types().iter().zip(values).try_for_each(|(name, value)| dict.set_item(name, value))?;
    Ok(dict)
}

pub(super) fn by_relation<'py>(
    py: Python<'py>,
    schema: &Schema,
    values: impl IntoIterator<Item = impl IntoPyObject<'py>>,
) -> PyResult<Bound<'py, PyAny>> {
    let dict = class(py, "ByRelation")?.call0()?;
    let keys = relation_tuples(py, schema.relations())?;
    keys.into_iter().zip(values).try_for_each(|(key, value)| dict.set_item(key, value))?;
    Ok(dict)
}

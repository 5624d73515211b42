//! What the stubs call the extension's types. PyO3 knows those of Python, but none of NumPy's or of ours.

use std::convert::Infallible;

use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;

/// A type as Python writes it. It may use the names that `tools/overrides.pyi` imports.
macro_rules! hint {
    ($text:literal) => {
        pyo3::inspect::PyStaticExpr::Name { id: $text }
    };
}
pub(crate) use hint;

macro_rules! results {
    ($($(#[$doc:meta])* $name:ident = $text:literal;)+) => {$(
        $(#[$doc])*
        pub(crate) struct $name<'py>(pub(crate) Bound<'py, PyAny>);

        impl<'py, T> From<Bound<'py, T>> for $name<'py> {
            fn from(object: Bound<'py, T>) -> Self {
                Self(object.into_any())
            }
        }

        impl<'py> IntoPyObject<'py> for $name<'py> {
            type Target = PyAny;
            type Output = Bound<'py, PyAny>;
            type Error = Infallible;

            const OUTPUT_TYPE: PyStaticExpr = hint!($text);

            fn into_pyobject(self, _: Python<'py>) -> Result<Self::Output, Infallible> {
                Ok(self.0)
            }
        }
    )+};
}

// Other results are annotated in their function's `signature`, which a getter cannot have.
results! {
    /// Ids as they go to Python. They are 64-bit, so that they index and mix with other arrays safely.
    IdArray = "IdArray";
    FloatArray = "FloatArray";
    ShapeTuple = "tuple[int, ...]";
    AdjacencyTuple = "Adjacency";
    KindName = "Literal['ordinary', 'block', 'bipartite']";
    RelationList = "list[Relation]";
    CountsByType = "dict[str, int]";
    CountsByRelation = "dict[RelationKey, int]";
    IdsByType = "dict[str, IdArray]";
    IdsByRelation = "dict[RelationKey, IdArray]";
    SplitDict = "dict[Literal['train', 'dev', 'test'], IdArray]";
}

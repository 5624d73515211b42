//! The parent's id of each edge. A sample finds them only when asked, since that takes a fifth of its time and few need them.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::Adjacency;

#[derive(Clone)]
pub(crate) enum ParentEdges {
    Known(Vec<u32>),
    /// The `ids` are the `edges` at these `places`.
    Placed {
        edges: Arc<Vec<u32>>,
        places: Vec<u32>,
        ids: OnceLock<Vec<u32>>,
    },
}

impl ParentEdges {
    pub(crate) fn at(adjacency: &Adjacency, places: Vec<u32>) -> Self {
        Self::Placed { edges: Arc::clone(&adjacency.edges), places, ids: OnceLock::new() }
    }
}

impl From<Vec<u32>> for ParentEdges {
    fn from(ids: Vec<u32>) -> Self {
        Self::Known(ids)
    }
}

impl Deref for ParentEdges {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        match self {
            Self::Known(ids) => ids,
            Self::Placed { edges, places, ids } => {
                ids.get_or_init(|| places.iter().map(|&place| edges[place as usize]).collect())
            }
        }
    }
}

impl PartialEq for ParentEdges {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for ParentEdges {}

impl fmt::Debug for ParentEdges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

//! Sparse matrices. Their entries are the edges of a graph from columns to rows, so a product is message passing.

use std::sync::Arc;

use dyngrad_topology::{Id, Topology};

use super::Reduce;
use crate::base::error::{Result, fail};
use crate::base::shape::MAX_ELEMENTS;
use crate::graph::{Expr, Graph, Operand};

/// A matrix that stores only some entries, such as bags of words. Clones are cheap.
///
/// ```
/// use dyngrad::{Device, Graph, SparseMatrix};
///
/// let words = SparseMatrix::new(2, 3, [(0, 2, 1.0), (1, 0, 0.5)])?;
/// let graph = Graph::inference(&Device::cpu()?);
/// let weight = graph.input(&[10.0, 20.0, 30.0], &[3, 1]);
/// assert_eq!(graph.sparse(&words).matmul(weight).to_vec()?, [30.0, 5.0]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    pattern: Pattern,
    values: Arc<[f32]>,
}

#[derive(Clone, Debug, PartialEq)]
struct Pattern {
    edges: Topology,
    columns: usize,
    /// If most columns are empty: the others, which alone are sources. A product then reads only those rows of a weight.
    used: Option<Arc<[u32]>>,
}

impl Pattern {
    fn new([rows, columns]: [usize; 2], mut sources: Vec<u32>, targets: &[u32]) -> Result<Self> {
        let used = (columns / 2 > sources.len()).then(|| {
            let mut used = sources.clone();
            used.sort_unstable();
            used.dedup();
            sources
                .iter_mut()
                .for_each(|source| *source = used.partition_point(|column| column < source) as u32);
            Arc::<[u32]>::from(used)
        });
        let edges =
            Topology::bipartite(used.as_ref().map_or(columns, |used| used.len()), rows, &sources, targets)?;
        Ok(Self { edges, columns, used })
    }

    fn shape(&self) -> [usize; 2] {
        [self.edges.target_count(), self.columns]
    }

    fn column(&self, source: u32) -> usize {
        self.used.as_ref().map_or(source, |used| used[source as usize]) as usize
    }
}

fn position(operation: &str, noun: &str, id: impl Id, count: usize) -> Result<u32> {
    match id.try_into() {
        Ok(index) if index < count => Ok(index as u32),
        _ => fail!(Index, "{operation}: {noun} {id} is out of range; the {noun} count is {count}"),
    }
}

impl SparseMatrix {
    /// A matrix from entries of a row, a column and a value, in any order. Entries in one place add up.
    pub fn new<I: Id>(
        rows: usize,
        columns: usize,
        entries: impl IntoIterator<Item = (I, I, f32)>,
    ) -> Result<Self> {
        const OPERATION: &str = "SparseMatrix::new";
        if rows.max(columns) > MAX_ELEMENTS {
            fail!(
                Shape,
                "{OPERATION}: [{rows}, {columns}] has an axis longer than the limit of {MAX_ELEMENTS}"
            );
        }
        let (mut sources, mut targets, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (row, column, value) in entries {
            targets.push(position(OPERATION, "row", row, rows)?);
            sources.push(position(OPERATION, "column", column, columns)?);
            values.push(value);
        }
        Ok(Self { pattern: Pattern::new([rows, columns], sources, &targets)?, values: values.into() })
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape()
    }

    /// The row, column and value of each entry, in the order they were given.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (usize, usize, f32)> {
        let places = self.pattern.edges.targets().iter().zip(self.pattern.edges.sources());
        places
            .zip(&*self.values)
            .map(|((&row, &source), &value)| (row as usize, self.pattern.column(source), value))
    }

    /// The listed rows, which may repeat. The cost follows their entries.
    pub fn select_rows(&self, rows: &[impl Id]) -> Result<Self> {
        let ([count, columns], by_row) = (self.shape(), self.pattern.edges.incoming());
        let rows: Vec<u32> =
            rows.iter().map(|&row| position("select_rows", "row", row, count)).collect::<Result<_>>()?;
        let entries = rows.iter().enumerate().flat_map(|(new, &old)| {
            let stored = by_row.offsets()[old as usize] as usize..by_row.offsets()[old as usize + 1] as usize;
            stored.map(move |at| {
                (new, self.pattern.column(by_row.neighbors()[at]), self.values[by_row.edges()[at] as usize])
            })
        });
        Self::new(rows.len(), columns, entries)
    }
}

/// A [`SparseMatrix`] in a graph, from [`Graph::sparse`]. Graph layers take one as their input.
#[derive(Clone, Debug)]
#[must_use]
pub struct SparseExpr<'g> {
    pattern: Pattern,
    /// `[entries, 1]`
    pub(crate) values: Expr<'g>,
}

impl<'g> SparseExpr<'g> {
    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.pattern.shape()
    }

    /// [`Expr::dropout`] on the stored entries.
    #[track_caller]
    pub fn dropout(&self, rate: f32) -> Self {
        Self { pattern: self.pattern.clone(), values: self.values.dropout(rate) }
    }

    /// `[rows, k]` times `[k, n]` gives `[rows, n]`, and times `[k]` gives `[rows]`. The cost follows the entries.
    #[track_caller]
    pub fn matmul(&self, right: impl Operand) -> Expr<'g> {
        let (graph, pattern) = (self.graph(), &self.pattern.edges);
        graph.compose("matmul", || {
            let (right, left) = (graph.operand(right), self.shape());
            let factors = match right.symbolic_shape()?[..] {
                [depth, _] if depth == left[1] => self.values,
                [depth] if depth == left[1] => self.values.squeeze(1),
                ref shape => fail!(
                    Shape,
                    "the right operand is {shape:?} but the sparse matrix is {left:?}; expected {} rows",
                    left[1]
                ),
            };
            let right = self.pattern.used.as_deref().map_or(right, |used| right.take(0, used));
            Ok((right.at_sources(pattern) * factors.at_edges(pattern)).reduce(Reduce::Sum))
        })
    }

    /// The graph that the matrix belongs to.
    pub fn graph(&self) -> &'g Graph {
        self.values.graph()
    }
}

impl Graph {
    /// A sparse matrix as an input. Only its stored values are copied.
    ///
    /// Python: `dg.SparseMatrix`.
    #[track_caller]
    pub fn sparse(&self, matrix: &SparseMatrix) -> SparseExpr<'_> {
        matrix.holding(self.input(&matrix.values, &[matrix.values.len(), 1]))
    }
}

impl SparseMatrix {
    /// The matrix with a column of other `values` for its entries.
    pub(crate) fn holding<'g>(&self, values: Expr<'g>) -> SparseExpr<'g> {
        SparseExpr { pattern: self.pattern.clone(), values }
    }
}

//! Diagonals and triangles of matrices.

use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, resolve_axis};
use crate::graph::Expr;

impl Expr<'_> {
    /// The elements at `i` along `axis1` and `i + offset` along `axis2`. Those two axes go, and `i` runs along a
    /// new last one. Matrices of any sizes batch together.
    ///
    /// Python: `diagonal(x, offset=0, axis1=0, axis2=1)`.
    #[track_caller]
    pub fn diagonal(self, offset: isize, axis1: isize, axis2: isize) -> Self {
        self.graph().record("diagonal", |recorder| {
            let node = recorder.node(self)?;
            recorder.look_at_shape(node)?;
            let tape = recorder.tape();
            let old = Shape::from_slice(tape.shape(node));
            let axes = [resolve_axis(axis1, old.len(), &old)?, resolve_axis(axis2, old.len(), &old)?];
            if axes[0] == axes[1] {
                fail!(Index, "axes {axis1} and {axis2} of {old:?} are the same; expected two different ones");
            }
            let stride = |axis: usize| old[axis + 1..].iter().product::<usize>();
            let (shifted, other) = if offset < 0 { (axes[0], axes[1]) } else { (axes[1], axes[0]) };
            let count = old[shifted].saturating_sub(offset.unsigned_abs()).min(old[other]);
            let first = if count == 0 { 0 } else { offset.unsigned_abs() * stride(shifted) };
            let rest =
                (0..old.len()).filter(|axis| !axes.contains(axis)).map(|axis| (old[axis], stride(axis)));
            let step = if count > 1 { stride(shifted) + stride(other) } else { 0 };
            let (shape, strides): (Shape, Shape) = rest.chain([(count, step)]).unzip();

            // Only whole rows can be copied, so each element becomes one.
            let column = tape.reshape(node, &[old.iter().product(), 1])?;
            let size = tape.size(&[&shape[..], &[1]].concat())?;
            let copy = tape.copy_strided(column, size, first, &strides)?;
            tape.reshape(copy, &shape)
        })
    }

    /// The lower triangle of each matrix in `[..., m, n]`: zeros above the diagonal that is `k` columns right of
    /// the main one.
    ///
    /// Python: `tril(x, k=0)`.
    #[track_caller]
    pub fn tril(self, k: isize) -> Self {
        self.graph().compose("tril", || {
            self.places(k.saturating_add(1)).map(|[ends, columns]| self.masked(ends.greater(columns)))
        })
    }

    /// The upper triangle: zeros below that diagonal.
    ///
    /// Python: `triu(x, k=0)`.
    #[track_caller]
    pub fn triu(self, k: isize) -> Self {
        self.graph().compose("triu", || {
            self.places(k.saturating_sub(1)).map(|[gaps, columns]| self.masked(columns.greater(gaps)))
        })
    }

    /// Where diagonal `k` meets each row, as a column, and the number of each column.
    fn places(self, k: isize) -> Result<[Self; 2]> {
        let (height, width) = match self.shape()?[..] {
            [] => fail!(Shape, "the expression is a scalar; expected matrices"),
            // As in NumPy, a vector stands for every row of a square.
            [width] => (width, width),
            [.., height, width] => (height, width),
        };
        let (k, graph) = (k.clamp(-1 - height as isize, width as isize), self.graph());
        let meetings = (0..height as isize).map(|row| (row + k).min(width as isize) as i32);
        let meetings = graph.record("input", |it| it.tape().push_integers(&[height, 1], meetings));
        Ok([meetings, graph.arange(0, width as i32, 1)])
    }
}

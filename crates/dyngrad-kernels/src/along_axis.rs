//! Applies a function to each *line* of an array: each row, or each column of each segment of rows.

use std::ops::Range;

use crate::axis_functions::AxisFunction;
use crate::cpu::Cpu;
use crate::rows::{Rows, RowsMut, Write};

/// Segment number `index` of those that end at `ends`.
pub(crate) fn segment(ends: &[u32], index: usize) -> Range<usize> {
    index.checked_sub(1).map_or(0, |previous| ends[previous] as usize)..ends[index] as usize
}

impl Cpu {
    /// Makes each line of `to` from the same line of both `inputs`.
    ///
    /// Without `ends` a line is a row. With them, which are for the inputs and then for `to`, it is a
    /// column of a segment.
    pub fn along_axis(
        &self,
        function: AxisFunction,
        inputs: [Rows<'_>; 2],
        ends: Option<[&[u32]; 3]>,
        to: RowsMut<'_>,
        write: Write,
    ) {
        assert!(to.distinct);
        let put = |to: &mut f32, value: f32| *to = if write == Write::Add { *to + value } else { value };
        let elements = [inputs[0], to.rows].map(|rows| rows.count() * rows.width());
        self.share(4 * (elements[0] + elements[1]), |part| {
            let (mut lines, mut result) = ([Vec::new(), Vec::new()], Vec::new());
            let Some(ends) = ends else {
                result.resize(to.rows.width(), 0.0);
                for row in part.of(to.rows.count()) {
                    function.apply(inputs[0].row(row), inputs[1].row(row), &mut result);
                    // SAFETY: the rows are distinct, and threads take different ones.
                    unsafe { to.row(row) }.iter_mut().zip(&result).for_each(|(to, &value)| put(to, value));
                }
                return;
            };
            for index in part.of(ends[2].len()) {
                let [first, second, written] = ends.map(|ends| segment(ends, index));
                result.resize(written.len(), 0.0);
                for column in 0..to.rows.width() {
                    let sources = lines.iter_mut().zip(inputs).zip([first.clone(), second.clone()]);
                    for ((line, input), rows) in sources.take(function.arity()) {
                        line.clear();
                        line.extend(rows.map(|row| input.row(row)[column]));
                    }
                    function.apply(&lines[0], &lines[1], &mut result);
                    for (row, &value) in written.clone().zip(&result) {
                        // SAFETY: the rows are distinct, and threads take different segments.
                        put(&mut unsafe { to.row(row) }[column], value);
                    }
                }
            }
        });
    }
}

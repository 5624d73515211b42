//! Right factors rearranged into panels: a few vectors wide, as deep as the inner axis, padded with zeros. One that fits
//! a single vector is only made to lie end to end.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use rten_simd::ops::BitOps;

use crate::buffer::{Buffer, OutOfMemory};
use crate::cpu::{Cpu, even_pieces};
use crate::rows::{Rows, RowsMut, Write};
use crate::simd::{SimdLevel, Vectors, with_isa};
use crate::transpose::transpose_into;

/// How far ahead packing asks for the rows that it will read.
pub(super) const ROWS_AHEAD: usize = 4;
/// Packing reads this much of a row before it goes on to the next.
const COLUMNS_AT_ONCE: usize = 256;

/// A right factor, ready for [`Cpu::products`]. Packing again reuses its memory.
#[derive(Debug, Default)]
pub struct Packed {
    pub(super) data: Buffer,
    pub(super) depth: usize,
    pub(super) width: usize,
    pub(super) level: Option<SimdLevel>,
    /// Products sweep the panels in alternate directions. A recurrence whose weights outgrow the cache
    /// then starts each step with those that are still in it.
    pub(super) backwards: AtomicBool,
}

/// The depth and width of a right factor.
fn extents(matrix: Rows<'_>, transposed: bool) -> (usize, usize) {
    if transposed { (matrix.width(), matrix.count()) } else { (matrix.count(), matrix.width()) }
}

impl Cpu {
    /// The floats that `matrix`, or its transpose, takes when packed.
    pub fn packed_len(&self, matrix: Rows<'_>, transposed: bool) -> usize {
        let (depth, width) = extents(matrix, transposed);
        let [lanes, panel] = with_isa!(self.isa, |isa| widths(isa));
        if width <= lanes { depth * width + lanes } else { depth * width.next_multiple_of(panel) }
    }

    /// Packs `matrix`, or its transpose.
    pub fn pack(&self, matrix: Rows<'_>, transposed: bool, into: &mut Packed) -> Result<(), OutOfMemory> {
        let (depth, width) = extents(matrix, transposed);
        let [lanes, panel] = with_isa!(self.isa, |isa| widths(isa));
        let panels = width.div_ceil(panel);
        let len = self.packed_len(matrix, transposed);
        into.data.make_room(len)?;
        (into.depth, into.width, into.level) = (depth, width, Some(self.level()));
        if width <= lanes {
            let to = RowsMut::new(&mut into.data[..depth * width], depth, width);
            if transposed {
                self.transpose(matrix, to, Write::Set)
            } else {
                self.copy(matrix, to, Write::Set)
            }
            return Ok(());
        }
        let output = RowsMut::new(&mut into.data[..len], panels, panel * depth);
        self.share(len, |part| {
            for mine in even_pieces(part.of(panels), if transposed { 1 } else { COLUMNS_AT_ONCE / panel }) {
                let Some(to) = output.rows.joined(&mine) else { continue };
                // SAFETY: parts take different panels.
                let to = unsafe { &mut *to };
                let columns = mine.start * panel..width.min(mine.end * panel);
                with_isa!(self.isa, |isa| match transposed {
                    false => pack_columns(isa, matrix.columns(columns), 0..depth, to),
                    true => pack_rows(isa, matrix, columns, to),
                });
            }
        });
        Ok(())
    }
}

/// Of a vector, and of a panel.
fn widths<I: Vectors>(_: I) -> [usize; 2] {
    [I::LANES, I::PANEL]
}

/// Fills consecutive panels with `rows` of `matrix`.
#[inline(always)]
pub(super) fn pack_columns<I: Vectors>(isa: I, matrix: Rows<'_>, rows: Range<usize>, panels: &mut [f32]) {
    let panel_stride = rows.len() * I::PANEL;
    for (inner, row) in rows.enumerate() {
        matrix.prefetch(row + ROWS_AHEAD, &(0..matrix.width()));
        let mut at = inner * I::PANEL;
        let mut pieces = matrix.row(row).chunks_exact(I::PANEL);
        for piece in &mut pieces {
            panels[at..at + I::PANEL].copy_from_slice(piece);
            at += panel_stride;
        }
        let rest = pieces.remainder();
        if !rest.is_empty() {
            let ops = isa.f32();
            for (vector, to) in panels[at..at + I::PANEL].chunks_exact_mut(I::LANES).enumerate() {
                let from = rest.get(vector * I::LANES..).filter(|from| !from.is_empty());
                ops.store(if let Some(from) = from { ops.load_pad(from).0 } else { ops.zero() }, to);
            }
        }
    }
}

/// Fills one panel with `rows` of `matrix` as its columns.
#[inline(always)]
fn pack_rows<I: Vectors>(_: I, matrix: Rows<'_>, rows: Range<usize>, panel: &mut [f32]) {
    /// Lines of the panel filled together, few enough to stay in the first-level cache.
    const LINES: usize = 64;
    if rows.len() < I::PANEL {
        panel.fill(0.0);
    }
    for (block, lines) in panel.chunks_mut(LINES * I::PANEL).enumerate() {
        let depths = block * LINES..block * LINES + lines.len() / I::PANEL;
        rows.clone().for_each(|row| matrix.prefetch(row, &(depths.end..depths.end + LINES)));
        transpose_into(matrix, rows.clone(), depths, lines, I::PANEL);
    }
}

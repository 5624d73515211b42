//! Matrix products over gathered rows.
//!
//! Each output is one chain of multiply-adds in the order of the inner axis, whatever tile it falls
//! in. So a row's result depends neither on the rows batched with it nor on the thread count.

mod outer;
mod pack;
mod thin;
mod tile;

use std::ops::Range;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;

pub use pack::Packed;
use tile::{Segment, Strip, Sums, TILE_ROWS};

use crate::buffer::LINE_BYTES;
use crate::cpu::{Cpu, Part, even_pieces};
use crate::rows::{Rows, RowsMut};
use crate::simd::{Vectors, enter, with_isa};

/// The longest span of the inner axis in one pass: six rows of it stay in the first-level cache.
const PASS_DEPTH: usize = 768;
/// The floats of weights that stay in the second-level cache while all rows go past them.
const CACHED_WEIGHTS: usize = 64 * 1024;
/// Each part reads the weights or the inputs again, so spare ones are long.
const CYCLES_PER_SPARE_PART: usize = 2_000_000;

/// One product in a sum: `input · weights`.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    /// The left factor.
    pub input: Rows<'a>,
    /// The right factor.
    pub weights: &'a Packed,
}

/// What the products are added to.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// Nothing.
    Zero,
    /// The output's old contents.
    Output,
    /// Other rows, such as a repeated bias.
    Rows(Rows<'a>),
}

/// `output = start + Σ terms`.
pub struct SumOfProducts<'a> {
    /// At least one product.
    pub terms: &'a [Term<'a>],
    /// The first summand.
    pub start: Start<'a>,
    /// Rows that do not overlap.
    pub output: RowsMut<'a>,
}

impl SumOfProducts<'_> {
    fn check(&self, cpu: &Cpu) {
        let (count, width) = (self.output.rows.count(), self.output.rows.width());
        assert!(self.output.distinct && !self.terms.is_empty());
        for Term { input, weights } in self.terms {
            assert_eq!((input.count(), input.width(), width), (count, weights.depth, weights.width));
            assert_eq!(weights.level, Some(cpu.level()));
        }
        if let Start::Rows(start) = self.start {
            assert_eq!((start.count(), start.width()), (count, width));
        }
    }

    fn cycles(&self) -> usize {
        let depth: usize = self.terms.iter().map(|term| term.weights.depth).sum();
        // Streaming the weights costs as much as about three rows.
        self.output.rows.count().max(3) * self.output.rows.width() * depth / 16
    }
}

impl Cpu {
    /// Computes every sum.
    pub fn products(&self, products: &mut [SumOfProducts<'_>]) {
        products.iter().for_each(|product| product.check(self));
        let products = &*products;
        let (len, cycles) = (products.len(), || products.iter().map(SumOfProducts::cycles));
        self.share_in_parts_of(CYCLES_PER_SPARE_PART, cycles().sum(), |part @ Part { index, count }| {
            let (mine, part) = if len >= 4 * count {
                (&products[part.of(len)], Part::WHOLE)
            } else if len > 1 && count.is_multiple_of(len) && cycles().min() == cycles().max() {
                // Each thread's cache then has only some of the weights to hold.
                let each = count / len;
                (&products[index / each..][..1], Part { index: index % each, count: each })
            } else {
                (products, part)
            };
            for product in mine {
                with_isa!(self.isa, |isa| multiply(isa, product, part));
            }
        });
        for product in products {
            let backwards = &product.terms[0].weights.backwards;
            backwards.store(!backwards.load(Ordering::Relaxed), Ordering::Relaxed);
        }
    }
}

#[inline(always)]
fn multiply<I: Vectors>(isa: I, product: &SumOfProducts<'_>, part: Part) {
    let output = product.output.rows;
    let [rows, panels] = part.of_grid([output.count(), output.width()], [1, I::PANEL]);
    let backwards = product.terms[0].weights.backwards.load(Ordering::Relaxed);
    let mut start = match product.start {
        Start::Zero => None,
        Start::Output => Some(output),
        Start::Rows(rows) => Some(rows),
    };
    if panels.is_empty() {
        return;
    } else if output.width() <= I::LANES {
        for Term { input, weights } in product.terms {
            // SAFETY: no other thread has these rows.
            enter!(isa, unsafe { thin::multiply(isa, *input, &weights.data, start, output, rows.clone()) });
            start = Some(output);
        }
        return;
    }
    let mut pass: SmallVec<[(&Term<'_>, Range<usize>); 4]> = SmallVec::new();
    let mut depth = 0;
    for term in product.terms {
        for span in even_pieces(0..term.weights.depth, PASS_DEPTH) {
            if depth + span.len() > PASS_DEPTH {
                run_pass(isa, &pass, start, output, &rows, &panels, backwards);
                (start, depth) = (Some(output), 0);
                pass.clear();
            }
            depth += span.len();
            pass.push((term, span));
        }
    }
    run_pass(isa, &pass, start, output, &rows, &panels, backwards);
}

#[inline(always)]
fn run_pass<I: Vectors>(
    isa: I,
    pass: &[(&Term<'_>, Range<usize>)],
    start: Option<Rows<'_>>,
    output: Rows<'_>,
    rows: &Range<usize>,
    panels: &Range<usize>,
    backwards: bool,
) {
    let mut segments: SmallVec<[Segment; 4]> = pass
        .iter()
        .map(|(term, span)| Segment {
            left: [std::ptr::null(); TILE_ROWS],
            right: term.weights.data[span.start * I::PANEL..].as_ptr(),
            panel_stride: term.weights.depth * I::PANEL,
            depth: span.len(),
            later_left: [std::ptr::null(); TILE_ROWS],
            later_right: (std::ptr::null(), 0),
        })
        .collect();
    let depth: usize = segments.iter().map(|segment| segment.depth).sum();
    // One tile of rows reads each weight once, several panels at a time, so its blocks are only there to be reordered.
    let (cached_floats, group) =
        if rows.len() <= TILE_ROWS { (CACHED_WEIGHTS / 2, 4) } else { (CACHED_WEIGHTS, 1) };
    let cached_groups = (cached_floats / (depth.max(1) * I::PANEL * group)).max(1);
    let mut blocks = even_pieces(0..panels.len().div_ceil(group), cached_groups);
    let mut next_block = || {
        let groups = if backwards { blocks.next_back() } else { blocks.next() }?;
        Some(panels.start + groups.start * group..panels.end.min(panels.start + groups.end * group))
    };
    let tiles = tile::row_tiles(rows.clone());
    let Some(first_tile) = tiles.clone().next() else { return };
    let lefts = |(term, span): &(&Term<'_>, Range<usize>), rows: &Range<usize>| {
        tile::starts(term.input, rows).map(|row| row.wrapping_add(span.start).cast_const())
    };
    segments.iter_mut().zip(pass).for_each(|(segment, term)| segment.later_left = lefts(term, &first_tile));
    let mut later_sums = Sums::new(start, output, first_tile.clone());
    // Each strip asks for an equal part of the next block's weights, with a request at every other step at most.
    let strips = rows.len().div_ceil(TILE_ROWS);
    let bytes_ahead = (I::PANEL * size_of::<f32>()).div_ceil(strips).min(I::PANEL.min(LINE_BYTES / 2));
    let mut later = next_block();
    while let Some(cached) = later {
        later = next_block();
        let later_panel = later.as_ref().unwrap_or(&cached).start;
        let columns = cached.start * I::PANEL..output.width().min(cached.end * I::PANEL);
        let mut later_tiles = tiles.clone();
        later_tiles.next();
        for index in 0..strips {
            let (later_rows, panel) =
                later_tiles.next().map_or((first_tile.clone(), later_panel), |rows| (rows, cached.start));
            let sums = &later_sums.clone();
            for segment in &mut segments {
                let weights = segment.right.wrapping_add(later_panel * segment.panel_stride);
                segment.later_right =
                    (weights.wrapping_byte_add(index * bytes_ahead * segment.depth), bytes_ahead);
                segment.left = segment.later_left;
            }
            if strips > 1 {
                segments
                    .iter_mut()
                    .zip(pass)
                    .for_each(|(segment, term)| segment.later_left = lefts(term, &later_rows));
                later_sums = Sums::new(start, output, later_rows);
            }
            let strip = Strip {
                segments: &segments,
                sums,
                columns: columns.clone(),
                later: (&later_sums, panel * I::PANEL),
                wanted: &[],
            };
            // SAFETY: `SumOfProducts::check` matched every operand to the output, the weights were packed for
            // this instruction set, and no other thread has these rows and columns.
            unsafe { strip.multiply::<I, 1>(isa) };
        }
    }
}

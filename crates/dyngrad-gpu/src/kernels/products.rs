//! Matrix products over listed rows. One launch takes any number of sums, and a group takes a tile of one.

use dyngrad_kernels::Write;

use super::{GROUP, Kernel};
use crate::gpu::{Gpu, Result};
use crate::queue::Call;
use crate::rows::GpuRows;

/// A group's threads form a square of this side.
pub(super) const SIDE: u32 = GROUP.isqrt();
/// The span of the inner axis that is worth a tile of its own, and the longest in one launch.
const SHORTEST_SPAN: u32 = 512;
const LONGEST_SPAN: u32 = 1 << 14;

/// The rows and columns that each thread computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tile(u32, u32);

impl Tile {
    pub(super) const SINGLE: Self = Self(1, 1);
    pub(super) const FLAT: Self = Self(1, 4);
    pub(super) const SQUARE: Self = Self(4, 4);
    pub(super) const LARGE: Self = Self(8, 8);

    pub(super) fn of_gates(gates: u32) -> Self {
        Self(1, gates)
    }

    /// How much of the inner axis a group takes at a time. A small tile has little to do while its loads are under way, so it
    /// makes more at once.
    fn lines(self) -> u32 {
        match self.0 * self.1 {
            ..=2 => 4 * SIDE,
            3..=5 => 2 * SIDE,
            _ => SIDE,
        }
    }

    /// Where the tiles of a result start.
    pub(super) fn corners(self, [count, width]: [u32; 2]) -> impl Iterator<Item = [u32; 2]> + use<> {
        let columns = (0..width).step_by((self.1 * SIDE) as usize);
        let rows = (0..count).step_by((self.0 * SIDE) as usize);
        rows.flat_map(move |row| columns.clone().map(move |column| [row, column]))
    }

    fn count(self, products: &[SumOfProducts<'_>]) -> u32 {
        let of = |SumOfProducts { output, .. }: &SumOfProducts<'_>| {
            output.count.div_ceil(self.0 * SIDE) * output.width.div_ceil(self.1 * SIDE)
        };
        products.iter().map(of).sum()
    }

    /// A larger tile reads less for each product, so it wins if it fills the GPU and is mostly used.
    fn best_for(products: &[SumOfProducts<'_>], ample: u32) -> Self {
        let area = |tile: Self| u64::from(tile.count(products)) * u64::from(tile.0 * tile.1);
        let suits =
            |&tile: &Self| 2 * tile.count(products) >= ample && 2 * area(tile) <= 3 * area(Self::FLAT);
        [Self::LARGE, Self::SQUARE].into_iter().find(suits).unwrap_or(Self::FLAT)
    }
}

/// A factor of a product.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    /// The matrix as it is stored.
    pub rows: GpuRows<'a>,
    /// Whether the factor is its transpose.
    pub transposed: bool,
}

/// One product in a sum.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    factors: [GpuRows<'a>; 2],
    /// By factor: whether the inner axis runs along its rows, rather than down them.
    along: [bool; 2],
}

impl<'a> Term<'a> {
    /// `input · weights`
    pub fn new(input: GpuRows<'a>, weights: Weights<'a>) -> Self {
        Self { factors: [input, weights.rows], along: [true, weights.transposed] }
    }

    /// `leftᵀ · right`
    pub(super) fn outer(left: GpuRows<'a>, right: GpuRows<'a>) -> Self {
        Self { factors: [left, right], along: [false; 2] }
    }

    fn depth(&self) -> u32 {
        if self.along[0] { self.factors[0].width } else { self.factors[0].count }
    }

    fn span(&self, first: u32, len: u32) -> Self {
        let cut = |at: usize| match self.along[at] {
            true => self.factors[at].columns(first, len),
            false => self.factors[at].slice(first, len),
        };
        Self { factors: [cut(0), cut(1)], ..*self }
    }
}

/// Writes `start + Σ terms` to `output`.
#[derive(Clone)]
pub struct SumOfProducts<'a> {
    /// The products.
    pub terms: Vec<Term<'a>>,
    /// Such as a repeated bias.
    pub start: Option<GpuRows<'a>>,
    /// Rows that overlap neither one another nor those of another sum.
    pub output: GpuRows<'a>,
}

impl<'a> SumOfProducts<'a> {
    fn depth(&self) -> u32 {
        self.terms.iter().map(Term::depth).sum()
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = GpuRows<'a>> {
        self.terms.iter().flat_map(|term| term.factors).chain(self.start)
    }

    /// Adds its words to a call: its size, number of terms, whether it has a start, its output and start, and then for each term
    /// the depth and each factor with its direction.
    pub(super) fn list(&self, call: &mut Call<'a>) -> u32 {
        let Self { ref terms, start, output } = *self;
        let mut words = vec![output.count, output.width, terms.len() as u32, start.is_some().into()];
        words.extend([output, start.unwrap_or(GpuRows::NONE)].map(|rows| call.operand(rows)).as_flattened());
        for term in terms {
            words.push(term.depth());
            for (factor, along) in term.factors.into_iter().zip(term.along) {
                words.extend(call.operand(factor).into_iter().chain([along.into()]));
            }
        }
        call.list(words)
    }

    /// The part of the sum that lies in one span of the terms' inner axes, laid end to end.
    fn span(&self, index: u32, len: u32, output: GpuRows<'a>) -> Self {
        let (wanted, mut end) = (index * len..(index * len).saturating_add(len), 0);
        let terms = self.terms.iter().filter_map(|term| {
            let start = end;
            end += term.depth();
            let (first, last) = (wanted.start.max(start), wanted.end.min(end));
            (first < last).then(|| term.span(first - start, last - first))
        });
        Self { terms: terms.collect(), start: self.start.filter(|_| index == 0), output }
    }
}

impl Gpu {
    /// Computes every sum.
    pub fn products(&self, products: &[SumOfProducts<'_>]) -> Result {
        let parts = self.parts_for(products);
        if parts < 2 {
            self.multiply(products);
            return Ok(());
        }
        let (mut spans, mut partials) = (Vec::new(), Vec::new());
        for product in products {
            let GpuRows { count, width, .. } = product.output;
            let (held, partial) = self.scratch(count * parts, width)?;
            let output = |part| GpuRows::strided(partial.start(part), parts * width, count, width);
            let len = product.depth().div_ceil(parts);
            spans.extend((0..parts).map(|part| product.span(part, len, output(part))));
            partials.push((held, partial));
        }
        self.multiply(&spans);
        products.iter().zip(partials).try_for_each(|(SumOfProducts { output, .. }, (_held, partial))| {
            self.sum_segments(partial, &Vec::from_iter((1..=output.count).map(|row| row * parts)), *output)
        })
    }

    /// Deep products with small results would leave most of the GPU idle, so they are cut along their depth. Each then takes a
    /// launch to add up its parts.
    fn parts_for(&self, products: &[SumOfProducts<'_>]) -> u32 {
        let depth =
            products.iter().map(SumOfProducts::depth).min().unwrap_or(0) / products.len().max(1) as u32;
        (self.ample_groups() / Tile::SQUARE.count(products).max(1)).min(depth / SHORTEST_SPAN)
    }

    /// Whether the products are one launch of the smallest tiles.
    pub(super) fn is_small(&self, products: &[SumOfProducts<'_>]) -> bool {
        self.parts_for(products) < 2
            && products.iter().all(|product| product.depth() <= LONGEST_SPAN)
            && Tile::best_for(products, self.ample_groups()) == Tile::FLAT
    }

    /// `output += leftᵀ · right`
    pub fn add_outer_products(&self, left: GpuRows<'_>, right: GpuRows<'_>, output: GpuRows<'_>) -> Result {
        self.products(&[SumOfProducts {
            terms: vec![Term::outer(left, right)],
            start: None,
            output: output.writing(Write::Add),
        }])
    }

    fn multiply(&self, products: &[SumOfProducts<'_>]) {
        let rounds = products.iter().map(SumOfProducts::depth).max().unwrap_or(0).div_ceil(LONGEST_SPAN);
        if rounds <= 1 {
            return self.launch_products(products);
        }
        for round in 0..rounds {
            let parts = products.iter().map(|product| {
                let output = if round == 0 { product.output } else { product.output.writing(Write::Add) };
                product.span(round, LONGEST_SPAN, output)
            });
            self.launch_products(
                &parts.filter(|part| round == 0 || !part.terms.is_empty()).collect::<Vec<_>>(),
            );
        }
    }

    /// A tile's words are its sum and corner.
    fn launch_products(&self, products: &[SumOfProducts<'_>]) {
        let (tile, mut tiles, mut call) =
            (Tile::best_for(products, self.ample_groups()), Vec::new(), self.call());
        for product in products {
            let (at, GpuRows { count, width, .. }) = (product.list(&mut call), product.output);
            tiles.extend(tile.corners([count, width]).map(|[row, column]| [at, row, column]));
        }
        let numbers = [tiles.len() as u32, call.list(tiles.into_flattened())];
        call.launch(Kernel::Products(tile), u64::from(numbers[0]) * u64::from(GROUP), &numbers, &[]);
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::{GROUP, SIDE, Tile};
    use crate::kernels::memory::{Memory, group};
    use crate::queue::OPERAND;

    /// Copies `lines` of the inner axis of the factor `at` to lines of `each * SIDE` and a spare. Along its other axis it takes
    /// `each` runs of `SIDE`, from `first` on and `gap` apart, as far as its `extent` and for the first run the `limit`.
    #[cube]
    fn stage(
        memory: &Memory,
        at: u32,
        outer: (u32, u32, u32, u32),
        inner: (u32, u32),
        to: &mut SharedMemory<f32>,
        #[comptime] each: u32,
        #[comptime] lines: u32,
    ) {
        let (first, gap, limit, extent) = outer;
        let (passed, depth) = inner;
        let (rows, along, side) =
            (memory.operand_at(at), memory.word(at + OPERAND) != 0, comptime!(each * SIDE));
        #[unroll]
        for turn in 0..comptime!(each * lines / SIDE) {
            // Neighbouring threads read neighbouring words.
            let element = UNIT_POS_X + turn * GROUP;
            let (line, place) = (
                select(along, element % lines, element / side),
                select(along, element / lines, element % side),
            );
            let (deep, near) = (passed + line, first + place % SIDE);
            let far = near + place / SIDE * gap;
            let mut value = 0.0f32;
            if deep < depth && near < limit && far < extent {
                value = memory.get(rows, select(along, far, deep), select(along, deep, far));
            }
            to[(line * comptime!(side + 1) + place) as usize] = value;
        }
    }

    #[cube]
    pub(in crate::kernels) fn products(memory: &Memory, #[comptime] tile: Tile) {
        let listed = memory.number(1) + 3 * group().min(memory.number(0) - 1);
        let (product, corner) = (memory.word(listed), (memory.word(listed + 1), memory.word(listed + 2)));
        multiply(memory, product, corner, (SIDE.runtime(), memory.word(product + 1)), tile);
    }

    /// Computes the tile of a sum at a `corner`. `columns` has the gap between a thread's columns, and a limit for its first.
    #[cube]
    pub(in crate::kernels) fn multiply(
        memory: &Memory,
        product: u32,
        corner: (u32, u32),
        columns: (u32, u32),
        #[comptime] tile: Tile,
    ) {
        let (high, wide, lines) = (comptime!(tile.0), comptime!(tile.1), comptime!(tile.lines()));
        let (top, edge) = corner;
        let (gap, limit) = columns;
        let (count, width) = (memory.word(product), memory.word(product + 1));
        let (down, across) = (UNIT_POS_X / SIDE, UNIT_POS_X % SIDE);
        let mut lefts = SharedMemory::<f32>::new(comptime!((lines * (high * SIDE + 1)) as usize));
        let mut rights = SharedMemory::<f32>::new(comptime!((lines * (wide * SIDE + 1)) as usize));
        let mut sums = Array::<f32>::new(comptime!((high * wide) as usize));
        #[unroll]
        for at in 0..comptime!((high * wide) as usize) {
            sums[at] = 0.0;
        }
        for term in 0..memory.word(product + 2) {
            let at = product + comptime!(4 + 2 * OPERAND) + term * comptime!(3 + 2 * OPERAND);
            let depth = memory.word(at);
            for passed in range_stepped(0, depth, lines) {
                stage(
                    memory,
                    at + 1,
                    (top, SIDE.runtime(), count, count),
                    (passed, depth),
                    &mut lefts,
                    high,
                    lines,
                );
                stage(
                    memory,
                    at + 2 + OPERAND,
                    (edge, gap, limit, width),
                    (passed, depth),
                    &mut rights,
                    wide,
                    lines,
                );
                sync_cube();
                if top + down < count && edge + across < limit {
                    for line in 0..lines {
                        let mut factors = Sequence::<f32>::new();
                        #[unroll]
                        for column in 0..wide {
                            factors.push(
                                rights[(line * comptime!(wide * SIDE + 1) + across + column * SIDE) as usize],
                            );
                        }
                        #[unroll]
                        for row in 0..high {
                            let left =
                                lefts[(line * comptime!(high * SIDE + 1) + down + row * SIDE) as usize];
                            #[unroll]
                            for column in 0..comptime!(wide as usize) {
                                let at = comptime!((row * wide) as usize + column);
                                sums[at] = fma(left, *factors.index(column), sums[at]);
                            }
                        }
                    }
                }
                sync_cube();
            }
        }
        let (output, start) = (memory.operand_at(product + 4), memory.operand_at(product + 4 + OPERAND));
        let (has_start, is_spare) = (memory.word(product + 3) != 0, group() >= memory.number(0));
        #[unroll]
        for at in 0..comptime!(high * wide) {
            let (row, column) =
                (top + down + comptime!(at / wide * SIDE), edge + across + comptime!(at % wide) * gap);
            if row < count && column < width && edge + across < limit && !is_spare {
                let mut value = sums[comptime!(at as usize)];
                if has_start {
                    value += memory.get(start, row, column);
                }
                memory.put(output, row, column, value);
            }
        }
    }
}

//! Products and the elementwise program that reads them, in one launch: a step of a recurrence.
//!
//! A thread computes one element of each *gate*, which is a run of columns as wide as the program, and then runs the program
//! for that element. So no thread needs another's results.

use std::sync::Arc;

use super::map::{Map, Operation};
use super::products::{SumOfProducts, Tile};
use super::{GROUP, Kernel};
use crate::gpu::Gpu;
use crate::rows::GpuRows;

const MOST_GATES: u32 = 8;

/// A program, after any products.
pub struct Fused<'a> {
    /// Their results are equally wide.
    products: Vec<SumOfProducts<'a>>,
    map: Map<'a>,
}

impl<'a> Fused<'a> {
    /// A program by itself, to share a launch with others.
    pub fn alone(map: Map<'a>) -> Self {
        Self { products: Vec::new(), map }
    }

    fn gates(&self) -> u32 {
        self.products.first().map_or(0, |product| product.output.width / self.map.width)
    }

    /// Whether the two can share a launch.
    pub fn is_like(&self, other: &Self) -> bool {
        self.gates() == other.gates() && self.map.operations == other.map.operations
    }
}

/// Whether each thread of the program meets `output` only where the same thread has computed it.
fn is_local(rows: GpuRows<'_>, output: GpuRows<'_>) -> bool {
    let column = rows.start(0).wrapping_sub(output.start(0));
    let is_gate = column < output.width.into() && column.is_multiple_of(rows.width.into()) && rows.step == 1;
    let is_aligned = || (0..output.count).all(|row| rows.start(row) == output.start(row) + column);
    match is_gate && is_aligned() {
        true => rows.slice(output.count, rows.count - output.count).is_apart_from(output),
        false => rows.is_apart_from(output),
    }
}

impl Gpu {
    /// Joins independent products and the program after them, if that gives the same and is likely to be quicker.
    pub fn fuse<'a>(&self, products: Vec<SumOfProducts<'a>>, map: Map<'a>) -> Option<Fused<'a>> {
        let width = products.first()?.output.width;
        let fits = |SumOfProducts { output, .. }: &SumOfProducts<'_>| {
            output.len() > 0 && output.count <= map.count && output.width == width
        };
        let is_sound = |product: &SumOfProducts<'_>| {
            map.operands.iter().all(|&rows| is_local(rows, product.output))
                && map.targets().all(|to| product.reads().all(|from| to.is_apart_from(from)))
        };
        let joins = width.is_multiple_of(map.width)
            && products.len() <= (MOST_GATES / (width / map.width).max(1)) as usize
            && products.iter().all(fits)
            && self.is_small(&products)
            && products.iter().all(is_sound);
        joins.then_some(Fused { products, map })
    }

    /// Runs independent pairs that are all [alike](Fused::is_like).
    ///
    /// A pair's words say where its list of products, its constants and operands are, and its size. A tile's words are its pair and corner.
    pub fn run_fused(&self, pairs: &[Fused<'_>]) {
        let (mut tiles, mut call) = (Vec::new(), self.call());
        for Fused { products, map } in pairs {
            let products = Vec::from_iter(products.iter().map(|product| product.list(&mut call)));
            let products = call.list([products.len() as u32].into_iter().chain(products));
            let constants = call.list(map.constants.iter().map(|value| value.to_bits()));
            let operands = Vec::from_iter(map.operands.iter().flat_map(|&rows| call.operand(rows)));
            let at = call.list([products, constants, map.count, map.width].into_iter().chain(operands));
            tiles.extend(Tile::SINGLE.corners([map.count, map.width]).map(|[row, column]| [at, row, column]));
        }
        let numbers = [tiles.len() as u32, call.list(tiles.into_flattened())];
        let kernel = Kernel::Fused(pairs[0].gates(), Arc::<[Operation]>::from(&pairs[0].map.operations[..]));
        call.launch(kernel, u64::from(numbers[0]) * u64::from(GROUP), &numbers, &[]);
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use std::sync::Arc;

    use cubecl::prelude::*;

    use super::{Operation, Tile};
    use crate::kernels::map::device::apply;
    use crate::kernels::memory::{Memory, group};
    use crate::kernels::products::SIDE;
    use crate::kernels::products::device::multiply;

    #[cube]
    pub(in crate::kernels) fn fused(
        memory: &Memory,
        #[comptime] gates: u32,
        #[comptime] operations: Arc<[Operation]>,
    ) {
        let listed = memory.number(1) + 3 * group().min(memory.number(0) - 1);
        let (pair, top, edge) = (memory.word(listed), memory.word(listed + 1), memory.word(listed + 2));
        let (row, column, width) = (top + UNIT_POS_X / SIDE, edge + UNIT_POS_X % SIDE, memory.word(pair + 3));
        if comptime!(gates > 0) {
            let products = memory.word(pair);
            for at in 0..memory.word(products) {
                let product = memory.word(products + 1 + at);
                multiply(memory, product, (top, edge), (width, width), comptime!(Tile::of_gates(gates)));
            }
        }
        if row < memory.word(pair + 2) && column < width && group() < memory.number(0) {
            apply(memory, operations, (memory.word(pair + 1), pair + 4), row, column);
        }
    }
}

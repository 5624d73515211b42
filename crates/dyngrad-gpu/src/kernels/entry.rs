//! The kernels that CubeCL compiles.

#![allow(unsafe_code, reason = "the macro writes a launcher that does not check each access")]

use cubecl::prelude::*;

use super::memory::{Address, Memory, group, thread};
use super::{
    Kernel, adjustments, along_axis, attention, draws, fused, map, messages, moves, norms, products,
    selective, softmax, sums, update, verdict,
};

#[cube(launch_unchecked)]
pub(crate) fn entry(memory: &mut Memory, #[comptime] kernel: Kernel) {
    // The host checks that none was skipped.
    if group() == 0 && UNIT_POS_X == 0 {
        let count = Address { page: 0, word: 0 };
        memory.store(count, memory.load(count) + 1);
    }
    match kernel {
        Kernel::Map(operations) => map::device::map(memory, operations),
        Kernel::Unpack => moves::device::unpack(memory),
        Kernel::Transpose => moves::device::transpose(memory),
        Kernel::SumGroups => sums::device::sum_groups(memory),
        Kernel::Products(tile) => products::device::products(memory, tile),
        Kernel::Fused(gates, operations) => fused::device::fused(memory, gates, operations),
        Kernel::Softmax(kind, team) => softmax::device::softmax(memory, kind, team),
        Kernel::SoftmaxGradient(kind, team) => softmax::device::gradient(memory, kind, team),
        Kernel::Fold(fold, team) => along_axis::device::fold(memory, fold, team),
        Kernel::Measure(measure, team) => norms::device::measure(memory, measure, team),
        Kernel::AlongAxis(function) => along_axis::device::along_axis(memory, function),
        Kernel::Mask => attention::device::mask(memory),
        Kernel::Adjust => adjustments::device::adjust(memory),
        Kernel::Combine(function, team) => messages::device::combine(memory, function, team),
        Kernel::Select(reducer, is_survey) => selective::device::select_among(memory, reducer, is_survey),
        Kernel::Share(is_product) => selective::device::share(memory, is_product),
        Kernel::Draw => draws::device::draw(memory),
        Kernel::Update(kind) => update::device::update(memory, kind),
        Kernel::Squares => verdict::device::squares(memory),
        Kernel::Judge => verdict::device::judge(memory),
        Kernel::Track => update::device::track(memory),
    }
}

/// Copies a page to the start of the larger one that replaces it.
#[cube(launch)]
pub(crate) fn carry_over(old: &Array<u32>, grown: &mut Array<u32>) {
    let at = thread() as usize;
    if at < old.len() {
        grown[at] = old[at];
    }
}

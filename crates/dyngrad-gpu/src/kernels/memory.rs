//! How a kernel sees its arguments and the address space.

use cubecl::intrinsic;
use cubecl::prelude::*;

use super::GROUP;
use crate::queue::{NUMBERS, OPERAND};

/// The number of this thread's group.
#[cube]
pub(super) fn group() -> u32 {
    CUBE_POS_Y * CUBE_COUNT_X + CUBE_POS_X
}

/// The number of this thread. There may be more than were asked for.
#[cube]
pub(super) fn thread() -> u32 {
    group() * GROUP + UNIT_POS_X
}

/// Threads share the pages, so a reference to one is never exclusive.
#[cube]
#[allow(unused_variables, reason = "only the expansion uses them")]
fn write(page: &Array<u32>, at: usize, word: u32) {
    intrinsic!(|scope| index_assign::expand(scope, page, at, word))
}

#[derive(CubeLaunch, CubeType)]
pub(crate) struct Memory {
    pages: Sequence<Array<u32>>,
    words: Array<u32>,
    at: u32,
    #[cube(comptime)]
    page_bits: u32,
}

#[derive(CubeType, Clone, Copy)]
pub(super) struct Operand {
    list: u32,
    first: u32,
    stride: u32,
    step: u32,
    adds: u32,
}

#[cube]
impl Memory {
    pub(super) fn word(&self, at: u32) -> u32 {
        self.words[at as usize]
    }

    pub(super) fn number(&self, position: u32) -> u32 {
        self.word(self.at + position)
    }

    pub(super) fn constant(&self, position: u32) -> f32 {
        f32::reinterpret(self.number(position))
    }

    pub(super) fn operand(&self, position: u32) -> Operand {
        self.operand_at(self.operands() + position * OPERAND)
    }

    /// Where the call's operands are.
    pub(super) fn operands(&self) -> u32 {
        self.at + NUMBERS
    }

    pub(super) fn operand_at(&self, at: u32) -> Operand {
        Operand {
            list: self.word(at),
            first: self.word(at + 1),
            stride: self.word(at + 2),
            step: self.word(at + 3),
            adds: self.word(at + 4),
        }
    }

    /// No array starts at the first word.
    pub(super) fn is_given(&self, rows: Operand) -> bool {
        rows.first != 0
    }

    pub(super) fn load(&self, address: u32) -> u32 {
        let (count, bits) = (self.pages.len(), comptime!(self.page_bits));
        if comptime!(count == 1) {
            self.pages.index(0usize)[address as usize]
        } else {
            let mut word = 0u32;
            #[unroll]
            for page in 0..count {
                if address >> bits == comptime!(page as u32) {
                    word = self.pages.index(page)[(address & comptime!((1u32 << bits) - 1)) as usize];
                }
            }
            word
        }
    }

    pub(super) fn store(&self, address: u32, word: u32) {
        let (count, bits) = (self.pages.len(), comptime!(self.page_bits));
        if comptime!(count == 1) {
            write(self.pages.index(0usize), address as usize, word);
        } else {
            #[unroll]
            for page in 0..count {
                if address >> bits == comptime!(page as u32) {
                    write(self.pages.index(page), (address & comptime!((1u32 << bits) - 1)) as usize, word);
                }
            }
        }
    }

    pub(super) fn address(&self, rows: Operand, row: u32, column: u32) -> u32 {
        let mut offset = row * rows.stride;
        if rows.list != 0 {
            offset = self.word(rows.list + row);
        }
        rows.first + offset + column * rows.step
    }

    pub(super) fn get(&self, rows: Operand, row: u32, column: u32) -> f32 {
        f32::reinterpret(self.load(self.address(rows, row, column)))
    }

    /// Sets an element or adds to it, as the operand says.
    pub(super) fn put(&self, rows: Operand, row: u32, column: u32, value: f32) {
        let address = self.address(rows, row, column);
        let mut result = value;
        if rows.adds != 0 {
            result += f32::reinterpret(self.load(address));
        }
        self.store(address, u32::reinterpret(result));
    }

    /// Where segment `index` starts, among those whose `ends` are listed.
    pub(super) fn segment_start(&self, ends: u32, index: u32) -> u32 {
        select(index == 0, 0, self.word(ends + index - 1))
    }
}

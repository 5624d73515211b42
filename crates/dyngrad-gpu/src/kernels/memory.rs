//! How a kernel sees its arguments and the address space.

use cubecl::intrinsic;
use cubecl::prelude::*;

use super::GROUP;
use crate::queue::{NUMBERS, OPERAND};

/// An access first finds the run of so many pages that has its own.
const RUN: usize = 4;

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
    page: u32,
    first: u32,
    stride: u32,
    step: u32,
    adds: u32,
}

/// So many words after the start of a page, which may lead into a later one.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Address {
    pub page: u32,
    pub word: u32,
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
            page: self.word(at + 1),
            first: self.word(at + 2),
            stride: self.word(at + 3),
            step: self.word(at + 4),
            adds: self.word(at + 5),
        }
    }

    /// No array starts at the first word.
    pub(super) fn is_given(&self, rows: Operand) -> bool {
        (rows.page | rows.first) != 0
    }

    pub(super) fn load(&self, address: Address) -> u32 {
        let count = self.pages.len();
        if comptime!(count == 1) {
            self.pages.index(0usize)[address.word as usize]
        } else {
            let (own, at) = self.settled(address);
            let mut word = 0u32;
            #[unroll]
            for run in 0..comptime!(count.div_ceil(RUN)) {
                if own / comptime!(RUN as u32) == comptime!(run as u32) {
                    #[unroll]
                    for page in comptime!(run * RUN)..comptime!(count.min((run + 1) * RUN)) {
                        if own == comptime!(page as u32) {
                            word = self.pages.index(page)[at as usize];
                        }
                    }
                }
            }
            word
        }
    }

    pub(super) fn store(&self, address: Address, word: u32) {
        let count = self.pages.len();
        if comptime!(count == 1) {
            write(self.pages.index(0usize), address.word as usize, word);
        } else {
            let (own, at) = self.settled(address);
            #[unroll]
            for run in 0..comptime!(count.div_ceil(RUN)) {
                if own / comptime!(RUN as u32) == comptime!(run as u32) {
                    #[unroll]
                    for page in comptime!(run * RUN)..comptime!(count.min((run + 1) * RUN)) {
                        if own == comptime!(page as u32) {
                            write(self.pages.index(page), at as usize, word);
                        }
                    }
                }
            }
        }
    }

    /// The page that an address lies in, and its place there.
    fn settled(&self, address: Address) -> (u32, u32) {
        let bits = comptime!(self.page_bits);
        (address.page + (address.word >> bits), address.word & comptime!((1u32 << bits) - 1))
    }

    pub(super) fn address(&self, rows: Operand, row: u32, column: u32) -> Address {
        let count = self.pages.len();
        let mut offset = row * rows.stride;
        let mut page = rows.page;
        if rows.list != 0 {
            let entry = rows.list + offset;
            offset = self.word(entry + rows.stride - 1);
            if comptime!(count > 1) {
                page += select(rows.stride == 2, self.word(entry), 0);
            }
        }
        Address { page, word: rows.first + offset + column * rows.step }
    }

    /// The address of a word in an array that is given as one row.
    pub(super) fn within(&self, array: Operand, at: u32) -> Address {
        Address { page: array.page, word: array.first + at }
    }

    /// That word.
    pub(super) fn entry(&self, array: Operand, at: u32) -> u32 {
        self.load(self.within(array, at))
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

//! Rows that are narrower than a vector. Anything done once a row would cost more than its few floats, so their
//! loops are compiled for each of the smallest widths.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use crate::rows::{Rows, Write};

/// Rows with fewer floats than this are narrow.
pub(crate) const NARROW: usize = 16;

/// Evaluates `$body` with `$constant` bound to `$width`, which the compiler knows if it is 4 or less.
macro_rules! with_width {
    ($width:expr, |$constant:ident| $body:expr) => {
        with_width!($width, $constant, $body, 1 2 3 4)
    };
    ($width:expr, $constant:ident, $body:expr, $($known:literal)*) => {
        match $width {
            $($known => {
                let $constant: usize = $known;
                $body
            })*
            $constant => $body,
        }
    };
}
pub(crate) use with_width;

/// The same for a [`Write`].
macro_rules! with_write {
    ($write:expr, |$constant:ident| $body:expr) => {
        if $write == $crate::Write::Set {
            let $constant = $crate::Write::Set;
            $body
        } else {
            let $constant = $crate::Write::Add;
            $body
        }
    };
}
pub(crate) use with_write;

/// Writes `from` to `to` as its first `N` floats and its last, which may overlap.
#[inline(always)]
fn write_ends<const N: usize>(to: &mut [f32], from: &[f32], write: Write) {
    let last = to.len() - N;
    let mut ends = [[0.0; N]; 2];
    for (end, at) in ends.iter_mut().zip([0, last]) {
        end.copy_from_slice(&from[at..at + N]);
        if write == Write::Add {
            end.iter_mut().zip(&to[at..at + N]).for_each(|(end, old)| *end += old);
        }
    }
    to[..N].copy_from_slice(&ends[0]);
    if last > 0 {
        to[last..].copy_from_slice(&ends[1]);
    }
}

/// Sets `to` from `from`, which is as long, or adds to it. A narrow row takes no loop and no call.
#[inline(always)]
pub(crate) fn write_piece(to: &mut [f32], from: &[f32], write: Write) {
    let from = &from[..to.len()];
    match (to.len(), write) {
        (0, _) => {}
        (1, _) => write_ends::<1>(to, from, write),
        (2..4, _) => write_ends::<2>(to, from, write),
        (4..8, _) => write_ends::<4>(to, from, write),
        (8..NARROW, _) => write_ends::<8>(to, from, write),
        (_, Write::Set) => to.copy_from_slice(from),
        (_, Write::Add) => to.iter_mut().zip(from).for_each(|(to, from)| *to += from),
    }
}

/// Calls `visit` with the start of each row of `from`, and that of the same row of `to`.
#[inline(always)]
fn each_pair(from: Rows<'_>, to: Rows<'_>, mut visit: impl FnMut(*mut f32, *mut f32)) {
    if let (Some(from_stride), Some(to_stride), 1..) = (from.stride(), to.stride(), to.count()) {
        let (from, first) = (from.start(0), to.start(0));
        for row in 0..to.count() {
            visit(from.wrapping_add(row * from_stride), first.wrapping_add(row * to_stride));
        }
    } else {
        for row in 0..to.count() {
            visit(from.start(row), to.start(row));
        }
    }
}

/// [`Cpu::copy`](crate::Cpu::copy) on one thread, for narrow rows.
///
/// # Safety
/// `to` must be writable, and the caller must have it to itself.
pub(crate) unsafe fn copy_narrow(from: Rows<'_>, to: Rows<'_>, write: Write) {
    assert!(from.count() == to.count() && from.width().max(to.width()) < NARROW);
    macro_rules! each_row {
        ($width:ident: $from:ident[$from_width:expr] => $to:ident[$to_width:expr], $write:ident, $body:expr) => {
            with_write!(write, |$write| with_width!(from.width().max(to.width()), |$width| {
                each_pair(
                    from,
                    to,
                    #[inline(always)]
                    |from, to| {
                        // SAFETY: the rows have these widths.
                        let $from = unsafe { from_raw_parts(from, $from_width) };
                        // SAFETY: the same, and the caller's contract.
                        let $to = unsafe { from_raw_parts_mut(to, $to_width) };
                        $body
                    },
                )
            }))
        };
    }
    match (from.width(), to.width()) {
        (_, 0) => {}
        (0, 1) => each_row!(_width: _a[0] => b[1], write, write_piece(b, &[0.0], write)),
        (own, theirs) if own == theirs => {
            each_row!(width: a[width] => b[width], write, write_piece(b, a, write))
        }
        (1, _) => each_row!(width: a[1] => b[width], write, write_piece(b, &[a[0]; NARROW], write)),
        (_, 1) => each_row!(width: a[width] => b[1], write, {
            write_piece(b, &[a.iter().fold(0.0, |total, &term| total + f64::from(term)) as f32], write)
        }),
        _ => unreachable!("the widths are equal, or one of them is 1"),
    }
}

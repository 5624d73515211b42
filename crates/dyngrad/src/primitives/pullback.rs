//! What a primitive's derivative is written with. Given a node's gradient, it records nodes for its arguments' shares.

use dyngrad_kernels::{Binary, Unary};
use rustc_hash::FxHashMap;

use super::elementwise::{self, Gradients, name_of};
use super::indices::Checked;
use super::shares::{Range, Rows, Share, Shares, total};
use super::sum::{sum_columns, total_along, total_within};
use crate::base::error::Result;
use crate::base::shape::{Shape, split_rows};
use crate::tape::{Line, NodeId, Nodes, Tape, row_strides};

/// The shares so far of the nodes whose gradients are wanted.
#[derive(Default)]
pub(crate) struct Ledger {
    /// For each node that has been looked at: its place in `shares`, if its gradient is wanted.
    pub places: FxHashMap<NodeId, Option<u32>>,
    pub shares: Vec<Shares>,
    /// The variables have the first places. These are their gradients, once the shares have been added up.
    pub totals: Vec<Option<NodeId>>,
    /// Nodes that a derivative has recorded in place of its own, with their gradients. They are differentiated next.
    pub substitutes: Vec<(NodeId, NodeId)>,
    pub(super) formulas: Gradients,
}

impl Ledger {
    pub(crate) fn place(&self, node: NodeId) -> Option<usize> {
        self.places.get(&node).copied().flatten().map(|place| place as usize)
    }

    /// A share that nobody wants is dropped.
    pub(crate) fn give(&mut self, node: NodeId, share: Share) {
        if let Some(place) = self.place(node) {
            self.shares[place].push(share);
        }
    }
}

pub(crate) struct Pullback<'a> {
    pub tape: &'a mut Tape,
    pub ledger: &'a mut Ledger,
}

impl Pullback<'_> {
    pub(super) fn wants(&self, node: NodeId) -> bool {
        self.ledger.place(node).is_some()
    }

    pub(super) fn args(&self, node: NodeId) -> Nodes {
        self.tape.args(node).into()
    }

    pub(super) fn shape(&self, node: NodeId) -> Shape {
        self.tape.shape(node).into()
    }

    /// The shape of `node`, with another last axis.
    pub(super) fn shape_with_width(&self, node: NodeId, width: u32) -> Shape {
        split_rows(self.tape.shape(node)).0.iter().copied().chain([width as usize]).collect()
    }

    /// Adds up the shares of `node`, if it has any.
    pub(crate) fn take_gradient(&mut self, node: NodeId) -> Result<Option<NodeId>> {
        let place = self.ledger.place(node).filter(|&place| !self.ledger.shares[place].is_empty());
        let Some(place) = place else { return Ok(None) };
        let (shape, shares) = (self.shape(node), std::mem::take(&mut self.ledger.shares[place]));
        let gradient = Some(total(self.tape, &shape, shares)?);
        self.ledger.totals.get_mut(place).into_iter().for_each(|total| *total = gradient);
        Ok(gradient)
    }

    /// `gradient` has the elements of `node`, in any shape.
    pub(super) fn give(&mut self, node: NodeId, gradient: NodeId) -> Result<()> {
        let gradient = self.reshape(gradient, &self.shape(node))?;
        self.ledger.give(node, Share::Whole(gradient));
        Ok(())
    }

    /// For the columns from `first` on, which were broadcast to the rows of `gradient`.
    pub(super) fn give_columns(
        &mut self,
        node: NodeId,
        first: u32,
        width: u32,
        gradient: NodeId,
    ) -> Result<()> {
        if !self.wants(node) {
            return Ok(());
        }
        if width == self.tape[node].width {
            let gradient = self.sum_to(gradient, &self.shape(node))?;
            return self.give(node, gradient);
        }
        let shape = self.shape_with_width(node, width);
        let range =
            Range { axis: shape.len() - 1, start: first as usize, gradient: self.sum_to(gradient, &shape)? };
        self.ledger.give(node, Share::Range(range));
        Ok(())
    }

    /// For rows of `width`, in which both nodes are seen.
    pub(super) fn give_rows(
        &mut self,
        node: NodeId,
        indices: Checked,
        width: u32,
        gradient: NodeId,
    ) -> Result<()> {
        let gradient =
            self.reshape(gradient, &[(self.tape[gradient].len() / width) as usize, width as usize])?;
        self.ledger.give(node, Share::Rows(Rows { indices, gradient }));
        Ok(())
    }

    /// Has a node that was just recorded from the arguments pass `gradient` on to them.
    pub(super) fn substitute(&mut self, node: NodeId, gradient: NodeId) -> Result<()> {
        let gradient = self.reshape(gradient, &self.shape(node))?;
        self.ledger.substitutes.push((node, gradient));
        Ok(())
    }

    pub(super) fn reshape(&mut self, node: NodeId, shape: &[usize]) -> Result<NodeId> {
        if self.tape.shape(node) == shape { Ok(node) } else { self.tape.reshape(node, shape) }
    }

    pub(super) fn columns(&mut self, node: NodeId, first: u32, width: u32) -> Result<NodeId> {
        if width == self.tape[node].width {
            return Ok(node);
        }
        self.tape.slice(node, self.tape[node].rank() as usize - 1, first as usize, width as usize)
    }

    pub(super) fn number(&mut self, value: f32) -> Result<NodeId> {
        self.tape.push_filled(&[], value)
    }

    pub(super) fn unary(&mut self, function: Unary, a: NodeId) -> Result<NodeId> {
        elementwise::unary(self.tape, name_of(Line::Unary(function, 0)), function, a)
    }

    pub(super) fn binary(&mut self, function: Binary, a: NodeId, b: NodeId) -> Result<NodeId> {
        elementwise::binary(self.tape, name_of(Line::Binary(function, 0, 1)), function, a, b)
    }

    pub(super) fn with_number(&mut self, function: Binary, a: NodeId, b: f32) -> Result<NodeId> {
        let b = self.number(b)?;
        self.binary(function, a, b)
    }

    /// The sums along `axis`, which stays with a length of 1.
    pub(super) fn sums(&mut self, node: NodeId, axis: usize) -> Result<NodeId> {
        let mut shape = self.shape(node);
        shape[axis] = 1;
        if axis + 1 == shape.len() {
            return sum_columns(self.tape, node, &shape);
        }
        let sums = total_along(self.tape, node, axis as isize)?;
        self.tape.reshape(sums, &shape)
    }

    /// Undoes broadcasting from `shape`.
    pub(super) fn sum_to(&mut self, mut node: NodeId, shape: &[usize]) -> Result<NodeId> {
        let (own, len) = (self.shape(node), shape.iter().product::<usize>());
        if len == 1 && self.tape[node].len() > 1 {
            node = total_within(self.tape, node)?;
        } else if len != self.tape[node].len() as usize {
            let extra = own.len().saturating_sub(shape.len());
            if extra > 0 {
                node = self.reshape(node, &[&[own[..extra].iter().product()], &own[extra..]].concat())?;
                node = total_along(self.tape, node, 0)?;
            }
            let kept = &shape[shape.len() - (own.len() - extra)..];
            for axis in (0..kept.len()).filter(|&axis| kept[axis] != own[extra + axis]) {
                node = self.sums(node, axis)?;
            }
        }
        self.reshape(node, shape)
    }

    /// Repeats `node` along one axis of `shape`, which it does not have, or has with a length of 1.
    pub(super) fn repeat(&mut self, node: NodeId, axis: usize, shape: &[usize]) -> Result<NodeId> {
        let mut own = Shape::from_slice(shape);
        own[axis] = 1;
        let node = self.reshape(node, &own)?;
        if shape[axis] == 1 {
            return Ok(node);
        }
        if axis + 1 == shape.len() {
            let ones = self.tape.push_filled(&shape[axis..], 1.0)?;
            return self.binary(Binary::Mul, node, ones);
        }
        let (size, mut strides) = (self.tape.size(shape)?, row_strides(&own));
        strides[axis] = 0;
        self.tape.copy_strided(node, size, 0, &strides)
    }
}

//! The derivative of products.

use dyngrad_kernels::Binary;

use crate::base::error::Result;
use crate::primitives::pullback::Pullback;
use crate::primitives::shares::{Outer, Share};
use crate::tape::NodeId;
use crate::tape::operations::{Product, ProductSum, ProductTerm, Products};

impl Products {
    pub(in crate::primitives) fn derive(
        &self,
        pullback: &mut Pullback<'_>,
        node: NodeId,
        gradient: NodeId,
    ) -> Result<()> {
        let (args, mut column) = (pullback.args(node), 0);
        let mut totals = vec![None; self.inputs.len()];
        for &ProductSum { width, ref terms, ref addends } in self.sums.iter().filter(|sum| sum.width > 0) {
            let gradient = pullback.columns(gradient, column, width)?;
            column += width;
            for addend in addends {
                pullback.give_columns(args[addend.arg], addend.first, width, gradient)?;
            }
            for &ProductTerm { input, weights, first_row, transposed } in terms {
                let ((source, depth), weights) = (self.inputs[input], args[weights]);
                let rows = args[source.arg];
                if depth == 0 || !(pullback.wants(rows) || pullback.wants(weights)) {
                    continue;
                }
                let gradient = pullback.sum_to(gradient, &pullback.shape_with_width(rows, width))?;
                if pullback.wants(weights) {
                    let rows = pullback.columns(rows, source.first, depth)?;
                    let [left, right] = if transposed { [gradient, rows] } else { [rows, gradient] };
                    let outer =
                        Outer { width: pullback.tape[weights].width, first: [first_row, 0], left, right };
                    pullback.ledger.give(weights, Share::Outer(outer));
                }
                if pullback.wants(rows) {
                    let tape = &mut *pullback.tape;
                    let weights = match transposed || tape[weights].rows == depth {
                        true => weights,
                        false => tape.slice(weights, 0, first_row as usize, depth as usize)?,
                    };
                    let key =
                        Product { depth: width, width: depth, has_bias: false, transposed: !transposed };
                    let size = tape.size_with_width(gradient, depth)?;
                    let share = tape.record(key, tape.group_of(weights), size, &[gradient, weights], &[])?;
                    totals[input] = Some(
                        totals[input]
                            .map_or(Ok(share), |so_far| pullback.binary(Binary::Add, so_far, share))?,
                    );
                }
            }
        }
        for (&(source, depth), total) in self.inputs.iter().zip(totals) {
            total.map_or(Ok(()), |total| {
                pullback.give_columns(args[source.arg], source.first, depth, total)
            })?;
        }
        Ok(())
    }
}

//! The masks of a sparse LSTM.

use dyngrad::Result;

use crate::{Parameter, fail};

/// Sets the mask of each `[weight, mask]` to 0 at this share of all the weights, the smallest, and else to 1.
pub(super) fn mask_smallest(pairs: &[[&Parameter; 2]], share: f32) -> Result<()> {
    if !(0.0..=1.0).contains(&share) {
        fail!(Usage, "the sparsity is {share}; expected a number from 0 to 1");
    }
    let weights =
        pairs.iter().map(|[weight, _]| weight.native().to_vec()).collect::<Result<Vec<_>>>()?.concat();
    let mut order: Vec<usize> = (0..weights.len()).collect();
    order.sort_by(|&a, &b| weights[a].abs().total_cmp(&weights[b].abs()));
    let (mut masks, dropped) = (vec![1.0; weights.len()], (f64::from(share) * weights.len() as f64) as usize);
    order[..dropped].iter().for_each(|&at| masks[at] = 0.0);
    let mut rest = &masks[..];
    pairs
        .iter()
        .try_for_each(|[_, mask]| mask.native().set(rest.split_off(..mask.dim().len()).unwrap_or_default()))
}

//! Convolution and pooling. DyNet's images are `{height,width,channels}`, and ours have their channels last.

use dyngrad::host::graphs::{shape, view};
use dyngrad::{Expr, Padding, Result};

use super::add;
use crate::{Dim, Value, fail};

/// Slides filters of `{rows,width,count}` along the columns of `x`, and gives a row for each filter.
pub fn filter1d_narrow<'g>(x: Value<'g>, filters: Value<'g>) -> Result<Value<'g>> {
    let (x, filters) =
        (x.of_rank(2, "the input")?, filters.unbatched("the filter")?.of_rank(3, "the filter")?);
    let (columns, width) = (x.dim.get(1), filters.dim.get(1));
    if filters.dim.get(0) != x.dim.get(0) || !(1..=columns).contains(&width) {
        fail!(
            Shape,
            "the filter is {} but the input is {}; expected as many rows, and no more columns",
            filters.dim,
            x.dim
        );
    }
    let dim = Dim::matrix(filters.dim.get(2), columns - width + 1).batched(x.dim.batch());
    Ok(Value::new(x.expr.conv1d(filters.expr.transpose(&[1, 2, 0]), 1, Padding::Valid), dim))
}

/// The `count` largest entries along an axis, in the order that they had.
pub fn kmax_pooling(x: Value<'_>, count: u32, axis: u32) -> Result<Value<'_>> {
    let (x, axis) = x.with_axis(axis)?;
    check_window(x.dim, axis, count)?;
    let (lines, native) = x.around(axis);
    Ok(Value::new(lines.k_max_pool(native, count as usize), x.dim.with(axis, count as usize)?))
}

/// Sums each run of `count` rows of a matrix.
pub fn fold_rows(x: Value<'_>, count: u32) -> Result<Value<'_>> {
    let x = x.of_rank(2, "the input")?;
    if x.dim.get(0).checked_rem(count) != Some(0) {
        fail!(Shape, "the rows of {} do not split into runs of {count}", x.dim);
    }
    let dim = x.dim.with(0, (x.dim.get(0) / count) as usize)?;
    Ok(Value::new(view(x.expr, &[dim.len(), count as usize]).sum_axis(-1), dim))
}

/// Sums each window of `count` columns of a matrix.
pub fn kmh_ngram(x: Value<'_>, count: u32) -> Result<Value<'_>> {
    let x = x.of_rank(2, "the input")?;
    check_window(x.dim, 1, count)?;
    let dim = x.dim.with(1, (x.dim.get(1) - count + 1) as usize)?;
    Ok(Value::new(x.expr.windows(-2, count as usize, 1).sum_axis(-2), dim))
}

fn check_window(dim: Dim, axis: usize, size: u32) -> Result<()> {
    if !(1..=dim.get(axis)).contains(&size) {
        fail!(Shape, "a window of {size} is empty or does not fit in axis {axis} of {dim}");
    }
    Ok(())
}

/// A height and a width, in the native order. DyNet ignores further entries.
fn pair(name: &str, listed: &[u32]) -> Result<[usize; 2]> {
    match *listed {
        [height, width, ..] if height > 0 && width > 0 => Ok([width as usize, height as usize]),
        [height, width, ..] => {
            fail!(Usage, "the {name} is {height} by {width}; expected at least 1 for both")
        }
        _ => fail!(Usage, "the {name} has {} entries; expected a height and a width", listed.len()),
    }
}

/// Applies a native function of images, whose windows have this width and height.
fn on_images<'g>(
    x: Value<'g>,
    window: [usize; 2],
    is_valid: bool,
    function: impl FnOnce(Expr<'g>, Padding) -> Expr<'g>,
) -> Result<Value<'g>> {
    let x = x.of_rank(3, "the image")?;
    if is_valid {
        (0..2).try_for_each(|axis| check_window(x.dim, axis, window[1 - axis] as u32))?;
    }
    let [height, width, channels] = [0, 1, 2].map(|axis| x.dim.get(axis) as usize);
    let images = view(x.expr, &[x.dim.batch() as usize, channels, width, height]).transpose(&[0, 2, 3, 1]);
    let made =
        function(images, if is_valid { Padding::Valid } else { Padding::Same }).transpose(&[0, 3, 1, 2]);
    let extents = shape(made)?;
    Ok(Value::new(made, Dim::new(&[3, 2, 1].map(|axis| extents[axis] as u32))?.batched(x.dim.batch())))
}

/// Slides filters of `{height,width,channels,outputs}` over an image, and adds a bias to each output channel.
pub fn conv2d<'g>(
    x: Value<'g>,
    filters: Value<'g>,
    bias: Option<Value<'g>>,
    stride: &[u32],
    is_valid: bool,
) -> Result<Value<'g>> {
    let (filters, steps) =
        (filters.unbatched("the filter")?.of_rank(4, "the filter")?, pair("stride", stride)?);
    let [channels, outputs] = [2, 3].map(|axis| filters.dim.get(axis));
    if x.dim.get(2) != channels {
        fail!(Shape, "the filter is {} but the image is {}; their channels differ", filters.dim, x.dim);
    }
    let window = pair("filter's window", filters.dim.extents())?;
    let made = on_images(x, window, is_valid, |images, padding| {
        images.conv2d(filters.expr.transpose(&[2, 3, 1, 0]), steps, padding)
    })?;
    match bias {
        None => Ok(made),
        Some(bias) if bias.dim.is_like(&Dim::vector(outputs)) => {
            add(made, bias.reshaped(Dim::new(&[1, 1, outputs])?.batched(bias.dim.batch())))
        }
        Some(bias) => {
            fail!(Shape, "the bias is {}, but the filter of {} has {outputs} outputs", bias.dim, filters.dim)
        }
    }
}

/// The largest element of each window, channel by channel.
pub fn maxpooling2d<'g>(x: Value<'g>, window: &[u32], stride: &[u32], is_valid: bool) -> Result<Value<'g>> {
    let (window, steps) = (pair("window", window)?, pair("stride", stride)?);
    // The width goes first, so that a tie's gradient goes to the top row, as in DyNet.
    let made = on_images(x, window, is_valid, |images, padding| {
        images.max_pool(-3, window[0], steps[0], padding).max_pool(-2, window[1], steps[1], padding)
    })?;
    Ok(made.reshaped(made.dim.resized(x.dim.rank().max(2))?))
}

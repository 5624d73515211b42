//! The positions of the largest elements, in time that is close to that of reading them.

/// So many elements are compared with the bar at once, in a loop that the compiler vectorises.
const CHUNK: usize = 32;

/// Ascending in the order that is wanted: NaN, then larger values first, and then lower positions.
#[inline]
fn key(value: f32, position: usize) -> u64 {
    // Adding zero makes the two zeros one.
    let bits = (value + 0.0).to_bits();
    let descending = if value.is_nan() {
        0
    } else if bits >> 31 == 0 {
        bits ^ u32::MAX >> 1
    } else {
        bits
    };
    u64::from(descending) << 32 | position as u64
}

fn position(key: u64) -> usize {
    key as u32 as usize
}

/// Whether `value` would come before `bar`, which lies at a lower position.
#[inline]
fn beats(value: f32, bar: f32) -> bool {
    (value > bar) | (value.is_nan() & !bar.is_nan())
}

#[inline]
fn any_beats(chunk: &[f32], sign: f32, bar: f32) -> bool {
    chunk.iter().fold(false, |any, &value| any | beats(sign * value, bar))
}

/// The position of the first element in the order of [`largest`].
pub(crate) fn first(values: &[f32], sign: f32) -> usize {
    let (mut best, mut bar) = (0, sign * values.first().copied().unwrap_or(0.0));
    for (start, chunk) in (0..).step_by(CHUNK).zip(values.chunks(CHUNK)) {
        if any_beats(chunk, sign, bar) {
            for (at, &value) in (start..).zip(chunk) {
                (best, bar) = if beats(sign * value, bar) { (at, sign * value) } else { (best, bar) };
            }
        }
    }
    best
}

/// The positions of the `count` largest of `sign * values`, in order. NaN comes first, and ties go to the lower position.
pub(crate) fn largest(values: &[f32], sign: f32, count: usize) -> impl Iterator<Item = usize> + use<> {
    // Candidates pile up to twice the count. The best are then picked, and the worst of those sets the bar.
    let (mut keys, mut bar) = (Vec::with_capacity(values.len().min(2 * count + CHUNK)), None);
    for (start, chunk) in (0..).step_by(CHUNK).zip(values.chunks(CHUNK)).take_while(|_| count > 0) {
        if bar.is_none_or(|bar| any_beats(chunk, sign, bar)) {
            let signed = (start..).zip(chunk).map(|(at, &value)| (at, sign * value));
            keys.extend(
                signed
                    .filter(|&(_, value)| bar.is_none_or(|bar| beats(value, bar)))
                    .map(|(at, value)| key(value, at)),
            );
        }
        if keys.len() >= 2 * count {
            bar = Some(sign * values[position(*keys.select_nth_unstable(count - 1).1)]);
            keys.truncate(count);
        }
    }
    keys.sort_unstable();
    keys.into_iter().take(count).map(position)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_a_stable_sort() {
        let kinds = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0, 1e-40, -1e-40];
        let mut state = 1u32;
        let mut next = |bound: usize| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 8) as usize % bound
        };
        for trial in 0..400 {
            let (len, sign, spread) = (1 + next(300), [1.0, -1.0][trial % 2], [9, 40, 5000][trial % 3]);
            let draw = |at: usize| match next(spread) {
                _ if trial % 7 == 0 => at as f32,
                drawn => kinds.get(drawn).copied().unwrap_or(drawn as f32 - 20.0),
            };
            let values: Vec<f32> = (0..len).map(draw).collect();
            let mut expected = Vec::from_iter(0..len);
            expected.sort_by(|&a, &b| {
                let [a, b] = [a, b].map(|at| sign * values[at]);
                b.partial_cmp(&a).unwrap_or(b.is_nan().cmp(&a.is_nan()))
            });
            assert_eq!(first(&values, sign), expected[0], "{values:?}");
            for count in [0, 1, next(len.min(9)), next(len), len] {
                assert_eq!(Vec::from_iter(largest(&values, sign, count)), expected[..count], "{values:?}");
            }
        }
    }
}

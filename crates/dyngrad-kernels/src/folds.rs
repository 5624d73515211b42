//! Sums and maxima of a slice, in lanes that the compiler keeps in vectors.

/// The sum of `term` of each pair of elements.
#[inline(always)]
pub(crate) fn sum_of_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f64) -> f64 {
    let ((blocks, rest), (others, other_rest)) = (a.as_chunks::<16>(), b[..a.len()].as_chunks::<16>());
    let mut total = 0.0;
    for (&a, &b) in rest.iter().zip(other_rest) {
        total += term(a, b);
    }
    if !blocks.is_empty() {
        // Two sets of lanes take turns, so that an addition need not wait for the one before.
        let (mut lanes, mut resting) = ([0.0; 16], [0.0; 16]);
        for (a, b) in blocks.iter().zip(others) {
            for lane in 0..16 {
                (lanes[lane], resting[lane]) = (resting[lane], lanes[lane] + term(a[lane], b[lane]));
            }
        }
        for lane in 0..16 {
            lanes[lane] += resting[lane];
        }
        total += pairwise(lanes, |a, b| a + b);
    }
    total
}

#[inline(always)]
pub(crate) fn sum_of(values: &[f32], term: impl Fn(f32) -> f64) -> f64 {
    sum_of_pairs(values, values, |value, _| term(value))
}

/// `b` if it is the larger. So a NaN in `b` is passed over.
#[inline(always)]
pub(crate) fn higher(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}

/// The largest of the values that are not NaN, if it is finite, and else 0.
#[inline(always)]
pub(crate) fn peak(values: &[f32]) -> f32 {
    let highest = match values.len() {
        ..16 => values.iter().fold(f32::NEG_INFINITY, |highest, &value| higher(highest, value)),
        16..128 => pairwise(highest_in_lanes::<16>(values), higher),
        _ => pairwise(highest_in_lanes::<16>(&highest_in_lanes::<64>(values)), higher),
    };
    if highest.is_finite() { highest } else { 0.0 }
}

#[inline(always)]
fn highest_in_lanes<const N: usize>(values: &[f32]) -> [f32; N] {
    let (mut lanes, last) = ([f32::NEG_INFINITY; N], &values[values.len() - N..]);
    for lane in 0..N {
        lanes[lane] = higher(lanes[lane], last[lane]);
    }
    for block in values.as_chunks::<N>().0 {
        for lane in 0..N {
            lanes[lane] = higher(lanes[lane], block[lane]);
        }
    }
    lanes
}

/// Combines the lanes in four rounds, where a fold would be a chain of fifteen.
#[inline(always)]
pub(crate) fn pairwise<T: Copy>(mut lanes: [T; 16], combine: impl Fn(T, T) -> T) -> T {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[half + lane]);
        }
    }
    lanes[0]
}

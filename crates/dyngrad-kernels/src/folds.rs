//! Sums and maxima of a slice, in lanes that the compiler keeps in vectors.

/// The sum of `term` of each pair of elements.
#[inline(always)]
pub(crate) fn sum_of_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f64) -> f64 {
    let (whole, mut total) = (a.len() / 16 * 16, 0.0);
    for (&a, &b) in a[whole..].iter().zip(&b[whole..a.len()]) {
        total += term(a, b);
    }
    if whole == 0 {
        return total;
    }
    // A long sum takes twice the lanes, so that an addition need not wait for the one before.
    let doubled = if whole < 128 { 0 } else { whole / 32 * 32 };
    let mut lanes = sums_in_lanes::<16>(&a[doubled..whole], &b[doubled..], &term);
    if doubled > 0 {
        let more = halved::<_, 32, 16>(sums_in_lanes(&a[..doubled], b, &term), |a, b| a + b);
        for lane in 0..16 {
            lanes[lane] += more[lane];
        }
    }
    total + pairwise(lanes, |a, b| a + b)
}

#[inline(always)]
fn sums_in_lanes<const N: usize>(a: &[f32], b: &[f32], term: &impl Fn(f32, f32) -> f64) -> [f64; N] {
    let mut lanes = [0.0; N];
    for (a, b) in a.as_chunks::<N>().0.iter().zip(b.as_chunks::<N>().0) {
        for lane in 0..N {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    in_whole_vectors(lanes)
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
    in_whole_vectors(lanes)
}

/// Combines the first half of the lanes with the second.
#[inline(always)]
fn halved<T: Copy, const N: usize, const HALF: usize>(
    lanes: [T; N],
    combine: impl Fn(T, T) -> T,
) -> [T; HALF] {
    let mut half = [lanes[0]; HALF];
    for lane in 0..HALF {
        half[lane] = combine(lanes[lane], lanes[HALF + lane]);
    }
    half
}

/// Combines the lanes in four rounds, where a fold would be a chain of fifteen.
#[inline(always)]
fn pairwise<T: Copy>(lanes: [T; 16], combine: impl Fn(T, T) -> T + Copy) -> T {
    let [a, b] = halved::<_, 4, 2>(halved::<_, 8, 4>(halved::<_, 16, 8>(lanes, combine), combine), combine);
    combine(a, b)
}

/// Without this, the compiler makes the vectors of the loop before only as wide as the last round of [`pairwise`].
#[inline(always)]
fn in_whole_vectors<T>(lanes: T) -> T {
    std::hint::black_box(lanes)
}

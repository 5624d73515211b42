//! Products of matrices so small that each is one line, and packing it would cost more than multiplying.

/// Which factor of a small product lies in its line as its transpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transposed {
    /// `a b`
    Neither,
    /// `aᵀ b`
    First,
    /// `a bᵀ`
    Second,
}

impl Transposed {
    /// The height, depth and width of a product whose factors and result have these `lens`, none of them zero.
    pub fn extents(lens: [usize; 3]) -> [usize; 3] {
        let height = (lens[0] * lens[2] / lens[1]).isqrt();
        [height, lens[0] / height, lens[2] / height]
    }

    /// Sets `result`, which has these [`extents`](Self::extents). `spare` is as long as `b`.
    #[inline(always)]
    pub(crate) fn multiply(
        self,
        a: &[f32],
        b: &[f32],
        [height, depth, width]: [usize; 3],
        result: &mut [f32],
        spare: &mut [f32],
    ) {
        /// Columns that are summed in registers.
        const COLUMNS: usize = 4;
        let (down, across) = if self == Self::First { (1, height) } else { (depth, 1) };
        let b = match self {
            Self::Second => {
                for inner in 0..depth {
                    (0..width).for_each(|column| spare[inner * width + column] = b[column * depth + inner]);
                }
                spare
            }
            _ => b,
        };
        let len = width.min(COLUMNS);
        for row in 0..height {
            // The last columns may overlap those before.
            for first in (0..width).step_by(COLUMNS).map(|first| first.min(width - len)) {
                let mut sums = [0.0; COLUMNS];
                for inner in 0..depth {
                    let (factor, terms) =
                        (a[row * down + inner * across], &b[inner * width + first..][..len]);
                    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
                }
                result[row * width + first..][..len].copy_from_slice(&sums[..len]);
            }
        }
    }
}

//! Which elements of three rows meet under broadcasting.

/// Pairs the elements of a result with those of two operands. An operand with an axis of length 1
/// repeats along it, and a result sums along it.
#[derive(Clone, Debug)]
pub struct Pairing {
    /// Here and below, the result comes first.
    pub(super) widths: [usize; 3],
    pub(super) runs: Vec<Run>,
    /// The length of every run.
    pub(super) len: usize,
    /// Whether each row moves on within a run, or stays at one element.
    pub(super) advances: [bool; 3],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub starts: [usize; 3],
    /// Whether no earlier run has written these elements of the result.
    pub is_first: bool,
}

impl Pairing {
    /// For a result and two operands whose shapes have one rank, and broadcast.
    pub fn new(shapes: [&[usize]; 3]) -> Self {
        let extents = (0..shapes[0].len()).rev().map(|axis| shapes.map(|shape| shape[axis]));
        let mut axes = extents
            .filter_map(|extents| Some((*extents.iter().find(|&&extent| extent != 1)?, extents)))
            .inspect(|&(joint, extents)| assert!(extents.iter().all(|&own| own == 1 || own == joint)))
            .map(|(joint, extents)| (joint, extents.map(|own| own != 1)))
            .peekable();
        let (mut len, advances) = axes.next().unwrap_or((1, [true; 3]));
        while let Some((extent, _)) = axes.next_if(|&(_, next)| next == advances) {
            len *= extent;
        }
        let mut widths = advances.map(|advances| if advances { len } else { 1 });
        let mut runs = vec![Run { starts: [0; 3], is_first: true }];
        for (extent, moves) in axes {
            let shifted = |entry: usize, run: &Run| Run {
                starts: std::array::from_fn(|row| {
                    run.starts[row] + usize::from(moves[row]) * entry * widths[row]
                }),
                is_first: run.is_first && (moves[0] || entry == 0),
            };
            let entries = (0..extent).flat_map(|entry| runs.iter().map(move |run| (entry, run)));
            runs = entries.map(|(entry, run)| shifted(entry, run)).collect();
            (0..3).filter(|&row| moves[row]).for_each(|row| widths[row] *= extent);
        }
        Self { widths, runs, len, advances }
    }

    /// Each element of the result with a pair that it sums. All have equally many.
    pub fn terms(&self) -> impl Iterator<Item = [usize; 3]> {
        self.runs.iter().flat_map(move |run| {
            (0..self.len).map(move |at| {
                std::array::from_fn(|row| run.starts[row] + usize::from(self.advances[row]) * at)
            })
        })
    }

    pub(super) fn cycles(&self) -> usize {
        self.runs.len() * (4 + self.len / 3)
    }
}

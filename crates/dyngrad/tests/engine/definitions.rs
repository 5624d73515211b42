//! Plain arrays in f64, and the textbook definitions that `arrays.rs` and `layers.rs` compare with.

use crate::reference::positions;

#[derive(Clone, Debug)]
pub struct Plain {
    pub shape: Vec<usize>,
    pub data: Vec<f64>,
}

fn with(list: &[usize], at: usize, value: usize) -> Vec<usize> {
    let mut list = list.to_vec();
    list[at] = value;
    list
}

impl Plain {
    pub fn new(shape: &[usize], mut element: impl FnMut(&[usize]) -> f64) -> Self {
        Self { shape: shape.to_vec(), data: positions(shape).iter().map(|at| element(at)).collect() }
    }

    /// The element at `position`, broadcasting if that has more axes or longer ones.
    pub fn at(&self, position: &[usize]) -> f64 {
        let own = &position[position.len() - self.shape.len()..];
        self.data
            [own.iter().zip(&self.shape).fold(0, |offset, (index, extent)| offset * extent + index % extent)]
    }

    fn line(&self, axis: usize, through: &[usize]) -> Vec<f64> {
        let extra = through.len() - self.shape.len();
        (0..self.shape[axis]).map(|index| self.at(&with(through, extra + axis, index))).collect()
    }

    /// Replaces all the elements along an axis at once.
    pub fn lines(&self, axis: usize, function: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        let len = function(&self.line(axis, &vec![0; self.shape.len()])).len();
        Self::new(&with(&self.shape, axis, len), |at| function(&self.line(axis, at))[at[axis]])
    }

    pub fn reduce(&self, axis: usize, function: impl Fn(&[f64]) -> f64) -> Self {
        let mut result = self.lines(axis, |line| vec![function(line)]);
        result.shape.remove(axis);
        result
    }

    pub fn whole(&self, function: impl Fn(&[f64]) -> f64) -> Self {
        Self::new(&[], |_| function(&self.data))
    }

    /// Maps each row of a matrix, together with the row of `other` that goes with it.
    pub fn zip(&self, other: &Self, function: impl Fn(&[f64], &[f64]) -> Vec<f64>) -> Self {
        let row = |at: &[usize]| function(&self.line(1, at), &other.line(other.shape.len() - 1, at));
        Self::new(&[self.shape[0], row(&[0, 0]).len()], |at| row(at)[at[1]])
    }

    pub fn permuted(&self, axes: &[usize]) -> Self {
        Self::new(&axes.iter().map(|&axis| self.shape[axis]).collect::<Vec<_>>(), |at| {
            self.at(&axes.iter().zip(at).fold(at.to_vec(), |own, (&axis, &index)| with(&own, axis, index)))
        })
    }
}

pub fn total(count: usize, term: impl Fn(usize) -> f64) -> f64 {
    (0..count).map(term).sum()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    total(a.len(), |at| a[at] * b[at])
}

pub fn order(line: &[f64]) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..line.len()).collect();
    indices.sort_by(|&a, &b| line[a].total_cmp(&line[b]));
    indices
}

pub fn sorted(line: &[f64]) -> Vec<f64> {
    order(line).iter().map(|&at| line[at]).collect()
}

pub fn running_sums(line: &[f64]) -> Vec<f64> {
    (1..=line.len()).map(|end| line[..end].iter().sum()).collect()
}

pub fn variance(line: &[f64]) -> f64 {
    let count = line.len() as f64;
    dot(line, line) / count - (line.iter().sum::<f64>() / count).powi(2)
}

pub fn softmax(line: &[f64]) -> Vec<f64> {
    line.iter().map(|x| 1.0 / total(line.len(), |at| (line[at] - x).exp())).collect()
}

/// The distribution that `with_level` gives at the level, found by bisection, where it sums to 1.
fn normalised(with_level: impl Fn(f64) -> Vec<f64>) -> Vec<f64> {
    let (mut low, mut high) = (-20.0, 20.0);
    for _ in 0..64 {
        let middle = (low + high) / 2.0;
        *(if with_level(middle).iter().sum::<f64>() > 1.0 { &mut low } else { &mut high }) = middle;
    }
    with_level(low)
}

pub fn sparsemax(line: &[f64]) -> Vec<f64> {
    normalised(|level| line.iter().map(|x| (x - level).max(0.0)).collect())
}

pub fn sparsemax_loss(x: &[f64], targets: &[f64]) -> f64 {
    let distance = |p: &[f64]| total(x.len(), |at| (p[at] - x[at]).powi(2)) / 2.0;
    distance(targets) - distance(&sparsemax(x))
}

pub fn constrained_softmax(x: &[f64], bounds: &[f64], scale: f64) -> Vec<f64> {
    normalised(|level| x.iter().zip(bounds).map(|(x, bound)| (x - level).exp().min(scale * bound)).collect())
}

pub fn circular(x: &[f64], y: &[f64], index: impl Fn(usize, usize) -> usize) -> Vec<f64> {
    (0..x.len()).map(|i| total(x.len(), |j| x[j] * y[index(i, j) % x.len()])).collect()
}

/// Of a matrix of 3 by 3.
pub fn cofactor(matrix: &[f64], row: usize, column: usize) -> f64 {
    let at = |down: usize, across: usize| matrix[(row + down) % 3 * 3 + (column + across) % 3];
    at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1)
}

pub fn determinant(matrix: &[f64]) -> f64 {
    total(3, |column| matrix[column] * cofactor(matrix, 0, column))
}

/// For each window along an axis of `len`, the entry under each of its places, if there is one.
fn windows(len: usize, size: usize, step: usize, same: bool) -> Vec<Vec<Option<usize>>> {
    let count = if same { len.div_ceil(step) } else { (len - size) / step + 1 };
    let before = if same { ((count - 1) * step + size).saturating_sub(len) / 2 } else { 0 };
    let entry = |place: usize| place.checked_sub(before).filter(|&entry| entry < len);
    (0..count).map(|window| (0..size).map(|place| entry(window * step + place)).collect()).collect()
}

pub fn pooled(x: &Plain, axis: usize, size: usize, step: usize, same: bool) -> Plain {
    x.lines(axis, |line| {
        let largest = |window: &Vec<Option<usize>>| {
            window.iter().flatten().map(|&at| line[at]).fold(f64::MIN, f64::max)
        };
        windows(line.len(), size, step, same).iter().map(largest).collect()
    })
}

pub fn convolved(x: &Plain, filter: &Plain, steps: &[usize], same: bool) -> Plain {
    let (axes, last) = (steps.len(), x.shape.len() - 1);
    let first = last - axes;
    let windows: Vec<_> =
        (0..axes).map(|at| windows(x.shape[first + at], filter.shape[at], steps[at], same)).collect();
    let counts: Vec<_> = windows.iter().map(Vec::len).collect();
    Plain::new(&[&x.shape[..first], &counts, &filter.shape[axes + 1..]].concat(), |at| {
        let term = |place: &Vec<usize>| {
            let under: Option<Vec<_>> =
                (0..axes).map(|axis| windows[axis][at[first + axis]][place[axis]]).collect();
            Some(
                x.at(&[&at[..first], &under?, &place[axes..]].concat())
                    * filter.at(&[place, &at[last..]].concat()),
            )
        };
        positions(&filter.shape[..=axes]).iter().filter_map(term).sum()
    })
}

pub fn attended(q: &Plain, k: &Plain, v: &Plain, heads: usize, causal: bool) -> Plain {
    let (last, outer) = (q.shape.len() - 1, k.shape.len() - 2);
    let (depth, width, keys) = (q.shape[last] / heads, v.shape[outer + 1] / heads, k.shape[outer]);
    Plain::new(&with(&q.shape, last, width * heads), |at| {
        let of_key = |key: usize, column: usize| [&at[..outer], &[key, column]].concat();
        let first = at[last] / width * depth;
        let score = |key| {
            total(depth, |d| q.at(&with(at, last, first + d)) * k.at(&of_key(key, first + d)))
                / (depth as f64).sqrt()
        };
        let seen = if causal { keys - (q.shape[outer] - 1 - at[outer]) } else { keys };
        let weights = softmax(&(0..seen).map(score).collect::<Vec<_>>());
        total(seen, |key| weights[key] * v.at(&of_key(key, at[last])))
    })
}

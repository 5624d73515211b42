//! What each operation means, one scalar at a time.

use dyngrad_kernels::RandomKey;

use super::ops::{NORM_EPSILON, NORM_MOMENTUM};
use super::{Array, Estimate, NORM_WIDTH, Op, Reference, Scalar};

fn axis_of(axis: isize, rank: usize) -> Option<usize> {
    usize::try_from(if axis < 0 { axis + rank as isize } else { axis }).ok().filter(|&axis| axis < rank)
}

pub(super) fn edited(list: &[usize], edit: impl FnOnce(&mut Vec<usize>)) -> Vec<usize> {
    let mut list = list.to_vec();
    edit(&mut list);
    list
}

fn joint_shape(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let rank = a.len().max(b.len());
    let padded = |shape: &[usize]| [&vec![1; rank - shape.len()], shape].concat();
    let pairs = padded(a).into_iter().zip(padded(b));
    pairs.map(|(a, b)| if a == 1 { Some(b) } else { (b == 1 || a == b).then_some(a) }).collect()
}

impl Reference {
    /// The result, or `None` where the library must refuse the call.
    pub fn apply(&self, op: &Op, args: &[Array]) -> Option<Array> {
        let result = self.define(op, args).filter(|result| result.shape.len() <= 8)?;
        // Copies, so that each result has a gradient of its own.
        Some(self.map(&result, |x| (x, 1.0)))
    }

    pub(super) fn define(&self, op: &Op, args: &[Array]) -> Option<Array> {
        let x = || &args[0];
        let parameter = |index: usize| self.parameters.borrow()[index].clone();
        Some(match op {
            Op::Input(data, shape) => self.array(data, shape),
            Op::Parameter(index) => parameter(*index),
            Op::LookupOne(table, index) => self.define(&Op::Select(0, *index), &[parameter(*table)])?,
            Op::Lookup(table, indices) => {
                let table = parameter(*table);
                let count =
                    *table.shape.first().filter(|&&count| indices.iter().all(|&index| index < count))?;
                let shape = edited(&table.shape, |shape| shape[0] = indices.len());
                Array::from_fn(shape, |at| table.at(&edited(&at, |at| at[0] = indices[at[0]] % count)))
            }
            Op::Uniform(shape) => self.draw(shape, RandomKey::uniform),
            Op::Normal(shape) => self.draw(shape, RandomKey::normal),
            Op::Neg => self.map(x(), |x| (-x, -1.0)),
            Op::Abs => each(x(), |x| self.scalar(x.value.abs(), [(x, self.sign(x.estimate()).into())])),
            Op::Sqrt => each(x(), |x| self.power(x, 0.5)),
            Op::Exp => each(x(), |x| self.exp(x)),
            Op::Ln => each(x(), |x| self.scalar(x.value.ln(), [(x, self.power(x, -1.0).estimate())])),
            Op::Tanh => each(x(), |x| self.saturating(x, x.value.tanh(), x.value.cosh().powi(-2))),
            Op::Sigmoid => each(x(), |x| {
                let exp = (-x.value).exp();
                self.saturating(x, 1.0 / (1.0 + exp), exp / (1.0 + exp).powi(2))
            }),
            Op::Relu => {
                each(x(), |x| self.scalar(x.value.max(0.0), [(x, self.sign(x.estimate()).max(0.0).into())]))
            }
            Op::Square => each(x(), |x| self.product(x, x)),
            Op::Plus(constant) => self.map(x(), |x| (x + f64::from(*constant), 1.0)),
            Op::SubtractFrom(constant) => self.map(x(), |x| (f64::from(*constant) - x, -1.0)),
            Op::Dropout(rate) => self.dropout(x(), *rate),
            Op::Add => zip(x(), &args[1], |a, b| self.sum(&[a, b], 1.0))?,
            Op::Sub => self.define(&Op::Add, &[x().clone(), self.define(&Op::Neg, &args[1..])?])?,
            Op::Mul => zip(x(), &args[1], |a, b| self.product(a, b))?,
            Op::Div => zip(x(), &args[1], |a, b| self.product(a, self.power(b, -1.0)))?,
            Op::Maximum | Op::Minimum => zip(x(), &args[1], |a, b| {
                let is_maximum = matches!(op, Op::Maximum);
                let share = 0.5 + self.compare(a, b) * if is_maximum { 0.5 } else { -0.5 };
                let value = if is_maximum { a.value.max(b.value) } else { a.value.min(b.value) };
                self.scalar(value, [(a, share.into()), (b, (1.0 - share).into())])
            })?,
            Op::Matmul => self.matmul(x(), &args[1])?,
            Op::Affine => {
                let product = self.matmul(x(), &args[1])?;
                self.define(&Op::Add, &[product.clone(), args[2].clone()])
                    .filter(|sum| sum.shape == product.shape)?
            }
            Op::MatrixTranspose => {
                let first = x().shape.len().checked_sub(2)?;
                let swapped = |list: &[usize]| edited(list, |list| list.swap(first, first + 1));
                Array::from_fn(swapped(&x().shape), |at| x().at(&swapped(&at)))
            }
            Op::Reshape(shape) => (shape.iter().product::<usize>() == x().elements.len())
                .then(|| Array { shape: shape.clone(), ..x().clone() })?,
            Op::ExpandDims(axis) => {
                let axis = axis_of(*axis, x().shape.len() + 1)?;
                Array { shape: edited(&x().shape, |shape| shape.insert(axis, 1)), ..x().clone() }
            }
            Op::Slice(axis, start, end) => {
                let axis = axis_of(*axis, x().shape.len())
                    .filter(|&axis| start <= end && *end <= x().shape[axis])?;
                Array::from_fn(edited(&x().shape, |shape| shape[axis] = end - start), |at| {
                    x().at(&edited(&at, |at| at[axis] += start))
                })
            }
            Op::Select(axis, index) => {
                axis_of(*axis, x().shape.len()).filter(|&axis| *index < x().shape[axis])?;
                self.reduce(x(), *axis, |line| line[*index])?
            }
            Op::Squeeze(axis) => {
                axis_of(*axis, x().shape.len()).filter(|&axis| x().shape[axis] == 1)?;
                self.define(&Op::Select(*axis, 0), args)?
            }
            Op::Take(axis, indices) => {
                let entries =
                    indices.iter().map(|&index| self.define(&Op::Slice(*axis, index, index + 1), args));
                concat(&entries.collect::<Option<Vec<_>>>()?, *axis)?
            }
            Op::Pick(indices) => {
                let (width, leading) = x().shape.split_last()?;
                let fits = indices.len() == leading.iter().product::<usize>()
                    && indices.iter().all(|index| index < width);
                let mut indices = fits.then_some(indices.iter())?;
                self.reduce(x(), -1, |line| line[*indices.next().unwrap()])?
            }
            Op::Chunk(index) => {
                let width = x().shape.last().filter(|&width| width % 3 == 0)? / 3;
                self.define(&Op::Slice(-1, index * width, (index + 1) * width), args)?
            }
            Op::Concat(axis) => concat(args, *axis)?,
            Op::Stack(axis) => {
                let expanded =
                    args.iter().map(|arg| self.define(&Op::ExpandDims(*axis), std::slice::from_ref(arg)));
                concat(&expanded.collect::<Option<Vec<_>>>()?, *axis)?
            }
            Op::SumOf | Op::MeanOf => {
                let scale = if matches!(op, Op::MeanOf) { 1.0 / args.len() as f64 } else { 1.0 };
                args.iter().all(|arg| arg.shape == x().shape).then_some(())?;
                Array::from_fn(x().shape.clone(), |at| {
                    self.sum(&args.iter().map(|arg| arg.at(&at)).collect::<Vec<_>>(), scale)
                })
            }
            Op::Sum => Array::from_fn(vec![], |_| self.sum(&x().elements, 1.0)),
            Op::Mean => Array::from_fn(vec![], |_| self.sum(&x().elements, 1.0 / x().elements.len() as f64)),
            Op::SumAxis(axis) => self.reduce(x(), *axis, |line| self.sum(line, 1.0))?,
            Op::MeanAxis(axis) => self.reduce(x(), *axis, |line| self.sum(line, 1.0 / line.len() as f64))?,
            Op::LogSumExp => self.chain(&[Op::Exp, Op::SumAxis(-1), Op::Ln], x())?,
            Op::LogSoftmax => {
                self.define(&Op::Sub, &[x().clone(), self.chain(&[Op::LogSumExp, Op::ExpandDims(-1)], x())?])?
            }
            Op::Softmax => self.chain(&[Op::LogSoftmax, Op::Exp], x())?,
            Op::CrossEntropy(labels) => {
                self.chain(&[Op::LogSoftmax, Op::Neg, Op::Pick(labels.clone())], x())?
            }
            Op::Cumsum(axis) => along(x(), *axis, |line, index| self.sum(&line[..=index], 1.0))?,
            Op::MaxAxis(axis) => {
                axis_of(*axis, x().shape.len()).filter(|&axis| x().shape[axis] > 0)?;
                self.reduce(x(), *axis, |line| self.extreme(line, 1.0))?
            }
            Op::Sort(axis) => along(x(), *axis, |line, index| {
                let mut sorted = line.to_vec();
                sorted.sort_by(|&a, &b| self.compare(a, b).partial_cmp(&0.0).unwrap());
                sorted[index]
            })?,
            Op::CircularConvolution => {
                let width = *x().shape.last().filter(|&width| args[1].shape.last() == Some(width))?;
                Array::from_fn(joint_shape(&x().shape, &args[1].shape)?, |at| {
                    let with_last = |last: usize| [&at[..at.len() - 1], &[last]].concat();
                    let opposite = |column: usize| (at[at.len() - 1] + width - column) % width;
                    self.dot((0..width).map(|j| (x().at(&with_last(j)), args[1].at(&with_last(opposite(j))))))
                })
            }
            Op::Attention { heads, causal } => self.attention(args, *heads, *causal)?,
            Op::Messages(messages) => self.messages(messages, args)?,
            Op::EdgeSoftmax(topology) => self.edge_softmax(topology, x())?,
            Op::BatchNorm => self.batch_norm(x())?,
            Op::Custom => {
                self.define(&Op::Mul, &[self.define(&Op::Square, args)?, self.define(&Op::Sum, &args[1..])?])?
            }
        })
    }

    fn chain(&self, ops: &[Op], x: &Array) -> Option<Array> {
        ops.iter().try_fold(x.clone(), |x, op| self.define(op, &[x]))
    }

    fn sign(&self, x: Estimate) -> f64 {
        if x.scale != 0.0 && x.admits(0.0) {
            self.affect(|effects| effects.near_kink = true);
        }
        if x.value == 0.0 { 0.0 } else { x.value.signum() }
    }

    /// The sign of `a - b`. A tie holds in f32 only if both were computed alike, which equal scales show.
    fn compare(&self, a: Scalar, b: Scalar) -> f64 {
        if (a.value, a.scale) == (b.value, b.scale) {
            return 0.0;
        }
        self.sign(a.estimate().plus(Estimate { value: -b.value, scale: b.scale }))
    }

    /// The first of the largest, or with a `direction` of -1 of the smallest.
    pub(super) fn extreme(&self, line: &[Scalar], direction: f64) -> Scalar {
        line.iter()
            .fold(line[0], |best, &next| if self.compare(next, best) == direction { next } else { best })
    }

    /// `function` gives a value and its slope, which is constant.
    fn map(&self, x: &Array, mut function: impl FnMut(f64) -> (f64, f64)) -> Array {
        each(x, |x| {
            let (value, slope) = function(x.value);
            self.scalar(value, [(x, slope.into())])
        })
    }

    /// A function of `x` whose slope changes at the rate `curvature`.
    fn curved(&self, x: Scalar, value: f64, slope: f64, curvature: f64) -> Scalar {
        self.scalar(value, [(x, Estimate { value: slope, scale: slope.hypot(curvature * x.scale) })])
    }

    fn exp(&self, x: Scalar) -> Scalar {
        self.curved(x, x.value.exp(), x.value.exp(), x.value.exp())
    }

    fn power(&self, x: Scalar, exponent: f64) -> Scalar {
        let slope = exponent * x.value.powf(exponent - 1.0);
        self.curved(x, x.value.powf(exponent), slope, slope * (exponent - 1.0) / x.value)
    }

    /// The library takes the slopes of tanh and sigmoid from their values, so they cancel as those near 1.
    fn saturating(&self, x: Scalar, value: f64, slope: f64) -> Scalar {
        self.scalar(
            value,
            [(x, Estimate { value: slope, scale: slope * (1.0 + 2.0 * x.scale) + value.abs() })],
        )
    }

    pub(super) fn product(&self, a: Scalar, b: Scalar) -> Scalar {
        self.dot([(a, b)].into_iter())
    }

    fn dot(&self, pairs: impl Iterator<Item = (Scalar, Scalar)> + Clone) -> Scalar {
        let value = pairs.clone().map(|(a, b)| a.value * b.value).sum();
        self.scalar(value, pairs.flat_map(|(a, b)| [(a, b.estimate()), (b, a.estimate())]))
    }

    pub(super) fn sum(&self, terms: &[Scalar], factor: f64) -> Scalar {
        self.scalar(
            factor * terms.iter().map(|term| term.value).sum::<f64>(),
            terms.iter().map(|&term| (term, factor.into())),
        )
    }

    pub(super) fn softmax(&self, scores: Vec<Scalar>) -> Vec<Scalar> {
        self.define(&Op::Softmax, &[Array { shape: vec![scores.len()], elements: scores }]).unwrap().elements
    }

    fn reduce(&self, x: &Array, axis: isize, mut function: impl FnMut(&[Scalar]) -> Scalar) -> Option<Array> {
        let axis = axis_of(axis, x.shape.len())?;
        Some(Array::from_fn(edited(&x.shape, |shape| _ = shape.remove(axis)), |at| {
            function(
                &(0..x.shape[axis])
                    .map(|index| x.at(&edited(&at, |at| at.insert(axis, index))))
                    .collect::<Vec<_>>(),
            )
        }))
    }

    fn matmul(&self, x: &Array, w: &Array) -> Option<Array> {
        let (depth, leading) =
            x.shape.split_last().filter(|(depth, _)| w.shape.len() <= 2 && w.shape.first() == Some(depth))?;
        Some(Array::from_fn([leading, &w.shape[1..]].concat(), |at| {
            let (row, column) = at.split_at(leading.len());
            let pair = |inner| (x.at(&[row, &[inner]].concat()), w.at(&[&[inner], column].concat()));
            self.dot((0..*depth).map(pair))
        }))
    }

    fn attention(&self, args: &[Array], heads: usize, causal: bool) -> Option<Array> {
        let [queries, keys, values] = args else { unreachable!() };
        if queries.shape.len() == 1 {
            let queries = self.define(&Op::ExpandDims(0), args)?;
            let result = self.attention(&[queries, keys.clone(), values.clone()], heads, causal)?;
            return self.define(&Op::Squeeze(0), &[result]);
        }
        let ([outer @ .., asked, depth], [.., offered, width]) = (&queries.shape[..], &values.shape[..])
        else {
            return None;
        };
        let fits = keys.shape == [outer, &[*offered, *depth]].concat()
            && values.shape == [outer, &[*offered, *width]].concat()
            && [depth, width].iter().all(|&&width| width > 0 && width % heads == 0)
            && (!causal || asked <= offered);
        fits.then_some(())?;
        let (depth, head_width) = (depth / heads, width / heads);
        let mut weights = Vec::new();
        Some(Array::from_fn([outer, &[*asked, *width]].concat(), |at| {
            let [outer @ .., query, column] = &at[..] else { unreachable!() };
            let element = |of: &Array, row: usize, column: usize| of.at(&[outer, &[row, column]].concat());
            if column % head_width == 0 {
                let columns = column / head_width * depth..(column / head_width + 1) * depth;
                let score = |key: usize| {
                    let pairs =
                        columns.clone().map(|at| (element(queries, *query, at), element(keys, key, at)));
                    self.sum(&[self.dot(pairs)], (depth as f64).powf(-0.5))
                };
                let seen = if causal { offered - asked + query + 1 } else { *offered };
                weights = self.softmax((0..seen).map(score).collect());
            }
            self.dot(weights.iter().enumerate().map(|(key, &weight)| (weight, element(values, key, *column))))
        }))
    }

    /// With the gain and the bias that the layer starts with.
    fn batch_norm(&self, x: &Array) -> Option<Array> {
        let rows = x.elements.len() / NORM_WIDTH;
        (x.shape.last() == Some(&NORM_WIDTH) && !(self.training && rows == 1)).then_some(())?;
        let centred = |mean: &Array| self.define(&Op::Sub, &[x.clone(), mean.clone()]);
        let [mean, variance] = if self.training && rows > 0 {
            let means = [Op::Reshape(vec![rows, NORM_WIDTH]), Op::MeanAxis(0)];
            let mean = self.chain(&means, x)?;
            let variance = self.chain(&means, &self.define(&Op::Square, &[centred(&mean)?])?)?;
            self.track(0, &mean, 1.0);
            self.track(1, &variance, rows as f64 / (rows - 1) as f64);
            [mean, variance]
        } else {
            let averages = self.effects.get().averages;
            averages.map(|average| Array::from_fn(vec![NORM_WIDTH], |at| self.constant(average[at[0]])))
        };
        self.define(&Op::Div, &[centred(&mean)?, self.chain(&[Op::Plus(NORM_EPSILON), Op::Sqrt], &variance)?])
    }

    /// Moves a running average towards `factor` times `vector`.
    fn track(&self, average: usize, vector: &Array, factor: f64) {
        let share = f64::from(NORM_MOMENTUM);
        self.affect(|effects| {
            for (old, new) in effects.averages[average].iter_mut().zip(vector.values()) {
                *old = old.times((1.0 - share).into()).plus(new.times((share * factor).into()));
            }
        });
    }

    fn next_key(&self) -> RandomKey {
        self.affect(|effects| {
            effects.draws += 1;
            RandomKey::new(self.seed, 0, effects.draws - 1)
        })
    }

    fn draw(&self, shape: &[usize], distribution: fn(RandomKey, u32) -> f32) -> Array {
        let (key, len) = (self.next_key(), shape.iter().product::<usize>() as u32);
        self.rounded(&(0..len).map(|element| distribution(key, element)).collect::<Vec<_>>(), shape)
    }

    fn dropout(&self, x: &Array, rate: f32) -> Array {
        if !self.training {
            return x.clone();
        }
        let key = self.next_key();
        let mut draws = (0..).map(|element| key.uniform(element));
        self.map(x, |x| {
            let factor = if draws.next().unwrap() < rate { 0.0 } else { 1.0 / (1.0 - f64::from(rate)) };
            (x * factor, factor)
        })
    }
}

fn each(x: &Array, function: impl FnMut(Scalar) -> Scalar) -> Array {
    Array { shape: x.shape.clone(), elements: x.elements.iter().copied().map(function).collect() }
}

fn zip(a: &Array, b: &Array, function: impl Fn(Scalar, Scalar) -> Scalar) -> Option<Array> {
    Some(Array::from_fn(joint_shape(&a.shape, &b.shape)?, |at| function(a.at(&at), b.at(&at))))
}

/// `function` gets the whole line along `axis` through an element, and the element's index in it.
fn along(x: &Array, axis: isize, function: impl Fn(&[Scalar], usize) -> Scalar) -> Option<Array> {
    let axis = axis_of(axis, x.shape.len())?;
    Some(Array::from_fn(x.shape.clone(), |at| {
        let line: Vec<_> =
            (0..x.shape[axis]).map(|index| x.at(&edited(&at, |at| at[axis] = index))).collect();
        function(&line, at[axis])
    }))
}

fn concat(parts: &[Array], axis: isize) -> Option<Array> {
    let axis = axis_of(axis, parts[0].shape.len())?;
    let others =
        |part: &Array| (part.shape.len() > axis).then(|| edited(&part.shape, |shape| shape[axis] = 0));
    parts.iter().all(|part| others(part) == others(&parts[0])).then_some(())?;
    let entries: Vec<_> =
        parts.iter().flat_map(|part| (0..part.shape[axis]).map(move |index| (part, index))).collect();
    Some(Array::from_fn(edited(&parts[0].shape, |shape| shape[axis] = entries.len()), |at| {
        let (part, index) = entries[at[axis]];
        part.at(&edited(&at, |at| at[axis] = index))
    }))
}

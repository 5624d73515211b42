use smallvec::smallvec;

use crate::{Expr, Indices, Init, Parameter, Parameters, Result, VariadicCell, check_fits, fail};

/// The positions after which a loss normalises its totals, which would otherwise grow until they round their
/// differences away.
const NORMALISE_EVERY: usize = 8;
/// What the four nodes of a position take while they are recorded and planned.
const BYTES_PER_POSITION: usize = 1024;

/// A linear-chain conditional random field (Lafferty et al., 2001), over `scores` of `[length, tags]`.
///
/// ```text
/// score(y) = start[y₀] + Σ scores[t, yₜ] + Σ transitions[yₜ₋₁, yₜ] + end[y_last]
/// p(y)     = exp(score(y)) / Σ exp(score(z)), over all sequences z
/// ```
///
/// A transition of `-inf` is forbidden. Under an L2 penalty, use a large finite number instead.
///
/// Python: `Crf(tags)`.
///
/// ```
/// use dyngrad::nn::Crf;
/// use dyngrad::{Device, Graph, Parameters};
///
/// let device = Device::cpu()?;
/// let crf = Crf::new(&Parameters::new(&device, 1), "crf", 2)?;
/// crf.transitions().set(&[0.0, -9.0, 0.0, 0.0])?;
///
/// let graph = Graph::inference(&device);
/// let scores = graph.input(&[1.0, 0.0, 0.0, 2.0], &[2, 2]);
/// assert_eq!(crf.decode(scores)?, [1, 1]);
/// assert!(crf.loss(scores, [1, 1]).to_scalar()? < crf.loss(scores, [0, 1]).to_scalar()?);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Crf {
    transitions: Parameter,
    start: Parameter,
    end: Parameter,
    /// From `ln Σ exp(score)` of the paths that end in each tag, and the next scores, to the same one step on.
    extend: VariadicCell,
}

impl Crf {
    /// Adds `name/transitions` of `[tags, tags]`, and `name/start` and `name/end` of `[tags]`, all zeros.
    pub fn new(parameters: &Parameters, name: &str, tags: usize) -> Result<Self> {
        if tags == 0 {
            fail!(Shape, "layer {name:?}: there are no tags; expected at least one");
        }
        let [transitions, start, end] = parameters.add_layer(name, |scope| {
            let zeros = |name, shape: &[usize]| scope.add(name, shape, Init::Zeros);
            Ok([zeros("transitions", &[tags, tags])?, zeros("start", &[tags])?, zeros("end", &[tags])?])
        })?;
        let weights = transitions.clone();
        let extend = VariadicCell::new(move |graph, args| {
            let &[Some(paths), Some(scores)] = args else { unreachable!("both are always given") };
            smallvec![(graph.parameter(&weights).matrix_transpose() + paths).logsumexp() + scores]
        });
        Ok(Self { transitions, start, end, extend })
    }

    /// The score for going from the row's tag to the column's.
    pub fn transitions(&self) -> &Parameter {
        &self.transitions
    }

    /// The score for starting with each tag.
    pub fn start(&self) -> &Parameter {
        &self.start
    }

    /// The score for ending with each tag.
    pub fn end(&self) -> &Parameter {
        &self.end
    }

    /// `-ln p(tags)`, as a scalar. It is never negative, and is zero for an empty sequence.
    #[track_caller]
    pub fn loss<'g>(&self, scores: Expr<'g>, tags: impl Indices) -> Expr<'g> {
        let graph = scores.graph();
        graph.compose("crf", || {
            let [len, count] = self.check(scores)?;
            let tags = graph.labels_for(tags, &[len, count], count)?;
            if len == 0 {
                return Ok(graph.scalar(0.0));
            }
            // The difference of `ln Σ exp(score)` and the tags' score would cancel. So this adds up
            // `-ln p(yₜ | yₜ₊₁)`, which a constant added to all of a position's totals does not change.
            check_fits(len, BYTES_PER_POSITION + count * size_of::<f32>())?;
            let scores = scores.log_softmax();
            let mut paths = scores.select(0, 0) + &self.start;
            let mut totals = Vec::with_capacity(len);
            totals.push(paths);
            for position in 1..len {
                if position % NORMALISE_EVERY == 0 {
                    paths = paths.log_softmax();
                }
                paths = self.extend.call(graph, &[Some(paths), Some(scores.select(0, position))])[0];
                totals.push(paths);
            }
            let onwards = [
                graph.parameter(&self.transitions).matrix_transpose().take(0, &tags[1..]),
                graph.parameter(&self.end).expand_dims(0),
            ];
            let logits = graph.stack(totals, 0) + graph.concat(onwards, 0);
            // A cross-entropy as `ln(1 + others / own)`, whose value and gradient stay precise near zero. The
            // floor makes a forbidden tag cost infinity, and not NaN, where the others are forbidden too.
            let mut mask = vec![0.0; len * count];
            mask.chunks_mut(count).zip(&tags).for_each(|(row, &tag)| row[tag] = f32::NEG_INFINITY);
            let others = (logits + graph.input(&mask, &[len, count])).logsumexp();
            Ok((others.maximum(f32::MIN) - logits.pick(&tags)).softplus().sum())
        })
    }

    /// The tags with the highest score, by Viterbi's algorithm.
    ///
    /// It reads the scores, so record those of a whole batch before decoding any. NaN or `+inf` among them or
    /// the weights is an error, and so are scores under which every sequence is forbidden.
    #[track_caller]
    pub fn decode(&self, scores: Expr<'_>) -> Result<Vec<usize>> {
        let scores = scores.graph().compose("crf", || self.check(scores).map(|_| scores)).to_vec()?;
        let (transitions, mut paths) = (self.transitions.to_vec()?, self.start.to_vec()?);
        let (end, count) = (self.end.to_vec()?, paths.len());
        if let Some((at, score)) = first_unranked(&scores) {
            let (position, tag) = (at / count, at % count);
            fail!(
                NotFinite,
                "crf: the score of tag {tag} at position {position} is {score}, so no tags are best"
            );
        }
        for (parameter, values) in
            [(&self.transitions, &transitions), (&self.start, &paths), (&self.end, &end)]
        {
            if let Some((_, weight)) = first_unranked(values) {
                fail!(NotFinite, "crf: parameter {:?} holds {weight}, so no tags are best", parameter.name());
            }
        }
        let best_with = |paths: &[f32], next: &dyn Fn(usize) -> f32| {
            let totals = paths.iter().enumerate().map(|(tag, path)| (tag, path + next(tag)));
            totals.reduce(|best, other| if other.1 > best.1 { other } else { best }).unwrap_or_default()
        };
        // For each position after the first and each tag, the best tag before it.
        check_fits(scores.len(), 2 * size_of::<usize>())?;
        let mut before = Vec::with_capacity(scores.len());
        for (position, scores) in scores.chunks_exact(count).enumerate() {
            if position > 0 {
                let best = (0..count).map(|to| best_with(&paths, &|from| transitions[from * count + to]));
                let (tags, totals): (Vec<_>, Vec<_>) = best.unzip();
                before.extend(tags);
                // Only differences matter, and a long sequence's totals would round them away.
                let highest = totals.iter().copied().fold(f32::MIN, f32::max);
                paths = totals.iter().map(|total| total - highest).collect();
            }
            paths.iter_mut().zip(scores).for_each(|(path, score)| *path += score);
        }
        let (last, total) = best_with(&paths, &|tag| end[tag]);
        if !total.is_finite() && !scores.is_empty() {
            fail!(NotFinite, "crf: no sequence of tags has a finite score, so none is best");
        }
        let mut tags = vec![last; scores.len() / count];
        for position in (1..tags.len()).rev() {
            tags[position - 1] = before[(position - 1) * count + tags[position]];
        }
        Ok(tags)
    }

    fn check(&self, scores: Expr<'_>) -> Result<[usize; 2]> {
        match (&scores.shape()?[..], self.start.shape()[0]) {
            (&[len, width], count) if width == count => Ok([len, count]),
            (shape, count) => fail!(Shape, "the scores are {shape:?}; expected [length, {count}]"),
        }
    }
}

/// The first NaN or `+inf`, and its place.
fn first_unranked(values: &[f32]) -> Option<(usize, f32)> {
    values.iter().copied().enumerate().find(|&(_, value)| value.is_nan() || value == f32::INFINITY)
}

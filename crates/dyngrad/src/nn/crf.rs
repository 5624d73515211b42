use crate::error::{Result, fail};
use crate::{Cell, Expr, Indices, Init, Parameter, Parameters};

/// The positions after which a loss settles its totals, which would otherwise grow until they round small terms away.
const STRETCH: usize = 64;

/// A linear-chain conditional random field (Lafferty et al., 2001), over `scores` of `[length, tags]`.
///
/// ```text
/// score(y) = start[y₀] + Σ scores[t, yₜ] + Σ transitions[yₜ₋₁, yₜ] + end[y_last]
/// p(y)     = exp(score(y)) / Σ exp(score(z)), over all sequences z
/// ```
///
/// A transition of `-inf` is forbidden. Under an L2 penalty, use a large finite number instead.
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
    extend: Cell<2, 1>,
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
        let extend = Cell::new(move |[paths, scores]| {
            [(paths.graph().parameter(&weights).matrix_transpose() + paths).logsumexp() + scores]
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

    /// `-ln p(tags)`, as a scalar. It is zero for an empty sequence.
    #[track_caller]
    pub fn loss<'g>(&self, scores: Expr<'g>, tags: impl Indices) -> Expr<'g> {
        let graph = scores.graph();
        graph.compose("crf", || {
            let [len, count] = self.check(scores)?;
            let tags = graph.labels_for(tags, &[len, count], count)?;
            let (Some(&first), Some(&last)) = (tags.first(), tags.last()) else {
                return Ok(graph.scalar(0.0));
            };
            let pairs: Vec<usize> = tags.windows(2).map(|pair| pair[0] * count + pair[1]).collect();
            let moves = [
                graph.parameter(&self.start).slice(0, first..=first),
                graph.parameter(&self.transitions).flatten().take(0, &pairs),
            ];
            // What the given tags score at each position.
            let own =
                graph.concat(moves.map(|part| part.expand_dims(-1)), 0) + scores.pick(&tags).expand_dims(-1);
            let (mut paths, mut losses) = (scores.select(0, 0) + &self.start, Vec::new());
            for position in 1..len {
                if position % STRETCH == 0 {
                    let total = paths.logsumexp();
                    losses.push(total - own.slice(0, position - STRETCH..position).sum());
                    paths -= total;
                }
                [paths] = self.extend.call([paths, scores.select(0, position)]);
            }
            let rest =
                own.slice(0, losses.len() * STRETCH..).sum() + graph.parameter(&self.end).select(0, last);
            losses.push((paths + &self.end).logsumexp() - rest);
            Ok(graph.sum(losses))
        })
    }

    /// The tags with the highest score, by Viterbi's algorithm.
    ///
    /// It reads the scores, so record those of a whole batch before decoding any.
    #[track_caller]
    pub fn decode(&self, scores: Expr<'_>) -> Result<Vec<usize>> {
        let scores = scores.graph().compose("crf", || self.check(scores).map(|_| scores)).to_vec()?;
        let (transitions, mut paths) = (self.transitions.to_vec()?, self.start.to_vec()?);
        let count = paths.len();
        let best_with = |paths: &[f32], next: &dyn Fn(usize) -> f32| {
            let totals = paths.iter().enumerate().map(|(tag, path)| (tag, path + next(tag)));
            totals.reduce(|best, other| if other.1 > best.1 { other } else { best }).unwrap_or_default()
        };
        // For each position after the first and each tag, the best tag before it.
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
        let end = self.end.to_vec()?;
        let mut tags = vec![best_with(&paths, &|tag| end[tag]).0; scores.len() / count];
        for position in (1..tags.len()).rev() {
            tags[position - 1] = before[(position - 1) * count + tags[position]];
        }
        Ok(tags)
    }

    fn check(&self, scores: Expr<'_>) -> Result<[usize; 2]> {
        match (&scores.exact_dimensions()?[..], self.start.shape()[0]) {
            (&[len, width], count) if width == count => Ok([len, count]),
            (shape, count) => fail!(Shape, "the scores are {shape:?}; expected [length, {count}]"),
        }
    }
}

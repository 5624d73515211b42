//! Sums of products in Einstein's notation.

use smallvec::SmallVec;

use super::subscripts::{LABEL_COUNT, Label, Labels, Subscripts, name_of};
use crate::base::error::{Result, fail};
use crate::base::shape::{ROWS, Shape};
use crate::graph::{Expr, Graph};
use crate::tape::Dtype;

/// A pair of matrices with this few multiply-adds costs less by elements than as a node of its own.
const TINY_PRODUCT: usize = 256;
/// But a stack of this many is one node of `matmul`.
const LONG_STACK: usize = 256;
/// A vector times a matrix this small goes by elements, which keeps the matrix's height out of the signatures.
const SMALL_MATRIX: usize = 1 << 14;
/// The next pair is sought among this many terms, so that the search stays short for any number.
const TERMS_SEARCHED: usize = 16;

/// A bit for each label.
type Set = u64;

fn set_of(labels: &[Label]) -> Set {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

/// Those of `labels` that are in `set`, in their order.
fn among(labels: &[Label], set: Set) -> Labels {
    labels.iter().copied().filter(|label| set >> label & 1 == 1).collect()
}

/// An array with a different label for each axis.
struct Term<'g> {
    value: Expr<'g>,
    labels: Labels,
}

impl<'g> Term<'g> {
    /// An axis whose label repeats becomes a diagonal.
    fn new(mut value: Expr<'g>, mut labels: Labels) -> Self {
        let repeat = |labels: &Labels| {
            (0..labels.len()).find_map(|at| Some((labels[..at].iter().position(|&it| it == labels[at])?, at)))
        };
        while let Some((first, second)) = repeat(&labels) {
            value = value.diagonal(0, first as isize, second as isize);
            let label = labels.remove(second);
            labels.remove(first);
            labels.push(label);
        }
        Self { value, labels }
    }

    fn set(&self) -> Set {
        set_of(&self.labels)
    }

    /// Sums over all other axes. Earlier ones go first, so that one of varying length never becomes the last.
    fn keeping(self, kept: Set) -> Self {
        let labels = among(&self.labels, kept);
        if labels.is_empty() {
            return Self { value: self.value.sum(), labels };
        }
        let (mut value, mut axis) = (self.value, 0);
        for label in &self.labels {
            if labels.contains(label) { axis += 1 } else { value = value.sum_axis(axis) }
        }
        Self { value, labels }
    }

    /// With its axes in this order, which may have other labels too.
    fn arranged(&self, order: &[Label]) -> Expr<'g> {
        let place = |label| Some(self.labels.iter().position(|own| own == label)? as isize);
        let axes: SmallVec<[isize; 8]> = order.iter().filter_map(place).collect();
        if axes.is_sorted() { self.value } else { self.value.transpose(&axes) }
    }

    fn is_parameter(&self) -> bool {
        self.value.graph().with_recorder(|recorder| {
            recorder.node(self.value).is_ok_and(|node| recorder.tape().parameter_under(node).is_some())
        })
    }
}

fn reshaped<'g>(value: Expr<'g>, shape: &[usize]) -> Expr<'g> {
    if value.symbolic_shape().is_ok_and(|own| own[..] == *shape) { value } else { value.reshape(shape) }
}

struct Contraction<'a> {
    /// By label.
    extents: [usize; LABEL_COUNT],
    output: &'a [Label],
}

impl<'a> Contraction<'a> {
    fn new(subscripts: &'a Subscripts, shapes: &[Vec<usize>]) -> Result<Self> {
        let (mut extents, mut origins) = ([1; LABEL_COUNT], [0; LABEL_COUNT]);
        for (operand, (labels, shape)) in subscripts.inputs.iter().zip(shapes).enumerate() {
            for (&label, &extent) in labels.iter().zip(shape) {
                let at = usize::from(label);
                if labels.iter().zip(shape).any(|(&other, &length)| other == label && length != extent) {
                    fail!(Shape, "operand {operand} is {shape:?}, whose axes {} differ", name_of(label));
                }
                if extents[at] == 1 {
                    (extents[at], origins[at]) = (extent, operand);
                } else if extent != 1 && extent != extents[at] {
                    fail!(
                        Shape,
                        "{} is {} long in operand {}, which is {:?}, but {extent} in operand {operand}, which is {shape:?}",
                        name_of(label),
                        extents[at],
                        origins[at],
                        shapes[origins[at]]
                    );
                }
            }
        }
        Ok(Self { extents, output: &subscripts.output })
    }

    fn shape(&self, labels: &[Label]) -> Shape {
        labels.iter().map(|&label| self.extents[usize::from(label)]).collect()
    }

    fn size(&self, mut set: Set) -> usize {
        let mut size = 1usize;
        while set != 0 {
            (size, set) = (size.saturating_mul(self.extents[set.trailing_zeros() as usize]), set & (set - 1));
        }
        size
    }

    /// An operand as a term, without the axes that it would repeat.
    fn term<'g>(&self, value: Expr<'g>, labels: &[Label], shape: &[usize]) -> Term<'g> {
        let axes = labels.iter().copied().zip(shape.iter().copied());
        let (labels, shape): (Labels, Shape) =
            axes.filter(|&(label, extent)| self.extents[usize::from(label)] == extent).unzip();
        Term::new(reshaped(value, &shape), labels)
    }

    /// Multiplies the terms two at a time, the cheapest pair that shares an axis first.
    fn run<'g>(&self, mut terms: Vec<Term<'g>>) -> Expr<'g> {
        let mut uses = [0usize; LABEL_COUNT];
        let labels = terms.iter().flat_map(|term| &term.labels[..]).chain(self.output);
        labels.for_each(|&label| uses[usize::from(label)] += 1);
        while terms.len() > 1 {
            let searched = terms.len().saturating_sub(TERMS_SEARCHED)..terms.len();
            let pairs =
                searched.clone().flat_map(|second| (searched.start..second).map(move |it| [it, second]));
            let cost = |pair: &[usize; 2]| {
                let [a, b] = pair.map(|at| terms[at].set());
                (a & b == 0, self.size(a | b))
            };
            let [first, second] = pairs.min_by_key(cost).expect("there are two terms");
            let (right, left) = (terms.remove(second), terms.remove(first));
            left.labels.iter().chain(&right.labels).for_each(|&label| uses[usize::from(label)] -= 1);
            let kept = (0..LABEL_COUNT).fold(0, |set, label| set | Set::from(uses[label] > 0) << label);
            let (left_needs, right_needs) = (kept | right.set(), kept | left.set());
            let product = self.multiply(left.keeping(left_needs), right.keeping(right_needs), kept);
            product.labels.iter().for_each(|&label| uses[usize::from(label)] += 1);
            terms.insert(first, product);
        }
        terms.remove(0).keeping(set_of(self.output)).arranged(self.output)
    }

    fn multiply<'g>(&self, a: Term<'g>, b: Term<'g>, kept: Set) -> Term<'g> {
        let shared = a.set() & b.set();
        // The right one is packed as the weights: the only matrix, or a parameter, or what the result ends with.
        let claim = |term: &Term<'_>| {
            let own = term.set() & !shared;
            (own != 0, term.is_parameter(), self.output.iter().rposition(|label| own >> label & 1 == 1))
        };
        let (left, right) = if claim(&a) > claim(&b) { (b, a) } else { (a, b) };
        let (stacked, summed) = (shared & kept, shared & !kept);
        let (rows, columns) = (left.set() & !shared, right.set() & !shared);
        let work = self.size(rows | summed | columns);
        let ends_in_sum = right.labels.last().is_some_and(|label| summed >> label & 1 == 1);
        let is_light = rows == 0 && (stacked != 0 || ends_in_sum || work <= SMALL_MATRIX);
        let is_tiny =
            stacked != 0 && work <= TINY_PRODUCT && !(LONG_STACK..ROWS).contains(&self.size(stacked));
        if summed == 0 || columns == 0 || is_tiny || (is_light && !right.is_parameter()) {
            return self.by_elements(left, right).keeping(kept);
        }

        let [stack, inner, columns] = [stacked, summed, columns].map(|set| among(&right.labels, set));
        let rows = among(&left.labels, rows);
        let merged = |term: &Term<'g>, groups: [&[Label]; 2]| {
            let sizes = [&stack[..], groups[0], groups[1]].map(|labels| self.size(set_of(labels)));
            let order = [&stack[..], groups[0], groups[1]].concat();
            reshaped(term.arranged(&order), &sizes[usize::from(stack.is_empty())..])
        };
        let weights = match ends_in_sum {
            // A product reads such weights in place.
            true => merged(&right, [&columns, &inner]).matrix_transpose(),
            false => merged(&right, [&inner, &columns]),
        };
        let product = merged(&left, [&rows, &inner]).matmul(weights);
        let labels: Labels = stack.iter().chain(&rows).chain(&columns).copied().collect();
        Term { value: reshaped(product, &self.shape(&labels)), labels }
    }

    /// The product with an axis for every label of either, in an order that moves the fewest elements.
    fn by_elements<'g>(&self, a: Term<'g>, b: Term<'g>) -> Term<'g> {
        let all = a.set() | b.set();
        let mut labels = among(self.output, all);
        if set_of(&labels) != all {
            let (small, large) = if a.set() & b.set() == b.set() { (&b, &a) } else { (&a, &b) };
            labels = large.labels.clone();
            let mut place = 0;
            for &label in &small.labels {
                match labels.iter().position(|&known| known == label) {
                    Some(at) => place = at,
                    None => labels.insert(place, label),
                }
                place += 1;
            }
        }
        let spread = |term: &Term<'g>| {
            let extent =
                |label| if term.labels.contains(label) { self.extents[usize::from(*label)] } else { 1 };
            let first = labels.iter().position(|label| term.labels.contains(label)).unwrap_or(labels.len());
            reshaped(term.arranged(&labels), &labels[first..].iter().map(extent).collect::<Shape>())
        };
        Term { value: spread(&a) * spread(&b), labels }
    }
}

impl Graph {
    /// A sum of products, as in NumPy: `"ij,jk->ik"` is the matrix product. Each operand has a letter for each axis,
    /// and the letters that are not after `->` are summed over. Without `->`, the result has those that come once,
    /// in alphabetical order.
    ///
    /// A letter that repeats within an operand takes a diagonal, `...` stands for any further axes, and axes of
    /// length 1 broadcast. The operands are multiplied in pairs, the cheapest first, and calls batch as those
    /// products do.
    ///
    /// Python: `dg.einsum(subscripts, *operands)`.
    #[track_caller]
    pub fn einsum<'g>(&'g self, subscripts: &str, operands: impl IntoIterator<Item = Expr<'g>>) -> Expr<'g> {
        let operands: SmallVec<[_; 4]> = operands.into_iter().collect();
        self.compose("einsum", || {
            let shapes = operands.iter().map(|&it| self.check(it)?.shape()).collect::<Result<Vec<_>>>()?;
            let subscripts = Subscripts::parse(subscripts, &shapes)?;
            let contraction = Contraction::new(&subscripts, &shapes)?;
            let described = operands.iter().zip(&subscripts.inputs).zip(&shapes);
            let terms = described.map(|((&value, labels), shape)| {
                contraction.term(value.astype(Dtype::Float32), labels, shape)
            });
            Ok(contraction.run(terms.collect()))
        })
    }
}

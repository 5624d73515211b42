//! Indices and labels.

use std::panic::Location;

use dyngrad_kernels::integer_in;
use dyngrad_topology::Id;
use smallvec::{SmallVec, smallvec};

use crate::base::error::{Error, ErrorKind, Result, fail};
use crate::base::memory::check_fits;
use crate::base::shape::{Shape, checked_len, split_rows};
use crate::graph::{Expr, Graph, Recorder, index_in};
use crate::primitives::indices::{Checked, check_indices};
use crate::tape::operations::CheckIndices;
use crate::tape::{Handle, Kind, Node, NodeId, Tape};

/// About what recording takes for each index, in all its copies.
pub const INDEX_BYTES: usize = 32;

/// One index or many: a `usize` or an array of them, a slice or `&Vec` of any [`Id`], or an [`Expr`].
///
/// An expression holds integers, such as those of [`Expr::argmax`], or floats that are whole numbers. It is not read, so
/// batching goes on. If it turns out to be out of range, what is made from it fails with the line of the call.
pub trait Indices: sealed::ToIndices {}

impl<T: sealed::ToIndices> Indices for T {}

/// Indices in row-major order, and the shape that they come in.
pub struct IndexList {
    pub(super) values: SmallVec<[usize; 4]>,
    pub(super) shape: Shape,
    /// If they have yet to be computed, in place of `values`.
    pub(super) computed: Option<Computed>,
}

#[derive(Clone, Copy)]
pub(super) struct Computed {
    /// The address of the graph.
    graph: usize,
    handle: Handle,
    from_end: bool,
}

/// An operation's name, and where it was called.
pub(super) type Call = (&'static str, &'static Location<'static>);

impl IndexList {
    /// `values` must have an index for each position in `shape`.
    #[inline]
    pub fn new(values: SmallVec<[usize; 4]>, shape: &[usize]) -> Self {
        assert_eq!(values.len(), shape.iter().product::<usize>());
        Self { values, shape: Shape::from_slice(shape), computed: None }
    }

    /// The indices in an expression. With `from_end`, a negative one counts from the end of its axis.
    pub fn of(expr: Expr<'_>, from_end: bool) -> Result<Self> {
        expr.graph().with_recorder(|recorder| Self::within(recorder, expr, from_end))
    }

    fn within(recorder: &mut Recorder<'_, '_>, expr: Expr<'_>, from_end: bool) -> Result<Self> {
        let (node, is_tracing) = (recorder.node(expr)?, recorder.is_tracing());
        let tape = recorder.tape();
        let shape = Shape::from_slice(tape.shape(node));
        if let Some(words) = data(tape, node, is_tracing)? {
            match words.map(|word| index_in(word, tape[node].dtype())).collect() {
                Err(_) if from_end && tape[node].is_integer() => {}
                values => return Ok(Self { values: values?, shape, computed: None }),
            }
        }
        let computed = Computed { graph: address(expr.graph()), handle: tape.handle(node), from_end };
        Ok(Self { values: SmallVec::new(), shape, computed: Some(computed) })
    }

    /// Whether there is an index for each position in `shape`, either in that shape or as a flat list.
    pub(super) fn has_one_for_each(&self, shape: &[usize]) -> bool {
        let count =
            |shape: &[usize]| shape.iter().fold(1usize, |count, &extent| count.saturating_mul(extent));
        count(&self.shape) == count(shape) && (self.shape.len() <= 1 || self.shape[..] == *shape)
    }

    /// The indices as a class for each row of an array of `shape`.
    #[inline]
    pub(super) fn as_labels(
        &self,
        recorder: &mut Recorder<'_, '_>,
        call: Call,
        shape: &[usize],
    ) -> Result<Checked> {
        let (leading, classes) = split_rows(shape);
        if !self.has_one_for_each(leading) {
            fail!(
                Shape,
                "the scores are {shape:?} but the labels are {:?}; expected {leading:?}",
                self.shape
            );
        }
        self.below(recorder, call, classes, |label| {
            format!("label {label} is out of range for scores of {shape:?}, with {classes} classes")
        })
    }

    /// The indices, which must be below `bound`. `describe` says what is wrong with one that is known not to be.
    #[inline]
    pub(super) fn below(
        &self,
        recorder: &mut Recorder<'_, '_>,
        call: Call,
        bound: usize,
        describe: impl FnOnce(usize) -> String,
    ) -> Result<Checked> {
        if let Some(computed) = self.computed {
            return computed.below(recorder, call, bound);
        }
        match self.values.iter().find(|&&index| index >= bound) {
            Some(&index) => Err(Error::new(ErrorKind::Index, describe(index))),
            None => Ok(Checked::Listed(self.values.iter().map(|&index| index as u32).collect())),
        }
    }
}

/// The words of an input, which can be checked at once, unless the next call of a cell may have another in its place.
fn data(tape: &Tape, node: NodeId, is_tracing: bool) -> Result<Option<impl Iterator<Item = f32>>> {
    let Node { view, rows, width, .. } = tape[node];
    let (Kind::Input(first), false) = (tape[view.base].kind, is_tracing) else { return Ok(None) };
    check_fits((rows * width) as usize, INDEX_BYTES)?;
    let offsets = (0..rows).flat_map(move |row| (0..width).map(move |column| row * view.stride + column));
    Ok(Some(offsets.map(move |offset| tape.inputs[(first + view.offset + offset) as usize])))
}

impl Expr<'_> {
    /// Whether it is an input of integers that are all positions below `bound`, and so can serve as indices where it lies.
    pub(super) fn is_known_below(self, bound: usize) -> Result<bool> {
        self.graph().with_recorder(|recorder| {
            let (node, is_tracing) = (recorder.node(self)?, recorder.is_tracing());
            let tape = recorder.tape();
            let (Kind::Input(first), true) = (tape[node].kind, tape[node].is_integer() && !is_tracing) else {
                return Ok(false);
            };
            let words = &tape.inputs[first as usize..][..tape[node].len() as usize];
            Ok((words.iter().fold(0, |highest, word| word.to_bits().max(highest)) as usize) < bound)
        })
    }

    /// The elements of an expression of integers, if they need not be computed.
    pub(super) fn known_integers(self) -> Result<Option<Vec<i32>>> {
        self.graph().with_recorder(|recorder| {
            let (node, is_tracing) = (recorder.node(self)?, recorder.is_tracing());
            Ok(data(recorder.tape(), node, is_tracing)?.map(|words| words.map(integer_in).collect()))
        })
    }
}

fn address(graph: &Graph) -> usize {
    std::ptr::from_ref(graph).addr()
}

impl Computed {
    fn within(self, graph: &Graph) -> Result<Expr<'_>> {
        if self.graph != address(graph) {
            fail!(Stale, "the operands belong to different graphs");
        }
        Ok(self.handle.within(graph))
    }

    #[inline(never)]
    fn below(self, recorder: &mut Recorder<'_, '_>, call: Call, bound: usize) -> Result<Checked> {
        let node = recorder.node(self.within(recorder.graph())?)?;
        // It also keeps out the symbol for the rows of a trace.
        checked_len(&[bound])?;
        if bound == 0 && recorder.tape()[node].len() > 0 {
            fail!(Index, "any index is out of range for a length of 0");
        }
        let key = CheckIndices { from_end: self.from_end, site: recorder.call_site(call) };
        check_indices(recorder.tape(), key, node, bound)
    }
}

impl Graph {
    /// Indices as integers that are below `bound`, for use within a composed operation.
    #[track_caller]
    pub(super) fn checked_indices(
        &self,
        indices: impl Indices,
        bound: usize,
        describe: impl FnOnce(usize) -> String,
    ) -> Expr<'_> {
        let call = ("indices", Location::caller());
        self.record(call.0, |recorder| {
            let indices = indices.to_index_list(recorder)?;
            indices.below(recorder, call, bound, describe)?.to_node(recorder.tape(), &indices.shape)
        })
    }

    /// A class for each row of an array of `shape`, as integers, for use within a composed operation.
    #[track_caller]
    pub(super) fn checked_labels(&self, labels: impl Indices, shape: &[usize]) -> Expr<'_> {
        let call = ("labels", Location::caller());
        self.record(call.0, |recorder| {
            let labels = labels.to_index_list(recorder)?.as_labels(recorder, call, shape)?;
            labels.to_node(recorder.tape(), split_rows(shape).0)
        })
    }

    /// A class for each row of an array of `shape`, for use within a composed operation. Computed labels are read.
    ///
    /// Python: `numpy.asarray(labels)`.
    #[track_caller]
    pub fn labels_for(&self, labels: impl Indices, shape: &[usize], classes: usize) -> Result<Vec<usize>> {
        let mut labels = self.with_recorder(|recorder| labels.to_index_list(recorder))?;
        if let Some(computed) = labels.computed.take() {
            labels.values = computed.within(self)?.to_indices()?.into();
        }
        let (call, shape) = (("labels_for", Location::caller()), [split_rows(shape).0, &[classes]].concat());
        self.with_recorder(|recorder| labels.as_labels(recorder, call, &shape))?;
        Ok(labels.values.into_vec())
    }
}

mod sealed {
    use super::*;

    pub trait ToIndices {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList>;
    }

    impl ToIndices for IndexList {
        #[inline]
        fn to_index_list(self, _: &mut Recorder<'_, '_>) -> Result<IndexList> {
            Ok(self)
        }
    }

    impl ToIndices for usize {
        #[inline]
        fn to_index_list(self, _: &mut Recorder<'_, '_>) -> Result<IndexList> {
            Ok(IndexList { values: smallvec![self], shape: Shape::new(), computed: None })
        }
    }

    impl<I: Id> ToIndices for &[I] {
        fn to_index_list(self, _: &mut Recorder<'_, '_>) -> Result<IndexList> {
            check_fits(self.len(), INDEX_BYTES)?;
            let mut values = SmallVec::with_capacity(self.len());
            for &index in self {
                values.push(index.try_into().or_else(|_| fail!(Index, "index {index} is out of range"))?);
            }
            Ok(IndexList { values, shape: smallvec![self.len()], computed: None })
        }
    }

    impl<I: Id> ToIndices for &Vec<I> {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            self.as_slice().to_index_list(recorder)
        }
    }

    impl<const N: usize> ToIndices for &[usize; N] {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            self.as_slice().to_index_list(recorder)
        }
    }

    impl<const N: usize> ToIndices for [usize; N] {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            self.as_slice().to_index_list(recorder)
        }
    }

    impl ToIndices for Expr<'_> {
        fn to_index_list(self, recorder: &mut Recorder<'_, '_>) -> Result<IndexList> {
            IndexList::within(recorder, self, false)
        }
    }
}

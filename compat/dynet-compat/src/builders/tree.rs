use std::collections::BTreeMap;

use dyngrad::Result;
use dyngrad::nn::TreeLstm;
use smallvec::{SmallVec, smallvec};

use super::frame::{self, Frame, Parts};
use super::protocol::{self, Binding, Identity, Sizes, check_rates, check_rows, check_state, not_started};
use super::{Builder, TreeKind};
use crate::{Collection, Expression, Graph, fail};

/// One of DyNet's three tree builders. Nodes are added children first, and known by their ids.
#[derive(Debug)]
pub struct TreeBuilder {
    lstm: TreeLstm,
    collection: Collection,
    kind: TreeKind,
    sizes: Sizes,
    binding: Binding,
    tree: Option<Tree>,
}

#[derive(Debug)]
struct Tree {
    /// It may be empty.
    initial: Parts,
    /// By id: a whole state in an N-ary tree, and only the output in the others.
    nodes: BTreeMap<i32, Parts>,
    /// With it, ids below it may come in any order.
    declared: Option<i32>,
}

impl TreeBuilder {
    /// Adds the builder's parameters to a new sub-collection of `parent`.
    pub fn new(parent: &Collection, kind: TreeKind, layers: u32, inputs: u32, units: u32) -> Result<Self> {
        let sizes = Sizes { layers: layers as usize, inputs, units };
        let Builder { layer: lstm, collection } =
            parent.add_tree_lstm(kind, sizes.layers, inputs as usize, units as usize)?;
        Ok(Self {
            binding: Binding::new(lstm.parameters().iter()),
            lstm,
            collection,
            kind,
            sizes,
            tree: None,
        })
    }

    /// Which builder it is.
    pub fn kind(&self) -> TreeKind {
        self.kind
    }

    /// The builder's own collection.
    pub fn collection(&self) -> &Collection {
        &self.collection
    }

    /// Ends any tree, and binds the builder to `graph`. Unless `update`, its parameters are constants there.
    pub fn reset(&mut self, graph: &Graph, update: bool) -> Result<()> {
        self.binding.reset(graph, update).map(|()| self.tree = None)
    }

    /// Forgets all nodes. `initial` is empty, or each layer's `c` and then each layer's `h`.
    pub fn start(&mut self, graph: &Graph, initial: &[Expression]) -> Result<()> {
        self.binding.check(graph)?;
        let rows = self.sizes.units / if self.kind == TreeKind::Bidirectional { 2 } else { 1 };
        check_state(graph, initial, [0, 2 * self.sizes.layers], rows)?;
        self.tree = Some(Tree { initial: initial.into(), nodes: BTreeMap::new(), declared: None });
        Ok(())
    }

    /// Lets the ids of this tree be any below `count`, in any order.
    pub fn set_node_count(&mut self, graph: &Graph, count: i32) -> Result<()> {
        self.binding.check(graph)?;
        let Some(tree) = &mut self.tree else { return not_started() };
        if count < 0 {
            fail!(Usage, "the number of nodes is {count}");
        }
        tree.nodes.split_off(&count);
        tree.declared = Some(count);
        Ok(())
    }

    /// Adds a node, and returns its output.
    pub fn add_node(
        &mut self,
        graph: &Graph,
        id: i32,
        children: &[i32],
        input: Expression,
    ) -> Result<Expression> {
        self.binding.check(graph)?;
        let Some(tree) = &mut self.tree else { return not_started() };
        tree.check_id(id)?;
        check_rows(graph, input, "the input", self.sizes.inputs)?;
        let (Sizes { layers, inputs, units }, is_nary) = (self.sizes, matches!(self.kind, TreeKind::Nary(_)));
        if !is_nary && !children.is_empty() && inputs != units {
            fail!(
                Shape,
                "children are read like inputs, so input_dim {inputs} must equal hidden_dim {units}"
            );
        }
        let parts = graph.record_all("tree_lstm", || {
            let (x, initial) = (graph.operand(input)?, graph.operands(&tree.initial)?);
            let child = |id| match tree.nodes.get(id) {
                Some(parts) => graph.operands(parts),
                None => fail!(Index, "child {id} has not been added"),
            };
            let children: SmallVec<[_; 2]> = children.iter().map(child).collect::<Result<_>>()?;
            let frame = Frame::of(children.iter().flatten().chain(&initial).chain([&x]))?;
            let state = |parts| frame::state(graph, parts, layers, |part| frame.all_rows(part));
            let children: SmallVec<[_; 2]> = children.iter().map(|child| state(child)).collect();
            let node = self.binding.with_weights(graph, || {
                self.lstm.node_from(&state(&initial), Some(frame.rows(x)), &children)
            });
            if is_nary {
                frame::keep(graph, &node)
            } else {
                Ok(smallvec![graph.keep(frame::result(node.output())?)?])
            }
        })?;
        let output = parts[parts.len() - 1];
        tree.nodes.insert(id, parts);
        Ok(output)
    }

    /// Sets the rate for each layer's input and for the `h` that its gates read.
    pub fn set_dropout(&mut self, rate: f32) -> Result<()> {
        check_rates(&[rate]).map(|()| self.lstm = self.lstm.clone().with_dropout(rate, rate))
    }

    /// Takes the values of an N-ary builder of the same sizes. The other kinds cannot.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        if !matches!(self.kind, TreeKind::Nary(_)) {
            fail!(Usage, "a {} cannot copy another's parameters", self.kind.name());
        }
        protocol::copy(self.identity(), source.identity())
    }

    fn identity(&self) -> Identity<'_> {
        (self.kind.name(), self.sizes, self.lstm.parameters())
    }
}

impl Tree {
    fn check_id(&self, id: i32) -> Result<()> {
        match (self.declared, self.nodes.len() as i32) {
            (Some(count), _) if !(0..count).contains(&id) => {
                fail!(Index, "id {id} is out of range for {count} nodes")
            }
            (None, next) if id != next => {
                fail!(Index, "the id is {id}; expected {next}, since the number of nodes has not been set")
            }
            _ => Ok(()),
        }
    }
}

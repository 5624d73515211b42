//! Runs a function over a forest or DAG, a level at a time.

pub(crate) mod hosted;

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use dyngrad_kernels::Domain;
use dyngrad_topology::{Id, Topology};

use crate::base::error::{Result, fail};
use crate::base::memory::check_fits;
use crate::graph::{Expr, Graph};
use crate::ops::Reduce;
use crate::primitives::messages::check_rows;

/// While a fold is made: the levels, the sorted nodes with room to grow, and what is kept.
const BYTES_PER_NODE: usize = 96;

/// An order in which to give each node of a forest or DAG a state, from the states of its children.
///
/// Make one for each graph or [batch](Topology::batch), and [`run`](Self::run) it as often as you like.
///
/// ```
/// use dyngrad::{Device, Fold, Graph, Topology};
///
/// // (3 - 1) * 5, with an edge from each child to its parent.
/// let tree = Topology::from_edges(5, [(0, 2), (1, 2), (2, 4), (3, 4)])?;
/// let (number, minus, times) = (0, 1, 2);
/// let fold = Fold::up(&tree)?.with_types(&[number, number, minus, number, times])?;
///
/// let graph = Graph::inference(&Device::cpu()?);
/// let numbers = graph.input(&[3.0, 1.0, 0.0, 5.0, 0.0], &[5, 1]);
/// let [values] = fold.run(&graph, [1], |level| {
///     if level.node_type() == number {
///         return [level.node_rows(numbers)];
///     }
///     let [[left], [right]] = level.children();
///     [if level.node_type() == minus { left - right } else { left * right }]
/// });
/// assert_eq!(values.to_vec()?, [3.0, 1.0, 2.0, 5.0, 10.0]);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[derive(Clone)]
pub struct Fold {
    /// Its edges run from children to parents.
    topology: Topology,
    /// All nodes, group after group.
    order: Vec<u32>,
    groups: Vec<Group>,
    /// By node: its group, and its row in that.
    places: Vec<[u32; 2]>,
}

/// Nodes of one height and type.
#[derive(Clone)]
struct Group {
    height: usize,
    node_type: usize,
    nodes: Range<usize>,
    /// From each edge into the group to its node.
    block: OnceLock<Topology>,
}

impl Fold {
    /// Follows the edges, so a node's children are its predecessors. A cycle is an error that names it.
    pub fn up(topology: &Topology) -> Result<Self> {
        check_fits(topology.node_count(), BYTES_PER_NODE)?;
        let levels = topology.topological_levels()?;
        let nodes = levels
            .iter()
            .enumerate()
            .flat_map(|(height, nodes)| nodes.iter().map(move |&node| (height, 0, node)));
        Ok(Self::grouped(topology.clone(), nodes.collect()))
    }

    /// Goes against the edges, so it starts at the roots, and a node's "children" are its successors.
    pub fn down(topology: &Topology) -> Result<Self> {
        Self::up(&topology.reversed())
    }

    /// Gives each node a type, which is otherwise 0. The nodes of one [`Level`] all have the same.
    pub fn with_types(self, types: &[impl Id]) -> Result<Self> {
        if types.len() != self.order.len() {
            fail!(
                Shape,
                "with_types: there are {} types, but the graph has {} nodes",
                types.len(),
                self.order.len()
            );
        }
        check_fits(types.len(), BYTES_PER_NODE)?;
        let typed =
            (0..).zip(types).zip(&self.places).map(|((node, &given), &[group, _])| match given.try_into() {
                Ok(node_type) => Ok((self.groups[group as usize].height, node_type, node)),
                Err(_) => fail!(Index, "with_types: node {node} has the type {given}, which is out of range"),
            });
        Ok(Self::grouped(self.topology.clone(), typed.collect::<Result<_>>()?))
    }

    /// From the height, type and id of each node.
    fn grouped(topology: Topology, mut nodes: Vec<(usize, usize, u32)>) -> Self {
        nodes.sort_unstable();
        let (mut groups, mut places, mut end) = (Vec::new(), vec![[0; 2]; nodes.len()], 0);
        for members in nodes.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            (0..)
                .zip(members)
                .for_each(|(row, member)| places[member.2 as usize] = [groups.len() as u32, row]);
            let (height, node_type, _) = members[0];
            groups.push(Group { height, node_type, nodes: end..end + members.len(), block: OnceLock::new() });
            end += members.len();
        }
        Self { topology, order: nodes.into_iter().map(|(.., node)| node).collect(), groups, places }
    }

    /// Calls `function` for each level, and returns the states of all nodes, in order of id.
    ///
    /// A state is `S` rows of these `widths`. The function gives them for all of a level's nodes at once, as
    /// matrices of `[nodes, width]`; usually it calls a [`Cell`](crate::Cell). Folds over separate graphs batch together.
    #[track_caller]
    pub fn run<'g, const S: usize>(
        &self,
        graph: &'g Graph,
        widths: [usize; S],
        mut function: impl FnMut(&Level<'_, 'g, S>) -> [Expr<'g>; S],
    ) -> [Expr<'g>; S] {
        let mut by_group: Vec<[Expr<'g>; S]> = Vec::with_capacity(self.groups.len());
        for group in &self.groups {
            let states = States { graph, widths, of_group: &|group, part| by_group[group][part] };
            let made = function(&Level { fold: self, group, states });
            by_group.push(std::array::from_fn(|part| group.checked(graph, made[part], part, widths[part])));
        }
        States { graph, widths, of_group: &|group, part| by_group[group][part] }.of_all_nodes(self)
    }
}

impl Group {
    /// One part of the nodes' states, if it has their number of rows and this width.
    #[track_caller]
    fn checked<'g>(&self, graph: &'g Graph, given: Expr<'g>, part: usize, width: usize) -> Expr<'g> {
        let expected = [self.nodes.len(), width];
        graph.compose("fold", || match graph.check(given)?.symbolic_shape()? {
            shape if shape[..] == expected => Ok(given),
            shape => fail!(Shape, "part {part} of a level's state is {shape:?}; expected {expected:?}"),
        })
    }
}

impl fmt::Debug for Fold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fold({} nodes in {} levels)", self.order.len(), self.groups.len())
    }
}

#[derive(Clone, Copy)]
struct States<'a, 'g, const S: usize> {
    graph: &'g Graph,
    widths: [usize; S],
    /// From a group's number and a part's.
    of_group: &'a dyn Fn(usize, usize) -> Expr<'g>,
}

impl<'g, const S: usize> States<'_, 'g, S> {
    #[track_caller]
    fn of_all_nodes(&self, fold: &Fold) -> [Expr<'g>; S] {
        // A cell that folds would fix the rows that it picks.
        self.graph.with_recorder(|recorder| {
            recorder.forbid_tracing();
            recorder.tape().has_levels = true;
        });
        self.gather(fold.places.iter().copied())
    }

    #[track_caller]
    fn gather(&self, places: impl ExactSizeIterator<Item = [u32; 2]> + Clone) -> [Expr<'g>; S] {
        let rows = |part: usize| {
            self.graph.gather_rows(
                |group| (self.of_group)(group as usize, part),
                places.clone(),
                self.widths[part],
            )
        };
        let gathered = self.graph.try_compose("fold", || Ok(std::array::from_fn(rows)));
        gathered.unwrap_or_else(|failed| [failed; S])
    }
}

/// Nodes of one type whose children all have their states. Its *edges* are those from the children: node
/// after node, and for each in order of id.
pub struct Level<'a, 'g, const S: usize> {
    fold: &'a Fold,
    group: &'a Group,
    states: States<'a, 'g, S>,
}

impl<'g, const S: usize> Level<'_, 'g, S> {
    /// The nodes, in order of id.
    pub fn nodes(&self) -> &[u32] {
        &self.fold.order[self.group.nodes.clone()]
    }

    /// Their type, from [`Fold::with_types`].
    pub fn node_type(&self) -> usize {
        self.group.node_type
    }

    /// Whether the nodes have children. Either all do or none does.
    pub fn has_children(&self) -> bool {
        self.group.height > 0
    }

    /// The nodes' rows, from `features` of the whole graph.
    #[track_caller]
    pub fn node_rows(&self, features: Expr<'g>) -> Expr<'g> {
        self.rows("node_rows", features, Domain::Target, self.nodes())
    }

    /// The edges' rows, from `features` of the whole graph.
    #[track_caller]
    pub fn edge_rows(&self, features: Expr<'g>) -> Expr<'g> {
        self.rows("edge_rows", features, Domain::Edge, &self.edges())
    }

    fn edges(&self) -> Vec<u32> {
        let edges = self.fold.topology.incoming().edges();
        self.positions().map(|at| edges[at]).collect()
    }

    /// The states of each node's `K` children, in order of edge id. Any other number of children is an
    /// error, except that leaves get zeros.
    #[track_caller]
    pub fn children<const K: usize>(&self) -> [[Expr<'g>; S]; K] {
        match self.same_for_each_child(K) {
            Some(states) => [states; K],
            None => std::array::from_fn(|child| self.child(child)),
        }
    }

    /// The zeros of leaves, or the failure of nodes without `count` children.
    #[track_caller]
    fn same_for_each_child(&self, count: usize) -> Option<[Expr<'g>; S]> {
        let (States { graph, widths, .. }, nodes) = (self.states, self.nodes());
        if !self.has_children() {
            return Some(widths.map(|width| graph.zeros(&[nodes.len(), width])));
        }
        let &node = nodes.iter().find(|&&node| self.row(node).len() != count)?;
        let found = self.row(node).len();
        Some(
            [graph.compose("children", || fail!(Shape, "node {node} has {found} children; expected {count}"));
                S],
        )
    }

    #[track_caller]
    fn child(&self, child: usize) -> [Expr<'g>; S] {
        self.states.gather(self.nodes().iter().map(|&node| self.place(self.row(node).start + child)))
    }

    /// For any number of children: the state at the start of each edge, with a row for each edge.
    #[track_caller]
    pub fn child_states(&self) -> [Expr<'g>; S] {
        self.states.gather(self.positions().map(|at| self.place(at)).collect::<Vec<_>>().into_iter())
    }

    /// Reduces a row for each edge to a row for each node.
    #[track_caller]
    pub fn reduce(&self, edge_rows: Expr<'g>, reduce: Reduce) -> Expr<'g> {
        edge_rows.at_edges(self.topology()).reduce(reduce)
    }

    /// Repeats a row for each node, to give a row for each edge.
    #[track_caller]
    pub fn spread(&self, node_rows: Expr<'g>) -> Expr<'g> {
        node_rows.at_targets(self.topology()).to_edges()
    }

    /// The level as a bipartite graph, with a source for each edge and a target for each node. With
    /// [`Expr::edge_softmax`] it gives attention over the children.
    pub fn topology(&self) -> &Topology {
        self.group.block.get_or_init(|| {
            let parents =
                self.nodes().iter().enumerate().flat_map(|(row, &node)| self.row(node).map(move |_| row));
            let targets: Vec<usize> = parents.collect();
            let sources: Vec<usize> = (0..targets.len()).collect();
            Topology::bipartite(sources.len(), self.nodes().len(), &sources, &targets)
                .expect("a level lies within its graph")
        })
    }

    #[track_caller]
    fn rows(&self, operation: &'static str, features: Expr<'g>, domain: Domain, ids: &[u32]) -> Expr<'g> {
        features.graph().compose(operation, || {
            check_rows(&features.shape()?, &self.fold.topology, domain)?;
            Ok(features.take(0, ids))
        })
    }

    /// Where a node's edges are among the incoming ones.
    fn row(&self, node: u32) -> Range<usize> {
        let offsets = self.fold.topology.incoming().offsets();
        offsets[node as usize] as usize..offsets[node as usize + 1] as usize
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        self.nodes().iter().flat_map(|&node| self.row(node))
    }

    /// The place of the child at one of the `positions`.
    fn place(&self, position: usize) -> [u32; 2] {
        self.fold.places[self.fold.topology.incoming().neighbors()[position] as usize]
    }
}

impl<const S: usize> fmt::Debug for Level<'_, '_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Level({} nodes of type {})", self.nodes().len(), self.node_type())
    }
}

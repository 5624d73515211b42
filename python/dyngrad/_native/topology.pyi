# Written by tools/generate.py from the extension. Do not edit.
# mypy: disable-error-code="assignment, misc, override"
# ruff: noqa: E501
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, SupportsFloat, SupportsIndex, final, overload

from numpy.typing import ArrayLike

from dyngrad._native.core import Level
from dyngrad._types import (
    FloatArray,
    IdArray,
    Ids,
    Operand,
    Pairs,
    Reduce,
    RelationKey,
    Shape,
    SupportsArray,
    SupportsDLPack,
)
from dyngrad.topology import Adjacency, Flat, Relation, Sample

from .core import Expr, Messages

__all__ = [
    "Batching",
    "Derived",
    "GraphItems",
    "LinkItems",
    "Neighbors",
    "NodeItems",
    "Sampler",
    "Topology",
    "TopologyBuilder",
    "TypedDerived",
    "TypedTopology",
]

@final
class Batching:
    """How a loader cuts its items into batches, and which share of each it takes."""

    def __new__(
        cls,
        /,
        size: SupportsIndex,
        seed: SupportsIndex,
        shuffle: bool,
        drop_last: bool,
        rank: tuple[SupportsIndex, SupportsIndex],
    ) -> Self: ...
    def batch_count(self, /, item_count: SupportsIndex) -> int:
        """The number of batches in an epoch."""

    @staticmethod
    def seed_or_next(seed: SupportsIndex | None) -> int:
        """The low 64 bits of `seed`, or else the next seed that follows from `dyngrad.seed`."""

@final
class Derived(Topology):
    """A topology that was made from another, its parent, and knows the parent's id of each node and edge.

    Those ids are the rows to take from the parent's features. They play no part in equality.
    """

    def find_nodes(self, /, nodes: Ids) -> IdArray:
        """The id here of each of the parent's `nodes`, or -1. A node that is here twice gives its first id."""

    @property
    def parent_edges(self, /) -> IdArray:
        """The parent's id of each edge, or -1 for an edge that was added."""

    @property
    def parent_nodes(self, /) -> IdArray:
        """The parent's id of each node. In a block these are the sources, which start with the targets unless the parent is
        bipartite.
        """

@final
class GraphItems:
    """The graphs of a `GraphLoader`."""

    def __len__(self, /) -> int: ...
    def __new__(cls, /, graphs: list[Any]) -> Self: ...
    def load(self, /, batching: Batching, step: SupportsIndex) -> Any:
        """The topology, its members' positions and the total."""

@final
class LinkItems:
    """The links of a `LinkLoader`."""

    def __len__(self, /) -> int: ...
    def __new__(
        cls, /, sampler: Sampler, links: list[Any], negatives: SupportsIndex, corrupt: str, avoided: list[Any]
    ) -> Self: ...
    def load(self, /, batching: Batching, step: SupportsIndex) -> Any:
        """The sample, then for each list its pairs, labels and positions, and then the total."""

@final
class Neighbors(Topology):
    """A topology from `radius_graph` or `knn_graph`, which knows the periodic image that each edge comes from.

    The shifts play no part in equality, and a transform or `Topology.batch` gives a graph without them.
    """

    def edge_vectors(self, /, positions: Operand, cell: Operand | None = None) -> Expr:
        """Each edge's vector, from its target to its source: `positions[sources] + shifts @ cell - positions[targets]`.

        Periodic neighbours need the `cell`: a matrix, or a stack with one for each graph of a batch.
        """

    @property
    def shifts(self, /) -> IdArray:
        """`[edges, dimensions]`: how many of each of the cell's vectors move an edge's source to the image that is the
        neighbour. They are 0 along axes that are not periodic.
        """

@final
class NodeItems:
    """The nodes of a `NodeLoader`."""

    def __len__(self, /) -> int: ...
    def __new__(cls, /, sampler: Sampler, seeds: Any) -> Self: ...
    def load(self, /, batching: Batching, step: SupportsIndex) -> Any:
        """The sample, the nodes, their positions and the total."""

@final
class Sampler:
    """The work of `NeighborSampler`. A sample comes as its blocks, its input nodes and their times."""

    def __new__(cls, /, topology: Topology | TypedTopology, fanouts: Iterable[SupportsIndex | None]) -> Self: ...
    def excluding(self, /, edges: Mapping[Any, Ids], replace: bool) -> Sampler:
        """Never drawing the `edges` that are listed by relation, and perhaps drawing others with replacement."""

    def sample(self, /, seeds: list[Any], seed: SupportsIndex | None) -> Any:
        """The sample around some nodes."""

    def sample_links(self, /, links: list[Any], seed: SupportsIndex | None) -> tuple[Any, list[Topology]]:
        """The sample around some links, and the pairs of each list."""

    def timed(self, /, times: Mapping[Any, IdArray | None], allows_others: bool, latest: bool) -> Sampler:
        """With `times` by relation. Unless `allows_others`, all relations need an entry."""

    @property
    def typed(self, /) -> TypedTopology:
        """The graph, with types even if it was plain."""

    def with_rules(
        self, /, fanouts: Mapping[Any, Any], weights: Mapping[Any, FloatArray], keep: Sequence[RelationKey]
    ) -> Sampler:
        """With `fanouts` and `weights` by relation, and the relations to `keep`."""

@final
class Topology:
    """A directed graph that never changes. Edge `i` runs from `sources[i]` to `targets[i]`.

    Nodes and edges are numbered from 0, and `node_count` defaults to one more than the largest id.
    Self-loops and parallel edges are allowed. Ids may be lists, or arrays from NumPy or any library with
    DLPack. They come back as `int64` arrays, which are new copies each time.

    Two topologies are equal if they have the same kind, nodes and members, and the same edges in the same order.
    """

    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self, /) -> int: ...
    def __new__(cls, /, sources: Ids, targets: Ids, node_count: SupportsIndex | None = None) -> Self: ...
    def _repr_svg_(self, /) -> str:
        """A picture for notebooks, which only gives the counts above 200 nodes or 600 edges."""

    def aggregate(
        self, /, x: Operand, reduce: Reduce = "sum", *, weights: Operand | None = None, fill: float | None = None
    ) -> Expr:
        """Reduces, for each node, the rows of `x` of its predecessors, as `Messages.reduce` does.

        `weights` multiply the rows first. They match the leading axes: `[edges]`, or `[edges, heads]` for
        `[nodes, heads, width]`.
        """

    def as_block(self, /) -> Topology:
        """Declares that the targets of a bipartite graph are the first of its sources. Nothing is copied."""

    def at_edges(self, /, x: Operand) -> Messages:
        """Gives each edge its own row of `x`."""

    def at_sources(self, /, x: Operand) -> Messages:
        """Gives each edge the row of `x` for the node that it starts at."""

    def at_targets(self, /, x: Operand) -> Messages:
        """Gives each edge the row of `x` for the node that it ends at."""

    @staticmethod
    def batch(members: Iterable[Topology]) -> Topology:
        """The graphs side by side, as one that remembers its members.

        The ids of each follow those of the one before, so concatenate their features in the same order.
        """

    def bidirected(self, /) -> Derived:
        """Adds the reverse of each edge that has none, so that any two nodes have as many edges each way.

        The new edges follow the old ones in the same order; in a batch, those of their own member.
        """

    @staticmethod
    def bipartite(
        sources: Ids, targets: Ids, source_count: SupportsIndex | None = None, target_count: SupportsIndex | None = None
    ) -> Topology:
        """A graph whose edges run from one set of nodes to another, each numbered from 0.

        Each count defaults to one more than the largest id on its side.
        """

    def block(self, /, targets: Ids) -> Derived:
        """The block of all edges into `targets`: what one layer of message passing needs to compute them.

        Target `i` is `targets[i]`, and so is source `i`. The other sources follow as the edges meet them. The
        result for a bipartite graph is bipartite too: its sources are just those that the edges meet.
        """

    def breadth_first_edges(self, /, starts: Ids) -> list[IdArray]:
        """The edge that found each node of `breadth_first_nodes`. There is no array for the starts."""

    def breadth_first_nodes(self, /, starts: Ids) -> list[IdArray]:
        """The nodes that can be reached from `starts`, with an array for each distance from the nearest."""

    def degree_buckets(self, /) -> list[tuple[IdArray, IdArray]]:
        """A pair `(nodes, edges)` for each in-degree that occurs, from the lowest up, which may be 0.

        Row `i` of `edges` has the edges into `nodes[i]`, in order of id. So `messages[edges]` has the shape
        `[nodes, degree, ...]`, and any operation can reduce it.
        """

    def depth_first_edges(self, /, starts: Ids) -> list[IdArray]:
        """The edges that lead a depth-first search to new nodes.

        Each of the `starts` has a search of its own. Array `i` holds edge `i` of every search that has so many.
        """

    def depth_first_events(self, /, starts: Ids) -> list[list[tuple[Literal["enter", "return", "non_tree"], int]]]:
        """As `depth_first_edges`, with a step for every event, which is a pair of a word and an edge.

        `"enter"` follows the edge to a new node, `"return"` comes back over it, and `"non_tree"` passes it by.
        """

    @property
    def edge_count(self, /) -> int:
        """The number of edges."""

    def edge_ends(self, /, edge: SupportsIndex) -> tuple[int, int]:
        """The source and the target of `edge`."""

    @property
    def edge_membership(self, /) -> Topology:
        """As `node_membership`, with a source for each edge."""

    def edge_softmax(self, /, scores: Operand) -> Expr:
        """For `scores` with a row for each edge: a softmax over the edges into each node, element by element."""

    def edge_subgraph(self, /, edges: Ids) -> Derived:
        """The graph of `edges` and their ends. Edge `i` is `edges[i]`; nodes are numbered as the edges meet them."""

    def edges_between(self, /, source: SupportsIndex, target: SupportsIndex) -> IdArray:
        """The edges from `source` to `target`, in order of id."""

    @staticmethod
    def from_csr(offsets: Ids, targets: Ids) -> Topology:
        """A graph in which node `i` has an edge to each of `targets[offsets[i]:offsets[i + 1]]`.

        An edge's id is its position in `targets`.
        """

    @staticmethod
    def from_edges(
        edges: Iterable[Sequence[SupportsIndex]] | SupportsArray | SupportsDLPack,
        node_count: SupportsIndex | None = None,
    ) -> Topology:
        """A graph from pairs of a source and a target, or from an array of shape `[edges, 2]`.

        For an array of shape `[2, edges]`, write `Topology(*array)`.
        """

    @staticmethod
    def from_networkx(graph: Any, *, nodes: Iterable[Hashable] | None = None) -> Topology:
        """The nodes and edges of a NetworkX graph, without their attributes.

        Node `i` is `nodes[i]`, by default `list(graph.nodes)[i]`, and edge `i` is `list(graph.edges)[i]`. If the
        graph is undirected, the reverses of those edges follow in the same order, except those of self-loops.
        """

    @staticmethod
    def from_scipy(matrix: Any, *, bipartite: bool = False) -> Topology:
        """A graph with an edge from row to column for each stored entry of a SciPy sparse array or matrix.

        Edges are in the order of `matrix.tocoo()`, whose `data` are then their weights. Stored zeros and repeated
        entries are edges too, but not the zeros of the formats BSR and DIA, which pad their blocks and diagonals:
        there the weights are `data[data != 0]`. The graph is bipartite if `bipartite` is true or the matrix is not
        square.
        """

    @property
    def graph_count(self, /) -> int:
        """The number of members in a batch, or 1 for any other graph."""

    def has_edge(self, /, source: SupportsIndex, target: SupportsIndex) -> bool:
        """Whether an edge runs from `source` to `target`."""

    def in_degree(self, /, node: SupportsIndex) -> int:
        """The number of edges into `node`."""

    @property
    def in_degrees(self, /) -> IdArray:
        """The number of edges into each node."""

    def in_edges(self, /, node: SupportsIndex) -> IdArray:
        """The edges into `node`, in order of id."""

    @property
    def incoming(self, /) -> Adjacency:
        """The edges into each node, in compressed rows."""

    @property
    def is_multigraph(self, /) -> bool:
        """Whether two edges have the same source and the same target. It reads the whole graph."""

    @property
    def kind(self, /) -> Literal["ordinary", "block", "bipartite"]:
        """How the ends of the edges are related.

        `"ordinary"` if sources and targets are the same nodes, `"block"` if the targets are the first of the
        sources, and `"bipartite"` if they are different nodes.
        """

    @staticmethod
    def knn_graph(
        positions: Operand,
        k: SupportsIndex,
        *,
        cell: Operand | None = None,
        pbc: Operand | None = None,
        node_counts: Ids | None = None,
    ) -> Neighbors:
        """Gives each point an edge from each of the `k` others that are nearest to it, or from all if there are fewer.

        Edges are in order of target, and then nearest first. Of equal distances the lower id wins. The other arguments
        are those of `radius_graph`, and every periodic image counts as another point.
        """

    def line_graph(self, /, *, backtracking: bool = True) -> Topology:
        """The graph whose node `i` is edge `i`, with an edge from `i` to `j` wherever `j` starts at the end of `i`.

        Without `backtracking`, `j` may not return to the source of `i`. A batch stays a batch.
        """

    @property
    def node_count(self, /) -> int:
        """The number of nodes. For a bipartite graph, that of its larger side."""

    @property
    def node_membership(self, /) -> Topology:
        """A bipartite graph with an edge from each node to the member of the batch that holds it.

        So its `targets` are each node's member, and its `in_degrees` each member's node count.
        """

    def node_subgraph(self, /, nodes: Ids) -> Derived:
        """The graph of `nodes` and all edges among them. Node `i` is `nodes[i]`, and edges keep their order.

        Like any subgraph or block of a batch, it is a batch of as many graphs, some of which may be empty.
        """

    def out_degree(self, /, node: SupportsIndex) -> int:
        """The number of edges out of `node`."""

    @property
    def out_degrees(self, /) -> IdArray:
        """The number of edges out of each node."""

    def out_edges(self, /, node: SupportsIndex) -> IdArray:
        """The edges out of `node`, in order of id."""

    @property
    def outgoing(self, /) -> Adjacency:
        """The edges out of each node, in compressed rows."""

    def predecessors(self, /, node: SupportsIndex) -> IdArray:
        """The source of each edge into `node`, in order of edge id."""

    @staticmethod
    def radius_graph(
        positions: Operand,
        cutoff: SupportsFloat | SupportsIndex,
        *,
        cell: Operand | None = None,
        pbc: Operand | None = None,
        node_counts: Ids | None = None,
    ) -> Neighbors:
        """Joins, both ways, all points that are less than `cutoff` apart. `positions` is `[points, dimensions]`.

        `cell` has the vectors of a unit cell as rows. The points repeat along those for which `pbc` is true, by default
        all, and there is an edge for each image within the cutoff. With `node_counts` the points are a batch, in which
        each graph has the next so many, and `cell` and `pbc` may have a first axis for the graphs.

        Edges are in order of target, then source, then shift. It refuses more than 2²⁸ edges, and more periodic images
        than 2²² plus 27 for each point.
        """

    def random_walks(
        self,
        /,
        starts: Ids,
        hop_count: SupportsIndex,
        *,
        walk_count: SupportsIndex = 1,
        seed: SupportsIndex | None = None,
    ) -> IdArray:
        """Makes `walk_count` walks of `hop_count` hops from each of the `starts`, along edges chosen uniformly.

        Each walk is a row of `hop_count + 1` nodes that begins with its start, and the rows go start by start.
        After a dead end, the rest of the row is -1. In a bipartite graph a walk starts at a source, and every other hop
        goes against an edge.
        """

    def readout(self, /, x: Operand, reduce: Reduce = "sum") -> Expr:
        """Reduces the rows of each graph in a batch: `[nodes, ...]` gives `[graphs, ...]`. A single graph gives one row."""

    def restarting_walks(
        self,
        /,
        starts: Ids,
        step_count: SupportsIndex,
        *,
        restart_chance: SupportsFloat | SupportsIndex,
        two_hops: bool = False,
        until_frequent: Sequence[SupportsIndex] | None = None,
        seed: SupportsIndex | None = None,
    ) -> list[list[IdArray]]:
        """For each of the `starts`, a list of walks that begin there, to find the nodes that are near it.

        A walk ends after each step with `restart_chance`. No new one begins once those from its start have taken
        `step_count` steps or, with `until_frequent=(node_count, visit_count)`, once they have visited so many
        nodes so often. With `two_hops` a step is two hops, so that on a graph of users and items, a walk from an
        item lists only items. A bipartite graph needs that, and its walks list sources.
        """

    def reverse_edges(self, /) -> IdArray:
        """For each edge, the one that runs the other way, or -1.

        Parallel edges pair off in order of id, and a self-loop is its own reverse.
        """

    def reversed(self, /) -> Topology:
        """The graph with every edge turned round. Ids stay as they are, and nothing is copied."""

    def sample_layers(
        self, /, targets: Ids, sizes: Iterable[SupportsIndex | None], *, seed: SupportsIndex | None = None
    ) -> Sample:
        """Samples the nodes that lead to `targets`, with one hop for each of the `sizes`.

        Hop `i` chooses `sizes[i]` of the predecessors of all nodes reached so far, or all of them for `None`.
        Its block has every edge from a chosen node to a reached one.
        """

    def sample_negative_edges(self, /, count: SupportsIndex, *, seed: SupportsIndex | None = None) -> Topology:
        """A graph on the same nodes with `count` edges that this one lacks, or all of those if there are fewer.

        They are chosen uniformly without replacement. In an ordinary graph none is a self-loop, and in a batch
        each stays within a member. Sample from `bidirected()` to avoid the reverses of edges too.
        """

    def sample_neighbors(
        self, /, targets: Ids, fanouts: Iterable[SupportsIndex | None], *, seed: SupportsIndex | None = None
    ) -> Sample:
        """Samples the edges that lead to `targets`, with one hop for each of the `fanouts`, as in GraphSAGE.

        In hop `i`, each node reached so far keeps `fanouts[i]` of its incoming edges, chosen uniformly without
        replacement. So `fanouts[0]` is for `targets` themselves, and `None` keeps every edge. A `NeighborSampler`
        also takes weights, times and links.

        In a bipartite graph the hops go back and forth, starting from its targets. Each block is then bipartite too, and
        its `parent_nodes` are its sources.

        Like every sampler, it depends only on its input and `seed`, which by default follows `dyngrad.seed`.
        """

    @property
    def source_count(self, /) -> int:
        """The number of nodes that an edge may start at."""

    @property
    def sources(self, /) -> IdArray:
        """Where each edge starts."""

    def spanning_subgraph(self, /, edges: Ids) -> Derived:
        """The graph of `edges` and all nodes, which keep their ids. Edge `i` is `edges[i]`."""

    def split(self, /, node_counts: Ids) -> list[Derived]:
        """Cuts the graph into pieces, each with the next of `node_counts` nodes. No edge may join two of them."""

    def successors(self, /, node: SupportsIndex) -> IdArray:
        """The target of each edge out of `node`, in order of edge id."""

    @property
    def target_count(self, /) -> int:
        """The number of nodes that an edge may end at."""

    @property
    def targets(self, /) -> IdArray:
        """Where each edge ends."""

    def targets_as_sources(self, /) -> IdArray:
        """For each target, the source that is the same node. A bipartite graph that is no block has none."""

    def to_networkx(self, /) -> Any:
        """A `networkx.MultiDiGraph` with the same node ids, in which each edge's key is its id.

        In a block or bipartite graph, target `i` becomes node `source_count + i`, and the node attribute
        `bipartite` is 0 for sources and 1 for targets.
        """

    def to_scipy(self, /, weights: ArrayLike | None = None) -> Any:
        """A `scipy.sparse.coo_array` with an entry for each edge, in order: row `source`, column `target`.

        The entries are `weights`, or `float32` ones. Those of parallel edges add up in other formats.
        """

    def topological_levels(self, /) -> list[IdArray]:
        """The nodes in levels: first those that no edge enters, then each one level after its last predecessor.

        A cycle raises `ValueError`, which names its nodes.
        """

    def unbatch(self, /) -> list[Topology]:
        """The members of a batch, each with its ids from 0 again, in their order here.

        Any other graph is its own only member.
        """

    def with_self_loops(self, /) -> Derived:
        """Adds a self-loop to each node that has none.

        The new edges follow the old ones in order of node; in a batch, those of their own member.
        """

    def without_edges(self, /, edges: Ids) -> Derived:
        """Removes `edges`. The others keep their order, and a batch stays a batch."""

    def without_parallel_edges(self, /) -> Derived:
        """Keeps only the first edge from each node to each other. A batch stays a batch."""

    def without_self_loops(self, /) -> Derived:
        """Removes the self-loops. The other edges keep their order, and a batch stays a batch."""

    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object, /) -> Self: ...
    @overload
    def fold(
        self,
        function: Callable[[Level], Expr],
        *,
        types: Ids | None = None,
        down: bool = False,
        widths: Shape | None = None,
    ) -> Expr: ...
    @overload
    def fold(
        self,
        function: Callable[[Level], Sequence[Expr]],
        *,
        types: Ids | None = None,
        down: bool = False,
        widths: Shape | None = None,
    ) -> tuple[Expr, ...]: ...

@final
class TopologyBuilder:
    """A directed graph that grows, from nothing or from the nodes and edges of `topology`.

    New nodes and edges take the next ids, and a change that fails leaves it as it was. It answers questions
    about single nodes and edges between changes, without being rebuilt. For anything else, `freeze` it.
    """

    def __new__(cls, /, topology: Topology | None = None) -> Self: ...
    def add_edge(self, /, source: SupportsIndex, target: SupportsIndex) -> int:
        """Adds an edge, and returns its id."""

    def add_edges(self, /, sources: Ids, targets: Ids) -> range:
        """Adds an edge from each of `sources` to the same entry of `targets`, and returns their ids."""

    def add_nodes(self, /, count: SupportsIndex) -> range:
        """Adds `count` nodes, and returns their ids."""

    def clear(self, /) -> None:
        """Removes all nodes and edges."""

    @property
    def edge_count(self, /) -> int:
        """The number of edges."""

    def edge_ends(self, /, edge: SupportsIndex) -> tuple[int, int]:
        """The source and the target of `edge`."""

    def edges_between(self, /, source: SupportsIndex, target: SupportsIndex) -> IdArray:
        """The edges from `source` to `target`, in order of id."""

    def freeze(self, /) -> Topology:
        """The graph as it is now, with the same ids. The builder can go on growing."""

    def has_edge(self, /, source: SupportsIndex, target: SupportsIndex) -> bool:
        """Whether an edge runs from `source` to `target`."""

    def in_degree(self, /, node: SupportsIndex) -> int:
        """The number of edges into `node`."""

    def in_edges(self, /, node: SupportsIndex) -> IdArray:
        """The edges into `node`, in order of id."""

    @property
    def node_count(self, /) -> int:
        """The number of nodes."""

    def out_degree(self, /, node: SupportsIndex) -> int:
        """The number of edges out of `node`."""

    def out_edges(self, /, node: SupportsIndex) -> IdArray:
        """The edges out of `node`, in order of id."""

    def predecessors(self, /, node: SupportsIndex) -> IdArray:
        """The source of each edge into `node`, in order of edge id."""

    def successors(self, /, node: SupportsIndex) -> IdArray:
        """The target of each edge out of `node`, in order of edge id."""

@final
class TypedDerived(TypedTopology):
    """A typed topology that was made from another, its parent, and knows the parent's id of each node and edge.

    Those ids are the rows to take from the parent's features. They play no part in equality.
    """

    @property
    def parent_edges(self, /) -> dict[RelationKey, IdArray]:
        """For each relation, the parent's id of each edge."""

    @property
    def parent_nodes(self, /) -> dict[str, IdArray]:
        """For each type, the parent's id of each node. In a block these are the sources, which start with the targets."""

@final
class TypedTopology:
    """A directed graph with named types of node, and named relations between those. It never changes.

    `edges` maps each `(source type, name, target type)` to `(sources, targets)`, an array of `[2, edges]` or a
    `Topology`. The nodes of each type are numbered from 0. `node_counts` names all the types, with their numbers of
    nodes. Without it, a type has one more node than its largest id.

    `graph[relation]` is that relation's `Topology`: an ordinary one within a type, and a bipartite one between two.
    Wherever a relation is asked for, its name alone will do if no other has it.
    """

    def __contains__(self, key: RelationKey, /) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __getitem__(self, key: RelationKey, /) -> Topology: ...
    def __hash__(self, /) -> int: ...
    def __new__(cls, /, edges: Mapping[Any, Pairs], node_counts: Mapping[str, SupportsIndex] | None = None) -> Self: ...
    def _repr_svg_(self, /) -> str:
        """A picture for notebooks. Above 200 nodes or 600 edges it shows the types and relations, with their counts."""

    @staticmethod
    def batch(members: Iterable[TypedTopology]) -> TypedTopology:
        """The graphs side by side. Within each type and relation, the ids of a member follow those of the one before.

        All must have the same types and relations, though some may be empty.
        """

    @property
    def edge_counts(self, /) -> dict[RelationKey, int]:
        """The number of edges of each relation."""

    def edge_subgraph(self, /, edges: Mapping[Any, Ids]) -> TypedDerived:
        """As `spanning_subgraph`, with only the nodes at the ends of those edges."""

    @staticmethod
    def from_flat(
        topology: Topology,
        node_types: Ids,
        edge_types: Ids,
        type_names: Sequence[str],
        relations: Sequence[tuple[str, str, str]],
    ) -> TypedDerived:
        """Sorts a plain graph's nodes and edges by type. It takes the fields of a `Flat`.

        Node `i` has the type `type_names[node_types[i]]`, and edge `i` is of `relations[edge_types[i]]`. Both keep their
        order, and the result knows their ids in `topology`.
        """

    @staticmethod
    def from_plain(topology: Topology) -> TypedTopology:
        """A plain graph as a typed one. Nothing is copied.

        An ordinary graph or a block has the type `"node"` and the relation `"edge"`. A bipartite graph has the types
        `"source"` and `"target"`, with `"edge"` between them.
        """

    @property
    def graph_count(self, /) -> int:
        """The number of members in a batch, or 1 for any other graph."""

    @property
    def kind(self, /) -> Literal["ordinary", "block", "bipartite"]:
        """`"block"` if the targets of each type are the first of its sources, as in a sample, and otherwise `"ordinary"`."""

    @property
    def node_counts(self, /) -> dict[str, int]:
        """The number of nodes of each type. In a block these are the sources."""

    def node_subgraph(self, /, nodes: Mapping[str, Ids]) -> TypedDerived:
        """The graph of the `nodes` that are listed for each type, and all edges among them.

        A type that is not named keeps all its nodes. Like any subgraph of a batch, it is a batch of as many graphs.
        """

    @property
    def node_types(self, /) -> list[str]:
        """The names of the node types."""

    def nodes(self, /, node_type: str) -> Topology:
        """The nodes of one type, as a `Topology` without edges. In a batch it has their `readout` and `node_membership`."""

    def relation(self, /, key: RelationKey) -> Relation:
        """The `Relation` that a name or a tuple of three stands for."""

    def relation_subgraph(self, /, relations: Sequence[RelationKey]) -> TypedTopology:
        """The graph of all nodes and only these `relations`. Ids stay as they are, and nothing is copied."""

    @property
    def relations(self, /) -> list[Relation]:
        """A `Relation` for each: its `source`, `name` and `target`."""

    def spanning_subgraph(self, /, edges: Mapping[Any, Ids]) -> TypedDerived:
        """The graph of all nodes, and the `edges` that are listed for each relation.

        A relation that is not named keeps all its edges, unless it is the reverse of a named one, in any order. Then
        it keeps the same ones.
        """

    @property
    def target_counts(self, /) -> dict[str, int]:
        """The number of nodes of each type that an edge may end at. Only in a block are these fewer than all."""

    def to_flat(self, /) -> Flat:
        """The same graph with all its nodes in one space of ids, as a `Flat`. A batch stays a batch.

        The nodes go type by type, and the edges relation by relation. So concatenate features in that order.
        """

    def unbatch(self, /) -> list[TypedTopology]:
        """The members of a batch, each with its ids from 0 again. Any other graph is its own only member."""

    def with_reverses(self, /, names: Mapping[Any, str] | None = None) -> TypedTopology:
        """Adds the reverse of each relation as `rev_` and its name, so that messages pass both ways. Nothing is copied.

        With `names`, such as `{"rates": "rated_by"}`, only those relations get a reverse. Edge `i` of a reverse is edge
        `i` turned round, so the two share features.
        """

    def without_edges(self, /, edges: Mapping[Any, Ids]) -> TypedDerived:
        """Removes the `edges` that are listed for each relation, and the same ones from its reverse unless that is named."""

    def without_links(self, /, relation: RelationKey, links: Pairs) -> TypedDerived:
        """Holds out `links`, given as `(sources, targets)`: removes every edge between the two nodes of a link, in either
        direction and in any relation. `relation` says which types those nodes have.
        """

    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object, /) -> Self: ...

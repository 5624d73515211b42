"""`GraphLoader`: batches of whole graphs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

from ._loader import Loader, Options
from ._native.topology import Batching, GraphItems, Topology, TypedTopology
from ._relations import ByRelation
from ._rows import Gather, MemberRows
from ._types import IdArray

_Gathers: TypeAlias = Gather | tuple[Gather, Gather] | dict[Any, Gather] | None

_NAME = "GraphLoader"


@dataclass(frozen=True, eq=False)
class GraphBatch:
    """Some graphs side by side.

    Attributes:
        topology: A batch with a member for each.
        positions: The place of each among the loader's graphs, by which to find its label.
        features: A row for each node, in the form that the loader was given, or `None`.
        edge_features: The same for the edges.
        total: The number of graphs in the whole batch, over all ranks.
    """

    topology: Any
    positions: IdArray
    features: Any
    edge_features: Any
    total: int


class GraphLoader(Loader[GraphBatch]):
    """Batches of whole graphs, each a `GraphBatch`. This is PyG's `DataLoader`.

    Args:
        graphs: Topologies, plain or typed. Or one that is a batch of them, such as that of a `GraphSet`.
        features: A list with an array for each graph. Or one array or `SparseMatrix` with the nodes of all, of which
            only a batch's rows are read: so it may be memory-mapped and larger than memory. For typed graphs, a dict of
            those by type, and for bipartite ones a pair, for the sources and the targets.
        edge_features: The same for the edges, with a dict by relation.
    """

    def __init__(
        self,
        graphs: Iterable[Topology] | Iterable[TypedTopology] | Topology | TypedTopology,
        *,
        features: Any = None,
        edge_features: Any = None,
        **options: Unpack[Options],
    ) -> None:
        whole = graphs if isinstance(graphs, Topology | TypedTopology) else None
        members: list[Any] = [*(graphs.unbatch() if isinstance(graphs, Topology | TypedTopology) else graphs)]
        self._items = GraphItems(members)
        self._nodes = _gathers(members, whole, features, of_edges=False)
        self._edges = _gathers(members, whole, edge_features, of_edges=True)
        super().__init__(self._items, **options)

    def _load(self, batching: Batching, step: int) -> GraphBatch:
        topology, positions, total = self._items.load(batching, step)
        return GraphBatch(topology, positions, _rows(self._nodes, positions), _rows(self._edges, positions), total)


def _rows(gathers: _Gathers, graphs: IdArray) -> Any:
    if isinstance(gathers, dict):
        return type(gathers)({key: gather(graphs) for key, gather in gathers.items()})
    if isinstance(gathers, tuple):
        return tuple(gather(graphs) for gather in gathers)
    return None if gathers is None else gathers(graphs)


def _gathers(members: list[Any], whole: Any, features: Any, *, of_edges: bool) -> _Gathers:
    """What takes the rows of some graphs, in the form of the features."""
    what = f"{_NAME}: the {'edge features' if of_edges else 'features'}"
    if features is None:
        return None
    if not (members and isinstance(members[0], TypedTopology)):
        if of_edges or all(member.kind == "ordinary" for member in members):
            return _member_rows(members, whole, of_edges).gather_from(features, what)
        if not (isinstance(features, tuple) and len(features) == 2):
            raise ValueError(f"{what} must be a pair, since a graph has sources and targets")
        sources = _member_rows([member.reversed() for member in members], whole and whole.reversed(), False)
        return (
            sources.gather_from(features[0], f"{what} of the sources"),
            _member_rows(members, whole, False).gather_from(features[1], f"{what} of the targets"),
        )
    if not isinstance(features, Mapping):
        raise TypeError(f"{what} must be a dict by {'relation' if of_edges else 'type'}")
    part: Any = TypedTopology.__getitem__ if of_edges else TypedTopology.nodes
    gathers: dict[Any, Gather] = ByRelation() if of_edges else {}
    for given, own in features.items():
        key = members[0].relation(given) if of_edges else given
        # In a typed block the rows are those of the sources.
        parts = [part(member, key).reversed() for member in members]
        rows = _member_rows(parts, whole and part(whole, key).reversed(), of_edges)
        gathers[key] = rows.gather_from(own, f"{what} of {key!r}")
    return gathers


def _member_rows(members: list[Topology], whole: Topology | None, of_edges: bool) -> MemberRows:
    """Those of the edges or of the targets."""
    counts = [member.edge_count if of_edges else member.target_count for member in members]
    if whole is None:
        return MemberRows(counts)
    return MemberRows(counts, (whole.edge_membership if of_edges else whole.node_membership).targets)

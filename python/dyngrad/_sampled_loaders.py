"""`NodeLoader` and `LinkLoader`: batches with a sample of their neighbours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex, Unpack

from numpy.typing import ArrayLike

from ._loader import Loader, Options
from ._native.topology import Batching, LinkItems, NodeItems
from ._relations import ByRelation
from ._rows import Gather, gather_from, gathered
from ._sampler import Links, LinkSample, NeighborSample, NeighborSampler, Times
from ._types import IdArray, Ids, RelationKey


@dataclass(frozen=True, eq=False)
class NodeBatch(NeighborSample):
    """Some nodes, and a sample around them.

    Attributes:
        nodes: The last layer has a row for each of these.
        positions: The place of each among the loader's nodes.
        features: The rows of the loader's features for `input_nodes`, in the same form, or `None`.
        total: The number of nodes in the whole batch, over all ranks.
    """

    nodes: IdArray
    positions: IdArray
    features: Any
    total: int


@dataclass(frozen=True, eq=False)
class LinkBatch(LinkSample):
    """Some links and their negatives, and a sample around their ends.

    The edges of `pairs` are first the links, and then the negatives, link by link. If the loader's links are a dict by
    relation, so are `pairs`, `labels` and `positions`.

    Attributes:
        labels: 1 for each pair that is a link, and 0 for each negative.
        positions: For each pair, the place among the loader's links of the one that it is or was made from.
        features: The rows of the loader's features for `input_nodes`, in the same form, or `None`.
        total: The number of links in the whole batch, over all ranks and without negatives.
    """

    labels: Any
    positions: Any
    features: Any
    total: int


class NodeLoader(Loader[NodeBatch]):
    """Batches of nodes, each a `NodeBatch`. This is PyG's `NeighborLoader`.

    Args:
        sampler: A `NeighborSampler`, which several loaders may share.
        nodes: Their ids or a mask. By default, all nodes of the type.
        node_type: Their type, if the graph has several.
        times: A time for each node or one for all, if the sampler's edges have times.
        features: An array or a `SparseMatrix` with a row for each node, or a dict of those by type. Only the rows of a
            batch are read, so an array may be memory-mapped and larger than memory.
    """

    def __init__(
        self,
        sampler: NeighborSampler,
        nodes: Ids | None = None,
        *,
        node_type: str | None = None,
        times: ArrayLike | None = None,
        features: Any = None,
        **options: Unpack[Options],
    ) -> None:
        self._sampler, self._gathers = sampler, _gathers("NodeLoader", sampler, features)
        node_type = sampler._node_type(node_type, "one as `node_type`")
        self._items = NodeItems(sampler._native, sampler._seeds(node_type, nodes, times))
        super().__init__(self._items, **options)

    def _load(self, batching: Batching, step: int) -> NodeBatch:
        sample, nodes, positions, total = self._items.load(batching, step)
        return NodeBatch(*self._sampler._fields(sample), nodes, positions, gathered(self._gathers, sample[1]), total)


class LinkLoader(Loader[LinkBatch]):
    """Batches of links with negatives, each a `LinkBatch`. This is PyG's `LinkNeighborLoader`.

    A batch's sample lacks the edges that would give its links away, as in `NeighborSampler.sample_links`.

    Args:
        sampler: A `NeighborSampler`, which several loaders may share.
        links: `(sources, targets)`, or by default the relation's own edges. Or a dict of those by relation, with `None`
            for a relation's own edges: each batch then mixes them.
        relation: The links' relation, if the graph has several.
        times: A time for each link or one for all, if the sampler's edges have times. An edge has its own by default.
        negatives: How many to draw for each link, which may be 0. A negative is the link with one end replaced by a
            uniform draw. It is never an edge of the relation, one of the `links` or a self-loop, and in a batch of
            graphs it stays within a member. If no node is left to draw, there is no negative.
        corrupt: The end that is replaced: `"target"`, `"source"`, or `"either"` by the toss of a coin.
        avoid: More links that are true, such as those of another split, so that no negative is one of them.
        features: As for a `NodeLoader`.
    """

    def __init__(
        self,
        sampler: NeighborSampler,
        links: Links | None = None,
        *,
        relation: RelationKey | None = None,
        times: Times | None = None,
        negatives: SupportsIndex = 1,
        corrupt: Literal["target", "source", "either"] = "target",
        avoid: Links | None = None,
        features: Any = None,
        **options: Unpack[Options],
    ) -> None:
        self._sampler, self._gathers = sampler, _gathers("LinkLoader", sampler, features)
        lists = sampler._links(links, relation, times)
        avoided = [] if avoid is None else sampler._links(avoid, None if isinstance(avoid, Mapping) else relation, None)
        self._relations = [own[0] for own in lists] if isinstance(links, Mapping) else None
        self._items = LinkItems(sampler._native, lists, negatives, corrupt, avoided)
        super().__init__(self._items, **options)

    def _load(self, batching: Batching, step: int) -> LinkBatch:
        sample, lists, total = self._items.load(batching, step)
        if self._relations is None:
            pairs, labels, positions = lists[0]
        else:
            pairs, labels, positions = (
                ByRelation(zip(self._relations, own, strict=True)) for own in zip(*lists, strict=True)
            )
        features = gathered(self._gathers, sample[1])
        return LinkBatch(*self._sampler._fields(sample), pairs, labels, positions, features, total)


def _gathers(name: str, sampler: NeighborSampler, features: Any) -> Gather | dict[str, Gather] | None:
    if not isinstance(sampler, NeighborSampler):
        found = type(sampler).__name__
        raise TypeError(f"{name}: expected a NeighborSampler(topology, fanouts) first, but found {found}")
    if features is None:
        return None
    topology, is_plain = sampler.topology, not sampler._is_typed and len(sampler.topology.node_types) == 1
    if is_plain:
        return gather_from(features, topology.node_counts["node"], f"{name}: the features")
    if not isinstance(features, Mapping):
        raise TypeError(f"{name}: give the features as a dict by type; those are {topology.node_types}")
    return {
        key: gather_from(own, topology.nodes(key).node_count, f"{name}: the features of {key!r}")
        for key, own in features.items()
    }

"""`NeighborSampler`, and its samples."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._native.topology import Sampler, Topology, TypedTopology
from ._relations import ByRelation, Relation
from ._times import Clock
from ._types import IdArray, Ids, Pairs, RelationKey

Fanouts: TypeAlias = Iterable[SupportsIndex | None]
Times: TypeAlias = ArrayLike | Mapping[Any, ArrayLike | None]
Links: TypeAlias = Pairs | Mapping[Any, Pairs | None]

_NAME = "NeighborSampler"


@dataclass(frozen=True, eq=False)
class NeighborSample:
    """What a stack of layers needs to compute some nodes, its seeds.

    Attributes:
        blocks: A block for each layer, so the farthest hop is first. Each one's targets are the next one's sources, and
            the last one's are the seeds. It is a `Derived`, or for a typed or bipartite graph a `TypedDerived`.
        input_nodes: The nodes whose features the first layer reads, which start with the seeds. For a typed or
            bipartite graph, a dict by type.
        times: For each of those, the time of the seed that it was reached from, or `None`. A node that was reached at
            several times is there once for each.
    """

    blocks: list[Any]
    input_nodes: Any
    times: Any


@dataclass(frozen=True, eq=False)
class LinkSample(NeighborSample):
    """A sample whose seeds are the ends of some links, each once.

    Attributes:
        pairs: A `Topology` on the last layer's rows, whose edge `i` is link `i`. If the links came as a dict by
            relation, so do these.
    """

    pairs: Any


class NeighborSampler:
    """Samples the edges that lead to some nodes or links, as in GraphSAGE.

    A sample depends only on these settings, its seeds and its random seed. Its cost follows the edges that it has, and
    not the size of the graph. In each dict by relation, the key `...` stands for all relations that are not named.

    Args:
        topology: A `TypedTopology` or a `Topology`. A bipartite one has the types `"source"` and `"target"`, and the
            relations `"edge"` and `"rev_edge"`. Its seeds are targets, unless their type is given.
        fanouts: For each hop from the seeds outwards, how many of a node's incoming edges to keep in each relation, or
            `None` for all. Or a dict of such lists by relation.
        weights: Edges are drawn in proportion to these, without replacement, and never at weight 0. For a typed graph,
            a dict for some of the relations.
        times: For each edge an integer, a float or a `datetime64`. Seeds then need times too, and no edge in a seed's
            sample is later than the seed. For a typed graph, a dict for all relations, with `None` where the edges have
            always been there. A relation that reverses a named one, in any order, has the same times.
        latest: Where edges have times, take the latest ones in place of a draw.
        keep: Relations whose edges stay in a link's sample though they join its two nodes, such as views where
            purchases are predicted.

    Attributes:
        topology: The graph as a `TypedTopology`, even if it was given as a plain one.
    """

    def __init__(
        self,
        topology: Topology | TypedTopology,
        fanouts: Fanouts | Mapping[Any, Fanouts],
        *,
        weights: ArrayLike | Mapping[Any, ArrayLike | None] | None = None,
        times: Times | None = None,
        latest: bool = False,
        keep: Iterable[RelationKey] = (),
    ) -> None:
        if not isinstance(topology, Topology | TypedTopology):
            raise TypeError(f"{_NAME}: expected a Topology or a TypedTopology, but found {type(topology).__name__}")
        if latest and times is None:
            raise ValueError(f"{_NAME}: the edges have no times, so none are the latest")
        self._is_typed = isinstance(topology, TypedTopology)
        own_fanouts = {key: list(own) for key, own in fanouts.items()} if isinstance(fanouts, Mapping) else {}
        native = Sampler(topology, next(iter(own_fanouts.values()), []) if isinstance(fanouts, Mapping) else fanouts)
        self.topology = native.typed
        if isinstance(fanouts, Mapping):
            own_fanouts = self._for_each(own_fanouts)
            if missing := [relation for relation in self.topology.relations if relation not in own_fanouts]:
                raise ValueError(f"{_NAME}: {missing[0]} has no fan-outs; name it, or give the others' under `...`")

        self._clock: Clock | None = None
        if times is not None:
            given = dict(self._as_dict("times", times))
            allows_others = ... in given
            if given.pop(..., None) is not None:
                raise ValueError(f"{_NAME}: the times under `...` can only be None")
            self._clock = clock = Clock(own for own in given.values() if own is not None)
            encoded = {key: None if own is None else clock.encoded(own) for key, own in given.items()}
            native = native.timed(encoded, allows_others, latest)

        own_weights = {} if weights is None else self._for_each(self._as_dict("weights", weights))
        own_weights = {key: _as_weights(own) for key, own in own_weights.items() if own is not None}
        self._native = native.with_rules(own_fanouts, own_weights, [keep] if isinstance(keep, str) else list(keep))

    def sample(
        self, nodes: Ids | Mapping[str, Ids], *, times: Times | None = None, seed: SupportsIndex | None = None
    ) -> NeighborSample:
        """Samples around `nodes`, which are a dict by type if there are several types.

        The last layer's rows are those nodes, as they are given. `times` has the same form as `nodes`, or is one time
        for all. `seed` follows `dyngrad.seed` by default.
        """
        by_type = nodes if isinstance(nodes, Mapping) else {self._node_type(None, "nodes as a dict by type"): nodes}
        for name in times if isinstance(times, Mapping) else ():
            self.topology.nodes(name)
        seeds = [self._seeds(name, own, _entry(times, name)) for name, own in by_type.items()]
        return NeighborSample(*self._fields(self._native.sample(seeds, seed)))

    def sample_links(
        self,
        links: Links,
        *,
        relation: RelationKey | None = None,
        times: Times | None = None,
        seed: SupportsIndex | None = None,
    ) -> LinkSample:
        """Samples around both ends of the `links`, without the edges that would give them away.

        `links` is `(sources, targets)` of one `relation`, or a dict of those by relation. No edge between the two nodes
        of a link is in the sample, in either direction or in any relation, and others are drawn in their place. With
        times, edges that are earlier than the link are its history, and stay.
        """
        lists = self._links(links, relation, times)
        sample, pairs = self._native.sample_links(lists, seed)
        own_pairs = ByRelation(zip((own[0] for own in lists), pairs, strict=True))
        return LinkSample(*self._fields(sample), own_pairs if isinstance(links, Mapping) else pairs[0])

    def _as_dict(self, name: str, given: Any) -> Mapping[Any, Any]:
        if isinstance(given, Mapping):
            return given
        if self._is_typed and len(self.topology.relations) != 1:
            raise TypeError(f"{_NAME}: give the {name} as a dict by relation; those are {self.topology.relations}")
        return dict.fromkeys(self.topology.relations, given)

    def _for_each(self, given: Mapping[Any, Any]) -> dict[Any, Any]:
        named = {self.topology.relation(key): value for key, value in given.items() if key is not ...}
        if len(named) + (... in given) < len(given):
            raise ValueError(f"{_NAME}: a relation is given twice among {list(given)}")
        return (dict.fromkeys(self.topology.relations, given[...]) if ... in given else {}) | named

    def _node_type(self, given: str | None, remedy: str) -> str:
        names = self.topology.node_types
        if given is None and self._is_typed and len(names) > 1:
            raise ValueError(f"the graph has the node types {names}; give {remedy}")
        return names[-1] if given is None else given

    def _relation(self, given: RelationKey | None) -> Relation:
        relations = self.topology.relations
        if given is None and self._is_typed and len(relations) != 1:
            raise ValueError(f"the graph has the relations {relations}; say which the links are of, as `relation`")
        return relations[0] if given is None else self.topology.relation(given)

    def _seeds(self, node_type: str, nodes: Any, times: Any) -> tuple[str, Ids, IdArray | None]:
        """As the extension takes them."""
        count = self.topology.nodes(node_type).node_count
        if nodes is None:
            nodes = np.arange(count)
        elif hasattr(nodes, "__array__") and (mask := np.asarray(nodes)).dtype == bool:
            if mask.shape != (count,):
                raise ValueError(f"the mask has the shape {mask.shape}, but the {node_type} count is {count}")
            nodes = np.flatnonzero(mask)
        return node_type, nodes, None if times is None else self._times(times, len(nodes))

    def _links(self, links: Any, relation: RelationKey | None, times: Any) -> list[tuple[Relation, Any, Any]]:
        """As the extension takes them. `None` stands for a relation's own edges."""
        if isinstance(links, Mapping) and relation is not None:
            raise ValueError("the links are a dict by relation, so they take no `relation`")
        if isinstance(links, Mapping) and not links:
            raise ValueError("the links are an empty dict; expected an entry for a relation")
        by_relation = self._for_each(links) if isinstance(links, Mapping) else {self._relation(relation): links}
        times = self._for_each(times) if isinstance(times, Mapping) else times
        lists = []
        for key, pairs in by_relation.items():
            own_times = _entry(times, key)
            if own_times is not None:
                edges = self.topology[key] if pairs is None else pairs
                own_times = self._times(own_times, edges.edge_count if isinstance(edges, Topology) else len(edges[0]))
            lists.append((key, pairs, own_times))
        return lists

    def _times(self, times: Any, count: int) -> IdArray:
        if self._clock is None:
            raise ValueError("there are times for the seeds, but the sampler's edges have none")
        return self._clock.encoded(np.full(count, times) if np.ndim(times) == 0 else times)

    def _fields(self, sample: tuple[list[Any], Any, Any]) -> tuple[list[Any], Any, Any]:
        """Those of a `NeighborSample`."""
        blocks, nodes, times = sample
        if self._clock is None:
            return sample
        if isinstance(times, dict):
            return blocks, nodes, {name: self._clock.decoded(own) for name, own in times.items()}
        return blocks, nodes, self._clock.decoded(times)


def _entry(given: Any, key: object) -> Any:
    return given.get(key) if isinstance(given, Mapping) else given


def _as_weights(given: ArrayLike) -> Any:
    weights = np.asarray(given)
    if weights.dtype.kind not in "biuf" or weights.ndim != 1:
        raise TypeError(f"{_NAME}: the weights are {weights.dtype} of {weights.shape}; expected a number for each edge")
    # Those beyond the range become infinite, and are refused as such.
    with np.errstate(over="ignore"):
        return weights.astype(np.float32, copy=False)

"""`PerRelation`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias, get_args

from .._module import Module
from .._native import ops
from .._native.core import Expr, SparseMatrix, call_side_by_side
from .._native.topology import Topology, TypedTopology
from .._relations import Relation
from .._types import Operand, Reduce

_GraphLayer: TypeAlias = Callable[..., Expr]
_Rows: TypeAlias = Expr | SparseMatrix

_STAND_IN = "self"


class PerRelation(Module):
    """A layer for each relation of a `TypedTopology`, whose results are combined for each node type.

    This is PyG's `HeteroConv`. The layers run side by side: like ones take as many steps together as one takes alone.

    Args:
        topology: A graph with the types and relations that the layers are for. Only their names are kept.
        layers: A function from a `Relation` to its layer, or to `None` for none. Or else a dict of layers by relation.
            For a type that no relation leads to, the function is also asked about `(type, "self", type)`, a stand-in
            without edges. So those nodes fare as any others that no edge enters.
        combine: `"sum"`, `"mean"`, `"max"`, `"min"` or `"product"` of the results of the relations into one type.

    Attributes:
        layers: The layers, as `layers[source][name][target]`. Their parameters' names have those three too.
    """

    def __init__(
        self,
        topology: TypedTopology,
        layers: Callable[[Relation], _GraphLayer | None] | Mapping[Any, _GraphLayer],
        *,
        combine: Reduce = "sum",
    ) -> None:
        _check_typed(topology)
        if isinstance(layers, Module) or not (isinstance(layers, Mapping) or callable(layers)):
            found = type(layers).__name__
            raise TypeError(f"PerRelation: expected a dict of layers, or `lambda relation: ...`, but found {found}")
        self.combine = combine
        self._relations = topology.relations
        reached = {relation.target for relation in self._relations}
        self._stand_ins = [Relation(name, _STAND_IN, name) for name in topology.node_types if name not in reached]
        if isinstance(layers, Mapping):
            layers = {key if key in self._stand_ins else topology.relation(key): own for key, own in layers.items()}.get
        self.layers: dict[str, dict[str, dict[str, _GraphLayer]]] = {}
        for relation in self._relations + self._stand_ins:
            if (layer := layers(relation)) is not None:
                self.layers.setdefault(relation.source, {}).setdefault(relation.name, {})[relation.target] = layer

    def __setattr__(self, name: str, value: object) -> None:
        if name == "combine" and value not in get_args(Reduce):
            raise ValueError(f"PerRelation: combine is {value!r}; expected one of {get_args(Reduce)}")
        super().__setattr__(name, value)

    def __call__(
        self,
        topology: TypedTopology,
        x: Mapping[str, Operand | SparseMatrix],
        *args: Mapping[Any, object],
        **keywords: Mapping[Any, object],
    ) -> dict[str, Expr]:
        """Maps rows for the nodes of each type to rows for its targets. A type that no layer leads to keeps its rows.

        A layer is called as `layer(edges, x[type])` within a type, and as `layer(edges, (x[source], targets' rows))`
        between two. Other arguments, such as features for the edges, are dicts by relation: a layer gets its entry, if
        it has one. Without edges it needs none for its `edge_inputs`. A relation that `topology` lacks is skipped.
        """
        _check_typed(topology)
        if not isinstance(x, Mapping):
            raise TypeError(f"PerRelation: the features are of type {type(x).__name__}; expected a dict by node type")
        apply = partial(self._apply, topology, x, args, keywords)
        results: dict[str, Expr] = call_side_by_side("PerRelation", apply, list(x.values()))
        return results

    def _apply(
        self,
        topology: TypedTopology,
        x: Mapping[str, Operand | SparseMatrix],
        args: tuple[Mapping[Any, object], ...],
        keywords: Mapping[str, Mapping[Any, object]],
    ) -> dict[str, Expr]:
        relations = topology.relations
        if unknown := set(relations).difference(self._relations):
            raise ValueError(f"PerRelation: {min(unknown)} is new; the layers were made for {self._relations}")
        nodes = {name: topology.nodes(name) for name in x}
        sources = {name: _checked_rows(name, nodes[name], rows) for name, rows in x.items()}
        targets = {name: _target_rows(nodes[name], rows) for name, rows in sources.items()}
        lists = [self._by_relation(topology, values) for values in args]
        named = {keyword: self._by_relation(topology, values) for keyword, values in keywords.items()}

        inputs = [(relation, topology[relation]) for relation in relations]
        inputs += [(relation, nodes[relation.source]) for relation in self._stand_ins if relation.source in x]
        received: dict[str, list[Expr]] = {name: [] for name in x}
        for relation, edges in inputs:
            source, name, target = relation
            if (layer := self.layers.get(source, {}).get(name, {}).get(target)) is None:
                continue
            if missing := [end for end in (source, target) if end not in x]:
                raise ValueError(f"PerRelation: {relation} needs features for {missing[0]!r}; there are {list(x)}")
            rows = sources[source] if source == target else (sources[source], targets[target])
            own_args = [values[relation] for values in lists if relation in values]
            if lists and not own_args and edges.edge_count == 0 and (width := getattr(layer, "edge_inputs", None)):
                own_args = [ops.zeros((0, width))]
            own_keywords = {keyword: values[relation] for keyword, values in named.items() if relation in values}
            try:
                received[target].append(layer(edges, rows, *own_args, **own_keywords))
            except Exception as error:
                error.add_note(f"in the layer for {relation}")
                raise
        return {name: self._combined(name, terms or [_dense(name, targets[name])]) for name, terms in received.items()}

    def _by_relation(self, topology: TypedTopology, values: Mapping[Any, object]) -> dict[Relation, object]:
        if not isinstance(values, Mapping):
            raise TypeError(f"PerRelation: an argument is of type {type(values).__name__}; expected a dict by relation")
        return {key if key in self._stand_ins else topology.relation(key): value for key, value in values.items()}

    def _combined(self, node_type: str, terms: list[Expr]) -> Expr:
        if len(terms) == 1:
            return terms[0]
        if len(shapes := {term.shape for term in terms}) > 1:
            raise ValueError(f"PerRelation: the relations into {node_type!r} give different shapes, {sorted(shapes)}")
        reducers = {"sum": ops.sum, "mean": ops.mean, "max": ops.max, "min": ops.min, "product": ops.prod}
        return reducers[self.combine](terms, axis=0)


def _check_typed(topology: object) -> None:
    if not isinstance(topology, TypedTopology):
        raise TypeError(f"PerRelation: expected a TypedTopology first, but found {type(topology).__name__}")


def _checked_rows(node_type: str, nodes: Topology, given: Operand | SparseMatrix) -> _Rows:
    # An array goes into the graph once, however many relations read it.
    rows = given if isinstance(given, Expr | SparseMatrix) else ops.array(given)
    if rows.shape[:1] != (nodes.source_count,):
        raise ValueError(
            f"PerRelation: the features of {node_type!r} are {rows.shape}; expected {nodes.source_count} rows"
        )
    return rows


def _target_rows(nodes: Topology, rows: _Rows) -> _Rows:
    if nodes.kind == "ordinary":
        return rows
    if isinstance(rows, SparseMatrix):
        return rows.select_rows(nodes.targets_as_sources())
    return rows[: nodes.target_count] if nodes.graph_count == 1 else rows[nodes.targets_as_sources()]


def _dense(node_type: str, rows: _Rows) -> Expr:
    if isinstance(rows, SparseMatrix):
        raise TypeError(f"PerRelation: no layer leads to {node_type!r}, whose sparse features cannot be a result")
    return rows

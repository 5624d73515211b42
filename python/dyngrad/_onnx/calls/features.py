"""What graph layers take: one array for the nodes, or one for the sources and one for the targets."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from ..core import Value, full
from .layer import Layer
from .operands import floats
from .topology import Topology


@dataclass(frozen=True)
class Sides:
    of_sources: Value
    of_targets: Value | None = None

    @classmethod
    def of(cls, arg: Any) -> "Sides":
        is_pair = isinstance(arg, list) and len(arg) == 2 and floats(arg[0]).ndim >= 2
        return cls(*map(floats, arg)) if is_pair else cls(floats(arg))

    def sources(self, topology: Topology) -> Value:
        return topology.source_rows(self.of_sources)

    def targets(self, topology: Topology) -> Value:
        if self.of_targets:
            return topology.target_rows(self.of_targets)
        return (
            self.sources(topology)
            if topology.kind == "ordinary"
            else self.sources(topology)[topology.targets_as_sources()]
        )


Features: TypeAlias = Annotated[Sides, Sides.of]


def plus_root(layer: Layer, name: str, topology: Topology, x: Sides, received: Value) -> Value:
    """Adds the targets' own term, of which the weight and the bias are both optional."""
    root = layer.part(name)
    return root.biased(received + x.targets(topology) @ root["weight"] if "weight" in root else received)


def projected_edges(layer: Layer, topology: Topology, edges: Value | None) -> Value | None:
    if "edges/weight" not in layer:
        return None
    # A graph without edges needs no features for them.
    return layer.linear("edges", topology.edge_rows(edges or full([0, layer["edges/weight"].shape[0]], 0)))

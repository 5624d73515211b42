"""A layer's settings and weights."""

from dataclasses import dataclass
from typing import Any

from ..core import Value


@dataclass(frozen=True)
class Layer:
    settings: dict[str, Any]
    weights: dict[str, Value]

    def __getitem__(self, name: str) -> Value:
        return self.weights[name]

    def __contains__(self, name: str) -> bool:
        """Whether it has such a weight or part."""
        return name in self.weights or bool(self.part(name).weights)

    def part(self, name: str, **settings: Any) -> "Layer":
        """A layer within it, which has its settings but for those that are given."""
        prefix = f"{name}/"
        own = {key.removeprefix(prefix): weight for key, weight in self.weights.items() if key.startswith(prefix)}
        return Layer(self.settings | settings, own)

    def parts(self) -> list["Layer"]:
        """Those that are numbered."""
        numbers = {int(first) for key in self.weights if (first := key.partition("/")[0]).isdigit()}
        return [self.part(str(number)) for number in sorted(numbers)]

    def biased(self, x: Value) -> Value:
        return x + self["bias"] if "bias" in self.weights else x

    def linear(self, name: str, x: Value) -> Value:
        part = self.part(name)
        return part.biased(x @ part["weight"])

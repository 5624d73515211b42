from . import core, data, layers, metrics, model, ops, topology

__all__ = ["__version__", "core", "data", "layers", "metrics", "model", "ops", "topology"]

__version__: str

from . import core, data, kernels, layers, metrics, model, ops, topology

__all__ = ["__version__", "core", "data", "kernels", "layers", "metrics", "model", "ops", "topology"]

__version__: str

"""Numbers that follow from a graph's edges, and its features in another precision."""

from typing import Any

import numpy as np
import scipy.sparse.linalg  # type: ignore[import-untyped]
import torch
from torch import Tensor

from .._schema import Etype
from ..base import DGLError
from ..batch import unbatch
from ..convert import check_homogeneous
from ..heterograph import DGLGraph
from ..random import generator

__all__ = [
    "lap_pe", "laplacian_lambda_max", "laplacian_pe", "norm_by_dst", "random_walk_pe", "to_bfloat16", "to_double",
    "to_float", "to_half",
]  # fmt: skip

# Up to so many nodes, all eigenvalues are quicker to find than one.
_DENSE_NODES = 64


def norm_by_dst(g: DGLGraph, etype: Etype = None) -> Tensor:
    """For each edge, 1 over its destination's in-degree."""
    edges = g._edges[g.get_etype_id(etype)]
    return 1 / torch.from_numpy(edges.in_degrees()[edges.topology.targets]).to(g.device, torch.float32)


def _laplacian(g: DGLGraph, call: str) -> Any:
    check_homogeneous(g, call)
    scales = scipy.sparse.diags(np.maximum(g._edges[0].in_degrees(), 1) ** -0.5)
    return scipy.sparse.identity(g.num_nodes()) - scales @ g.adj_external(scipy_fmt="csr") @ scales


def laplacian_lambda_max(g: DGLGraph) -> list[float]:
    """For each member of a batch, the largest eigenvalue of its normalised Laplacian."""

    def largest(matrix: Any) -> float:
        if matrix.shape[0] > _DENSE_NODES:
            return float(scipy.sparse.linalg.eigs(matrix, 1, return_eigenvectors=False)[0].real)
        return float(max(np.linalg.eigvals(matrix.toarray()), key=abs, default=0).real)

    return [largest(_laplacian(member, "laplacian_lambda_max")) for member in unbatch(g)]


def lap_pe(g: DGLGraph, k: int, padding: bool = False, return_eigval: bool = False) -> Any:
    """The normalised Laplacian's `k` lowest eigenvectors after the first, with random signs, and perhaps their values.

    With `padding`, a small graph's are filled up with zeros, and its values with NaN.
    """
    matrix, missing = _laplacian(g, "lap_pe"), max(k + 1 - g.num_nodes(), 0)
    if missing and not padding:
        raise DGLError(f"lap_pe: k is {k}, but the graph has {g.num_nodes()} nodes; expected more, or padding=True")
    if k + 1 < g.num_nodes() - 1 and g.num_nodes() > _DENSE_NODES**2:
        values, vectors = scipy.sparse.linalg.eigs(matrix, k + 1, which="SR", tol=1e-4)
    else:
        values, vectors = (np.linalg.eig if (matrix != matrix.T).nnz else np.linalg.eigh)(matrix.toarray())
    order = np.argsort(values.real)[1 : k + 1]
    vectors = np.pad(vectors.real[:, order] * generator().choice([-1, 1], len(order)), [(0, 0), (0, k - len(order))])
    values = np.pad(values.real[order], (0, k - len(order)), constant_values=np.nan)
    results = tuple(torch.tensor(each, dtype=torch.float32) for each in (vectors, values))
    return results if return_eigval else results[0]


laplacian_pe = lap_pe


def random_walk_pe(g: DGLGraph, k: int, eweight_name: str | None = None) -> Tensor:
    """For each node, the chance that a walk is back there after 1 to `k` hops."""
    check_homogeneous(g, "random_walk_pe")
    weights = None if eweight_name is None else g.edata[eweight_name].detach().cpu().double().flatten().numpy()
    matrix = g._edges[0].topology.to_scipy(weights).tocsr().astype(float)
    power = step = scipy.sparse.diags(1 / np.maximum(matrix.sum(1), 1e-30)) @ matrix
    columns = np.zeros((g.num_nodes(), k), np.float32)
    for hop in range(k):
        columns[:, hop], power = power.diagonal(), power @ step if hop + 1 < k else power
    return torch.from_numpy(columns)


def _cast(g: DGLGraph, dtype: torch.dtype) -> DGLGraph:
    g = g.clone()
    for frame in g._node_frames + g._edge_frames:
        frame.update({name: x.to(dtype) for name, x in frame.items() if x.is_floating_point()})
    return g


def to_bfloat16(g: DGLGraph) -> DGLGraph:
    return _cast(g, torch.bfloat16)


def to_half(g: DGLGraph) -> DGLGraph:
    return _cast(g, torch.float16)


def to_float(g: DGLGraph) -> DGLGraph:
    return _cast(g, torch.float32)


def to_double(g: DGLGraph) -> DGLGraph:
    return _cast(g, torch.float64)

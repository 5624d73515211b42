"""DGL's interface for PyTorch, on dyngrad's graphs and kernels. This is not DGL's own release."""

import sys as _sys
from typing import Any as _Any

from . import (
    backend,
    data,
    dataloading,
    distributed,
    frame,
    function,
    geometry,
    graphbolt,
    init,
    multiprocessing,
    nn,
    ops,
    random,
    sampling,
    sparse,
    transforms,
    udf,
    utils,
)
from ._left_out import leave_out_modules as _leave_out_modules
from ._left_out import left_out as _stand_in
from .base import ALL, EID, ETYPE, NID, NTYPE, DGLError, is_all
from .data.graph_serialize import load_graphs, save_graphs
from .dataloading.base import (
    set_dst_lazy_features,
    set_edge_lazy_features,
    set_node_lazy_features,
    set_src_lazy_features,
)
from .frame import LazyFeature
from .heterograph import DGLGraph, DGLHeteroGraph, combine_frames
from .random import seed
from .udf import EdgeBatch, NodeBatch
from .utils import apply_each

# These come last, since `batch` and `heterograph` name functions here, and not their modules.
# isort: split
from .batch import *
from .convert import *
from .generators import *
from .ops import edge_softmax
from .propagate import *
from .readout import *
from .subgraph import *
from .transforms import *
from .traversal import *

__version__ = "2.1.0+dyngrad"
backend_name = "pytorch"
Graph = DGLGraph

_METHODS = [
    add_self_loop, edge_subgraph, edge_type_subgraph, in_subgraph, khop_in_subgraph, khop_out_subgraph, line_graph,
    node_type_subgraph, out_subgraph, remove_self_loop, reorder_graph, reverse, to_networkx, to_simple,
    sampling.global_uniform_negative_sampling, sampling.sample_labors, sampling.sample_neighbors, sampling.select_topk,
]  # fmt: skip
for _name, _method in ({each.__name__: each for each in _METHODS} | {"subgraph": node_subgraph}).items():
    setattr(DGLGraph, _name, _method)

# DGL's inner modules that programs import from, and the one that has their names here.
_INNER = {
    "base": "_ffi _ffi.base",
    "backend": "backend.pytorch backend.pytorch.tensor",
    "function": "function.base function.message function.reducer",
    "ops": "ops.edge_softmax ops.gather_mm ops.sddmm ops.spmm",
    "utils": "utils.internal",
}
for _own, _names in _INNER.items():
    _sys.modules.update({f"{__name__}.{name}": _sys.modules[f"{__name__}.{_own}"] for name in _names.split()})

_leave_out_modules(
    __name__, "_sparse_ops core heterograph_index ndarray", "It is inside DGL. Use dgl.ops, and DGLGraph's methods"
)
_leave_out_modules(__name__, "partition", _METIS := "It needs METIS. Give g.adj_external(scipy_fmt='csr') to pymetis")
_leave_out_modules(__name__, "optim", "Use torch.nn.Embedding(sparse=True) with torch.optim.SparseAdam")
_LEFT_OUT = {
    _METIS: "metis_partition metis_partition_assignment partition_graph_with_halo",
    "Use dgl.ops, which has that name": "copy_u copy_v u_add_v u_div_v u_dot_v u_mul_v u_sub_v",
    "Compute it with SciPy, from g.adj_external(scipy_fmt='csr')": """
        GDC HeatKernel PPR SIGNDiffusion SVDPE ToLevi adj_product_graph adj_sum_graph adjusted_homophily
        double_radius_node_labeling edge_homophily edge_label_informativeness linkx_homophily node_homophily
        node_label_informativeness shortest_dist sort_csc_by_tag sort_csr_by_tag svd_pe
    """,
}


def __getattr__(name: str) -> _Any:
    for advice, names in _LEFT_OUT.items():
        if name in names.split():
            return _stand_in(f"dgl.{name}", advice)
    raise AttributeError(f"module 'dgl' has no attribute {name!r}")

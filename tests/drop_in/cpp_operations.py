"""Prints values and gradients from dynet38's C++ library, for operations that its Python module may not offer.

usage: cpp_operations.py CASES_AS_JSON
"""

import ctypes
import json
import math
import sys

import numpy as np

import _dynet
import dynet as dy

LIBRARY = ctypes.CDLL(_dynet.__file__)
SYMBOLS = {
    "AverageCols": "_ZN5dynet12average_colsERKNS_10ExpressionE",
    "SparsemaxLoss": "_ZN5dynet14sparsemax_lossERKNS_10ExpressionERKSt6vectorIjSaIjEE",
    "Logdet": "_ZN5dynet6logdetERKNS_10ExpressionE",
    "SquaredNorm": "_ZN5dynet12squared_normERKNS_10ExpressionE",
}


class Node(ctypes.Structure):
    _fields_ = [("graph", ctypes.c_void_p), ("index", ctypes.c_uint), ("graph_id", ctypes.c_uint)]


def node_of(expression):
    # The C++ graph's address follows the Python object's header and its table of methods.
    graph = ctypes.c_void_p.from_address(id(dy.cg()) + object.__basicsize__ + ctypes.sizeof(ctypes.c_void_p))
    index = int(str(expression).split()[1].split("/")[0])
    return Node(graph, index, LIBRARY._ZN5dynet20get_current_graph_idEv())


def apply(name, node, indices=None):
    function = getattr(LIBRARY, SYMBOLS[name])
    function.restype = Node
    if indices is None:
        return function(ctypes.byref(node))
    array = (ctypes.c_uint * len(indices))(*indices)
    start, end = ctypes.addressof(array), ctypes.addressof(array) + ctypes.sizeof(array)
    return function(ctypes.byref(node), (ctypes.c_void_p * 3)(start, end, end))


def result(name, extents, values, indices):
    """The value, and the gradient of its squared norm if that is a number."""
    graph, model = dy.renew_cg(), dy.ParameterCollection()
    weight = model.parameters_from_numpy(np.reshape(values, extents, order="F"))
    output = apply(name, node_of(weight * 1), indices)
    loss = apply("SquaredNorm", output)
    if not math.isnan(graph.inc_forward_scalar(loss.index)):
        graph.backward(loss.index)
    return graph.inc_forward_vec(output.index), weight.grad_as_array().ravel("F").tolist()


print(json.dumps([result(*case) for case in json.loads(sys.argv[1])]))

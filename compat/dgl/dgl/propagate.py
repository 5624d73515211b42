"""Messages in the order of a traversal."""

from typing import Any

from .heterograph import DGLGraph
from .traversal import bfs_nodes_generator, dfs_labeled_edges_generator, topological_nodes_generator

__all__ = ["prop_edges", "prop_edges_dfs", "prop_nodes", "prop_nodes_bfs", "prop_nodes_topo"]


def prop_nodes(
    graph: DGLGraph, nodes_generator: Any, message_func: Any, reduce_func: Any, apply_node_func: Any = None
) -> None:
    graph.prop_nodes(nodes_generator, message_func, reduce_func, apply_node_func)


def prop_edges(
    graph: DGLGraph, edges_generator: Any, message_func: Any, reduce_func: Any, apply_node_func: Any = None
) -> None:
    graph.prop_edges(edges_generator, message_func, reduce_func, apply_node_func)


def prop_nodes_bfs(
    graph: DGLGraph,
    source: Any,
    message_func: Any,
    reduce_func: Any,
    reverse: bool = False,
    apply_node_func: Any = None,
) -> None:
    graph.prop_nodes(bfs_nodes_generator(graph, source, reverse), message_func, reduce_func, apply_node_func)


def prop_nodes_topo(
    graph: DGLGraph, message_func: Any, reduce_func: Any, reverse: bool = False, apply_node_func: Any = None
) -> None:
    graph.prop_nodes(topological_nodes_generator(graph, reverse), message_func, reduce_func, apply_node_func)


def prop_edges_dfs(
    graph: DGLGraph,
    source: Any,
    message_func: Any,
    reduce_func: Any,
    reverse: bool = False,
    has_reverse_edge: bool = False,
    has_nontree_edge: bool = False,
    apply_node_func: Any = None,
) -> None:
    steps = dfs_labeled_edges_generator(graph, source, reverse, has_reverse_edge, has_nontree_edge, False)
    graph.prop_edges(steps, message_func, reduce_func, apply_node_func)

"""The Graphviz text and the dump of a graph."""

import math
import re

import pytest
from binding import api, parameter, value, vector
from support import fails, table, tensor_input

HEAD = ["digraph G {", "  rankdir=LR;", "  nodesep=.05;"]


def graphviz(graph, capfd):
    api.PrintComputationGraphViz(graph)
    captured = capfd.readouterr()
    assert captured.out == "" and captured.err.endswith("}\n")
    return captured.err.splitlines()


def dump(graph, path, values=False, gradients=False, nan_check=False):
    """The dump's lines. Blank ones only separate nodes."""
    api.DumpComputationGraph(graph, path, values, gradients, nan_check)
    return [line for line in path.read_text().splitlines() if line]


@pytest.fixture
def small(graph, model):
    """A parameter, the loss, and one node after the loss."""
    x = api.ApplyParameter(graph, parameter(model, [1, -20]))
    loss = api.ApplySumElems(x)
    api.ApplyNegative(loss)
    return loss


def test_graphviz_of_an_empty_graph(graph, capfd):
    assert graphviz(graph, capfd) == [*HEAD, "}"]


def test_graphviz_lists_each_node_and_then_its_operands(graph, model, capfd):
    x, y = vector(graph, [1]), api.ApplyParameter(graph, parameter(model, [1]))
    api.ApplySum([api.ApplyTanh(api.ApplyCmult(y, x)), x, x])
    lines = [re.sub(r' = [^"]+"', '"', line) for line in graphviz(graph, capfd)]
    expected = []
    for node, operands in enumerate([[], [], [1, 0], [2], [3, 0, 0]]):
        expected += [f'  N{node} [label="v{node}"];', *[f"  N{operand} -> N{node};" for operand in operands]]
    assert lines == [*HEAD, *expected, "}"]


def test_graphviz_evaluates_nothing_and_dump_evaluates_everything(graph, model, path, capfd):
    lookup = table(model, [[1]])
    x = api.ApplyLookupOne(graph, lookup, 0)
    graphviz(graph, capfd)
    api.InitializeLookupParameter(lookup, 0, [2])
    dump(graph, path)
    api.InitializeLookupParameter(lookup, 0, [3])
    assert value(x) == [2]


def test_dump_of_an_empty_graph(graph, path):
    assert dump(graph, path, True, True) == ["(Computation graph is empty)"]


def test_dump_includes_the_last_node_and_replaces_the_file(small, graph, path):
    path.write_text("old\n" * 50)
    assert dump(graph, path) == ["Node 0", "Node 1", "Node 2"]


def test_dump_of_values(small, graph, path):
    assert "|".join(dump(graph, path, values=True)) == "Node 0|Value: |  1|-20|Node 1|Value: |-19|Node 2|Value: |19"


def test_dump_of_gradients_before_and_after_backward(small, graph, path):
    missing = "Gradient: (not computed)"
    assert "|".join(dump(graph, path, gradients=True)) == f"Node 0|{missing}|Node 1|{missing}|Node 2|{missing}"
    api.BackwardExprOnComputationGraph(graph, small)
    assert "|".join(dump(graph, path, True, True)) == (
        f"Node 0|Value: |  1|-20|Gradient: |1|1|Node 1|Value: |-19|Gradient: |1|Node 2|Value: |19|{missing}"
    )


def test_dump_checks_for_nan_and_infinity(graph, model, path):
    api.BackwardExprOnComputationGraph(graph, api.ApplySqrt(api.ApplyParameter(graph, parameter(model, [0]))))
    vector(graph, [1, math.nan])
    assert dump(graph, path, True, True, True) == [
        *["Node 0", "Value: valid", "Gradient: invalid"],
        *["Node 1", "Value: valid", "Gradient: valid"],
        *["Node 2", "Value: invalid", "Gradient: (not computed)"],
    ]


def test_dump_shows_batched_values(graph, path):
    tensor_input(graph, [101, 102], 1, batch=2)
    assert re.findall(r"\d{3}", " ".join(dump(graph, path, values=True))) == ["101", "102"]


def test_dump_without_a_file_name_goes_to_standard_output(small, graph, path, capfd):
    dump(graph, path, values=True)
    api.DumpComputationGraph(graph, "", True, False, False)
    assert capfd.readouterr() == (path.read_text(), "")


def test_dump_to_a_path_that_cannot_be_opened_is_an_error(small, graph, path):
    with fails():
        dump(graph, path / "below")

"""Graphs: lifetimes of expressions, lazy evaluation, gradients and checkpoints."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from binding import api, dim, dim_text, gradient, parameter, value, vector
from support import (
    add_gradient,
    backward,
    close,
    fails,
    floats,
    gradients_of,
    norm_of,
    records_of,
    table,
    tensor_input,
    values_of,
)

CACHING = {
    "incremental": api.ForwardExprIncrementallyOnComputationGraph,
    "from_graph": api.GetExprValueFromComputationGraph,
    "from_expression": lambda _, x: api.GetExpressionValue(x),
}
DROPPING = {"forward": api.ForwardExprOnComputationGraph, "invalidate": lambda g, _: api.InvalidateComputationGraph(g)}
TAKING_AN_EXPRESSION = [
    api.ForwardExprOnComputationGraph,
    api.ForwardExprIncrementallyOnComputationGraph,
    api.GetExprValueFromComputationGraph,
    api.GetExprGradientFromComputationGraph,
    api.BackwardExprOnComputationGraph,
]


class Cell:
    """A parameter that can be set, so that a node's value tells when it was evaluated."""

    def __init__(self, model):
        self.lookup = table(model, [[1]])

    def set(self, number):
        api.InitializeLookupParameter(self.lookup, 0, [number])

    def node(self, graph):
        return api.ApplyLookupOne(graph, self.lookup, 0)


@pytest.fixture
def cell(model):
    return Cell(model)


def noise(graph):
    return api.ApplyRandomUniform(graph, dim(4), 0, 1)


def assert_stale(x):
    for use in (api.GetExpressionValue, api.GetExpressionGradient, api.GetExpressionDim, api.ApplyTanh):
        with fails("stale"):
            use(x)


def test_graphs_coexist_but_do_not_mix(graph):
    other = api.CreateComputationGraph()
    x, y = vector(graph, [2]), vector(other, [3])
    api.BackwardExprOnComputationGraph(graph, x)
    with fails():
        api.ApplyAdd(x, y)
    with fails():
        api.ApplySum([x, x, y])
    for function in TAKING_AN_EXPRESSION:
        with fails():
            function(graph, y)
    api.ClearComputationGraph(graph)
    assert value(api.ApplySquare(y)) == [9]


def test_threads_with_their_own_graphs_are_independent():
    def work(offset):
        for number in range(offset, offset + 3000):
            graph = api.CreateComputationGraph()
            x = api.ApplyInputScalar(graph, number, None)
            assert api.EvaluateTensorAsScalar(api.GetExpressionValue(api.ApplyAdd(x, x))) == 2 * number
            api.DeleteComputationGraph(graph)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, [0, 10000]))


def test_graph_can_move_between_threads(graph):
    x = vector(graph, [3])
    with ThreadPoolExecutor(1) as pool:
        y = pool.submit(api.ApplySquare, x).result()
        assert pool.submit(value, y).result() == value(y) == [9]


def test_value_after_clear_is_stale(graph, node_count):
    x = vector(graph, [1])
    value(x)
    api.ClearComputationGraph(graph)
    assert_stale(x)
    assert node_count(graph) == 0


def test_cleared_expression_does_not_become_a_new_node(graph):
    x = vector(graph, [1])
    api.ClearComputationGraph(graph)
    assert value(vector(graph, [2])) == [2]
    assert_stale(x)
    for function in TAKING_AN_EXPRESSION:
        with fails("stale"):
            function(graph, x)


def test_expression_of_a_deleted_graph_is_stale_and_can_be_deleted(graph):
    x = vector(graph, [1])
    api.DeleteComputationGraph(graph)
    assert_stale(x)
    api.DeleteExpression(x)


def test_expression_of_a_deleted_graph_is_no_operand(graph):
    x = vector(graph, [1])
    api.DeleteComputationGraph(graph)
    y = vector(api.CreateComputationGraph(), [2])
    for operands in ((x, y), (y, x)):
        with fails("stale"):
            api.ApplyAdd(*operands)


def test_placeholder_expression_is_no_operand(graph):
    empty = api.CreateExpression()
    for use in (api.ApplyTanh, value, gradient, dim_text, lambda it: api.ApplyAdd(vector(graph, [1]), it)):
        with fails():
            use(empty)
    for function in TAKING_AN_EXPRESSION:
        with fails():
            function(graph, empty)
    api.DeleteExpression(empty)


@pytest.mark.parametrize("evaluate", CACHING.values(), ids=CACHING)
def test_evaluation_covers_every_node_up_to_the_one_asked_for_and_no_later_one(evaluate, graph, cell):
    unneeded, asked, later = cell.node(graph), cell.node(graph), cell.node(graph)
    dim_text(later)
    cell.set(2)
    assert floats(evaluate(graph, asked)) == [2]
    cell.set(3)
    assert [floats(evaluate(graph, x)) for x in (later, asked, unneeded)] == [[3], [2], [2]]


def test_dense_parameter_is_read_at_evaluation_and_then_cached(graph, model):
    weights, trainer = parameter(model, [1]), api.CreateSimpleSGDTrainer(model, 1)
    x = api.ApplyParameter(graph, weights)
    for _ in range(2):
        add_gradient(weights, [-1])
        api.UpdateTrainer(trainer)
        assert value(x) == [2]
    assert (value(api.ApplySquare(x)), value(api.ApplyParameter(graph, weights))) == ([4], [3])
    assert floats(api.ForwardExprOnComputationGraph(graph, x)) == [3]


def test_random_nodes_keep_their_draws_whatever_is_asked_for_first():
    def draws(order):
        api.ResetRng(9)
        graph = api.CreateComputationGraph()
        nodes = [noise(graph) for _ in range(3)]
        seen = {at: value(nodes[at]) for at in order}
        assert all(value(nodes[at]) == seen[at] for at in order)
        return seen

    assert draws([0, 1, 2]) == draws([1, 0, 2]) == draws([2, 1, 0])


@pytest.mark.parametrize("drop", DROPPING.values(), ids=DROPPING)
def test_forward_and_invalidate_drop_all_values_and_gradients(drop, graph, cell):
    drawn, early, late = noise(graph), cell.node(graph), cell.node(graph)
    api.BackwardExprOnComputationGraph(graph, late)
    before = value(drawn)
    cell.set(2)
    drop(graph, early)
    assert value(early) == [2]
    cell.set(3)
    assert value(late) == [3]
    assert value(drawn) != before
    with fails():
        gradient(early)


def test_borrowed_tensors_and_dims_last_while_the_graph_grows(graph, model):
    x = api.ApplyParameter(graph, parameter(model, [1, 2]))
    backward(graph, x)
    tensor, slope, shape = api.GetExpressionValue(x), api.GetExpressionGradient(x), api.GetExpressionDim(x)
    for _ in range(200):
        x = api.ApplyAddConst(x, 1)
        value(x)
    assert (floats(tensor), floats(slope), api.RepresentDimAsString(shape)) == ([1, 2], [1, 1], "{2}")


@pytest.mark.parametrize("end", ["Clear", "Revert", "Delete"])
def test_borrowed_tensor_and_dim_end_with_their_node(end, graph):
    api.SetComputationGraphCheckpoint(graph)
    x = vector(graph, [1, 2])
    tensor, shape = api.GetExpressionValue(x), api.GetExpressionDim(x)
    getattr(api, f"{end}ComputationGraph")(graph)
    value(vector(api.CreateComputationGraph() if end == "Delete" else graph, [7, 8, 9]))
    with fails():
        floats(tensor)
    with fails():
        api.GetDimRows(shape)


def test_borrowed_tensor_stays_readable_after_invalidation(graph):
    x = vector(graph, [1, 2])
    tensor = api.GetExpressionValue(api.ApplySquare(x))
    api.InvalidateComputationGraph(graph)
    value(api.ApplyNegative(x))
    assert floats(tensor) == [1, 4]


def test_gradient_before_backward_is_an_error(graph, cell):
    x = cell.node(graph)
    value(x)
    with fails():
        gradient(x)
    with fails():
        api.GetExprGradientFromComputationGraph(graph, x)


def test_only_nodes_that_depend_on_a_trained_parameter_get_a_gradient(graph, model):
    weights, fixed = parameter(model, [2, 3]), parameter(model, [1, 1])
    x, constant = tensor_input(graph, [1, 2, 3, 4], 2, batch=2), api.ApplyConstParameter(graph, fixed)
    derived, unused, w = (
        api.ApplyCmult(x, constant),
        api.ApplyParameter(graph, fixed),
        api.ApplyParameter(graph, weights),
    )
    product = api.ApplyCmult(derived, w)
    backward(graph, product)
    assert gradient(x) == gradient(derived) == [0] * 4
    assert gradient(constant) == gradient(unused) == gradients_of(fixed) == [0, 0]
    assert (gradient(product), gradient(w)) == ([1] * 4, [4, 6])
    assert floats(api.GetExprGradientFromComputationGraph(graph, w)) == [4, 6]
    assert api.RepresentDimAsString(api.GetTensorDim(api.GetExpressionGradient(x))) == "{2X2}"


def test_backward_on_a_vector_is_an_error(graph, model):
    with fails():
        api.BackwardExprOnComputationGraph(graph, api.ApplyParameter(graph, parameter(model, [1, 2])))
    assert norm_of(model) == 0


def test_backward_on_a_batch_of_scalars_is_an_error(graph, model):
    with fails():
        api.BackwardExprOnComputationGraph(graph, api.ApplyLookup(graph, table(model, [[1], [2]]), [0, 1]))
    assert norm_of(model) == 0


def test_backward_restarts_node_gradients_and_adds_to_parameter_gradients(graph, model):
    weights = parameter(model, [3])
    x = api.ApplyParameter(graph, weights)
    loss = api.ApplySquare(x)
    for expected in (6, 12):
        api.BackwardExprOnComputationGraph(graph, loss)
        assert (gradient(loss), gradient(x), gradients_of(weights)) == ([1], [6], [expected])
    api.DeleteComputationGraph(graph)
    add_gradient(weights, [1])
    assert gradients_of(weights) == [13]


def test_backward_evaluates_a_rebuilt_graph(graph, model):
    weights = parameter(model, [1])
    value(api.ApplyCmult(api.ApplyParameter(graph, weights), vector(graph, [2])))
    api.ClearComputationGraph(graph)
    api.BackwardExprOnComputationGraph(graph, api.ApplyCmult(api.ApplyParameter(graph, weights), vector(graph, [10])))
    assert gradients_of(weights) == [10]


def test_reshape_nodes_have_gradients_and_can_be_the_loss(graph, model):
    weights = parameter(model, [3])
    inner = api.ApplyReshape(api.ApplyParameter(graph, weights), dim(1, 1))
    loss = api.ApplyReshape(api.ApplySquare(inner), dim(1))
    api.BackwardExprOnComputationGraph(graph, loss)
    assert (gradient(loss), gradient(inner), gradients_of(weights)) == ([1], [6], [6])


def test_nodes_after_the_loss_have_no_gradient_and_are_not_evaluated(graph, cell):
    loss, later = cell.node(graph), cell.node(graph)
    api.BackwardExprOnComputationGraph(graph, loss)
    cell.set(2)
    assert value(later) == [2]
    for x in (later, cell.node(graph)):
        with fails():
            gradient(x)
    assert gradient(loss) == [1]
    api.BackwardExprOnComputationGraph(graph, later)
    api.BackwardExprOnComputationGraph(graph, loss)
    with fails():
        gradient(later)


def test_backward_uses_cached_values(graph, model, cell):
    mask, x = noise(graph), cell.node(graph)
    drawn, _ = value(mask), value(x)
    cell.set(5)
    backward(graph, api.ApplyCmult(api.ApplySquare(x), mask))
    close(records_of(model)[0].gradients, [2 * sum(drawn)])
    assert value(mask) == drawn


def test_backward_through_a_product_uses_the_cached_weights(graph, model):
    weights, x = parameter(model, [3], 1, 1), api.ApplyParameter(graph, parameter(model, [2]))
    loss = api.ApplyMultiply(api.ApplyParameter(graph, weights), x)
    value(loss)
    api.FillParameterWithZeros(weights)
    api.BackwardExprOnComputationGraph(graph, loss)
    assert gradient(x) == [3]


def test_equal_nodes_have_gradients_of_their_own(graph, model):
    weights = parameter(model, [3])
    first, second = api.ApplyParameter(graph, weights), api.ApplyParameter(graph, weights)
    square, twin = api.ApplySquare(second), api.ApplySquare(second)
    backward(graph, first, square, api.ApplyMultiplyConst(twin, 5))
    assert [gradient(x) for x in (first, second, square, twin)] == [[1], [36], [1], [5]]
    assert gradients_of(weights) == [37]


def test_failed_backward_keeps_the_last_gradients(graph, model):
    x = api.ApplyParameter(graph, parameter(model, [1, 2]))
    backward(graph, x)
    with fails():
        api.BackwardExprOnComputationGraph(graph, x)
    assert gradient(x) == [1, 1]


def test_revert_makes_later_expressions_stale(graph):
    old = vector(graph, [1])
    api.SetComputationGraphCheckpoint(graph)
    dead = api.ApplyAddConst(old, 1)
    clone, tensor = api.CloneExpression(dead), api.GetExpressionValue(old)
    api.RevertComputationGraph(graph)
    assert value(api.ApplyAddConst(old, 5)) == [6]
    assert_stale(dead)
    assert_stale(clone)
    assert floats(tensor) == [1]


def test_revert_without_a_checkpoint_does_nothing(graph):
    x = noise(graph)
    drawn = value(x)
    api.RevertComputationGraph(graph)
    assert value(x) == drawn


def test_empty_graph_takes_a_checkpoint(graph, node_count):
    api.SetComputationGraphCheckpoint(graph)
    vector(graph, [1])
    api.RevertComputationGraph(graph)
    assert node_count(graph) == 0


def test_parameter_added_after_a_checkpoint_survives_revert(graph, model):
    vector(graph, [1])
    api.SetComputationGraphCheckpoint(graph)
    first = parameter(model, [1, 2])
    api.RevertComputationGraph(graph)
    second = parameter(model, [3, 4])
    assert (values_of(first), values_of(second)) == ([1, 2], [3, 4])


def test_trainer_state_made_after_a_checkpoint_survives_revert(graph, model):
    weights, trainer = parameter(model, [1]), api.CreateMomentumSGDTrainer(model, 0.1, 0.5)
    x = api.ApplyParameter(graph, weights)
    api.SetComputationGraphCheckpoint(graph)
    backward(graph, x)
    api.UpdateTrainer(trainer)
    api.RevertComputationGraph(graph)
    later = parameter(model, [2])
    api.UpdateTrainer(trainer)
    close(values_of(weights) + values_of(later), [0.85, 2])


def test_random_node_before_a_checkpoint_keeps_its_draw(graph):
    x = noise(graph)
    api.SetComputationGraphCheckpoint(graph)
    drawn = value(api.ApplyAddConst(x, 0))
    api.RevertComputationGraph(graph)
    assert value(api.ApplyAddConst(x, 0)) == value(x) == drawn


def test_checkpoint_evaluates_everything_so_far(graph, cell):
    x = cell.node(graph)
    api.SetComputationGraphCheckpoint(graph)
    cell.set(2)
    assert value(x) == [1]


def test_checkpoints_form_a_stack_that_clear_empties(graph, node_count):
    for _ in range(3):
        vector(graph, [1])
        api.SetComputationGraphCheckpoint(graph)
    vector(graph, [1])
    api.InvalidateComputationGraph(graph)
    for expected in (3, 2):
        api.RevertComputationGraph(graph)
        assert node_count(graph) == expected
    api.ClearComputationGraph(graph)
    kept = [vector(graph, [number]) for number in range(3)]
    api.RevertComputationGraph(graph)
    assert [value(x) for x in kept] == [[0], [1], [2]]


def test_node_that_replaces_a_reverted_one_inherits_nothing(graph, model):
    weights, dropped = parameter(model, [3]), parameter(model, [1])
    x = api.ApplyParameter(graph, weights)
    api.SetComputationGraphCheckpoint(graph)
    backward(graph, x, api.ApplyParameter(graph, dropped))
    api.RevertComputationGraph(graph)
    loss = api.ApplySquare(x)
    assert value(loss) == [9]
    with fails():
        gradient(loss)
    api.BackwardExprOnComputationGraph(graph, loss)
    assert (gradients_of(weights), gradients_of(dropped)) == ([7], [1])


def test_long_chain_does_not_overflow_the_stack(graph, model):
    weights = parameter(model, [1])
    x = api.ApplyParameter(graph, weights)
    for _ in range(20000):
        x = api.ApplyNegative(x)
    api.BackwardExprOnComputationGraph(graph, x)
    api.DeleteComputationGraph(graph)
    assert gradients_of(weights) == [1]

"""Inputs and lookups, reading values, and the graph as a whole."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from .registry import add, apply, case, draw, outcome, refill


def shown(*expressions):
    return [(x.dim(), x.npvalue()) for x in expressions]


@case
def constants(dy):
    made = [dy.constant(dim, 2.5, batch_size=batch) for dim in [3, (2, 3)] for batch in [1, 2]]
    for function in [dy.zeros, dy.zeroes, dy.ones]:
        made += [function(3), function((2, 3), batch_size=2)]
    return shown(*made, dy.one_hot(4, 2), dy.one_hot(4, [3, 0]))


@case
def dense_inputs(dy):
    cube = draw(0, 2, 3, 4)
    return shown(
        dy.scalarInput(2.5),
        dy.inputVector([1, 2.5]),
        dy.inputVector(draw(0, 4)),
        dy.inputVector(range(3)),
        dy.inputTensor(cube),
        dy.inputTensor(cube[::-1, :, ::2]),
        dy.inputTensor(cube.astype(np.float32), batched=True),
        dy.inputTensor(list(cube)),
        dy.inputTensor([[1, 2], [3, 4]]),
        dy.inputTensor([1, 2, 3], batched=True),
        dy.inputTensorTranspose([1, 2, 3, 4, 5, 6], (2, 3)),
        dy.inputTensorTranspose([1, 2, 3, 4, 5, 6], (3,), batch_size=2),
        dy.cg().inputMatrixLiteral([1, 2, 3, 4, 5, 6], (1, 3), batch_size=2),
    )


# dynet38 raises a DeprecationWarning from these two.
add(
    "matrix_inputs",
    lambda dy: shown(dy.inputMatrix([1, 2, 3, 4, 5, 6], (2, 3)), dy.matInput(2, 3)),
    lambda dy: shown(dy.cg().inputMatrixLiteral([1, 2, 3, 4, 5, 6], (2, 3)), dy.zeros((2, 3))),
)


@case
def sparse_inputs(dy):
    places = [0, 1, 1], [2, 0, 2]
    return shown(
        dy.sparse_inputTensor(places, [1, 2, 3], (2, 3)),
        dy.sparse_inputTensor(places, [1, 2, 3], (2, 3), batched=True, defval=-1),
        dy.cg().inputSparseTensor([0, 5], [1, 2], (3,), batch_size=2, defval=7),
    )


@case(detour=lambda dy: dy.sparse_inputTensor(([0, 2],), [5, 6], (3,)).value())
def sparse_input_set_again(dy):
    x = dy.sparse_inputTensor(([0, 2],), [1, 2], (3,))
    x.forward()
    x.set([5, 6])
    return x.value()


@case
def inputs_set_again(dy):
    model = dy.ParameterCollection()
    table = model.lookup_parameters_from_numpy(draw(0, 4, 3))
    matrix, results = dy.inputTensor(draw(1, 3, 2)), []
    for x, method, new in [
        (dy.scalarInput(1), "set", 5),
        (dy.vecInput(3), "set", [1, 2, 3]),
        (dy.inputVector([1, 2]), "set", [3, 4]),
        (dy.inputTensor(np.ones((2, 2)), reusable_expr=True), "set", [1, 2, 3, 4]),
        (dy.lookup(table, 1), "set", 3),
        (dy.lookup_batch(table, [1, 2]), "set", [3, 0]),
        (dy.pick(matrix, 1), "set_index", 2),
        (dy.pick_batch(matrix, [1, 2]), "set_index", [0, 1]),
    ]:
        y = dy.square(x)
        y.forward()
        getattr(x, method)(new)
        results.append(y.npvalue())
    return results


@case
def lookups(dy):
    model = dy.ParameterCollection()
    vectors, matrices = model.add_lookup_parameters((5, 3)), model.add_lookup_parameters((4, 2, 3))
    matrices.init_row(1, [1, 2, 3, 4, 5, 6])
    outputs = []
    for table in [vectors, matrices]:
        outputs += [apply(table, "__getitem__", 1), dy.lookup(table), dy.lookup(table, 1), table.batch([2, 1, 2])]
        outputs += [dy.lookup_batch(table, [3, 1]), dy.lookup(table, 3, False), dy.lookup_batch(table, [0, 2], False)]
    return outcome(dy, model, outputs), apply(vectors, "__len__")


@case
def parameters_as_expressions(dy):
    model = dy.ParameterCollection()
    weight, frozen, table = model.add_parameters((2, 3)), model.add_parameters(2), model.add_lookup_parameters((4, 3))
    refill(model)
    outputs = [weight * table, dy.parameter(weight), apply(weight, "__getitem__", 1), table.expr()]
    return outcome(dy, model, [*outputs, dy.const_parameter(frozen), frozen.expr(False)])


def readings(x):
    x.forward()
    return [x.dim(), x.value(), x.vec_value(), x.npvalue(), x.npvalue().dtype.name, x.tensor_value().as_numpy()]


@case
def reading_expressions(dy):
    shapes = [(1, 1), (3, 1), (1, 2), (3, 2), (1, 1, 1), (2, 3, 1), (2, 3, 2)]
    inputs = [dy.inputTensorTranspose(draw(0, *shape).ravel(), shape[:-1], shape[-1]) for shape in shapes]
    dy.forward(inputs)
    return [readings(x) for x in inputs], dy.values(inputs), dy.npvalues(inputs), inputs[0].scalar_value()


@case
def reading_parameters(dy):
    model, results = dy.ParameterCollection(), []
    for member in [model.add_parameters((2, 3)), model.add_parameters(3), model.add_lookup_parameters((4, 3))]:
        dy.squared_norm(member).backward()
        results += [readings(member), member.gradient(), apply(member, "__repr__"), apply(member, "__str__")]
    scalar = model.add_parameters(1)
    scalar.backward()
    return results, scalar.scalar_value(), scalar.grad_as_array()


def table_of_one_element(view, dy):
    model = dy.ParameterCollection()
    table = model.add_lookup_parameters((1, 1), init=3)
    view(table).backward()
    return view(table).scalar_value(), table.grad_as_array()


add(
    "table_of_one_element",
    partial(table_of_one_element, lambda table: table),
    partial(table_of_one_element, lambda table: table * 1),
)


@case
def names_of_expressions(dy):
    x = dy.tanh(dy.scalarInput(1))
    return [apply(x, name).replace(f"/{dy.cg_version()}", "") for name in ["__repr__", "__str__"]]


@case
def gradients_of_nodes(dy):
    model = dy.ParameterCollection()
    weight = model.parameters_from_numpy(draw(0, 2, 3))
    x = dy.inputTensor(draw(1, 3, 2), batched=True)
    hidden = weight * x
    dy.sum_batches(dy.squared_norm(dy.tanh(hidden))).backward(full=True)
    return hidden.gradient(), x.gradient()


@case
def tensors(dy):
    results = []
    for x in [dy.inputTensor(draw(0, 3, 4)), dy.inputTensor(draw(0, 3, 4, 2), batched=True)]:
        tensor = x.tensor_value()
        found = [tensor.argmax(), tensor.argmax(dim=1), *tensor.topk(), *tensor.topk(dim=1, num=2)]
        results += [(apply(own, "__str__"), own.as_numpy()) for own in found]
    return results


@case
def recalculating(dy):
    model = dy.ParameterCollection()
    weight = model.add_parameters(2, init=1)
    y = weight * 2
    before = y.value()
    weight.set_value([3, 4])
    return before, y.value(), y.value(recalculate=True)


@case
def nodes_by_number(dy):
    first = dy.cg().version()
    graph = dy.cg().renew()
    model = dy.ParameterCollection()
    weight = model.parameters_from_numpy(draw(0, 3))
    dy.squared_norm(dy.tanh(weight))
    results = [graph.version() - first, graph.forward(2), graph.forward_scalar(2), graph.forward_vec(1)]
    results += [graph.inc_forward(2), graph.inc_forward_scalar(2), graph.inc_forward_vec(1)]
    graph.backward(2)
    return results, weight.grad_as_array()


@case
def checkpoints(dy):
    x, results = dy.inputVector([1, 2]), []
    for mark, revert in [(dy.cg_checkpoint, dy.cg_revert), (dy.cg().checkpoint, dy.cg().revert)]:
        mark()
        results.append(dy.tanh(x).value())
        revert()
        y = x * 3
        results += [y.value(), str(y).split("/")[0]]
    return results


@case
def immediate_computation(dy):
    dy.renew_cg(immediate_compute=True, check_validity=True)
    value = dy.log(dy.inputVector([1, 2])).value()
    try:
        dy.log(dy.inputVector([-1]))
    except RuntimeError:
        return value, "refused"
    finally:
        dy.renew_cg()


@case
def dumps(dy):
    model = dy.ParameterCollection()
    weight = model.parameters_from_numpy(np.array([[1, 2.5], [-3, 4]]))
    dy.squared_norm(weight * 2).backward()
    with tempfile.TemporaryDirectory() as folder:
        dy.dump_cg(f"{folder}/all")
        dy.cg().dump(f"{folder}/checks".encode(), True, False, True)
        # dynet38 leaves out the last node.
        return [Path(folder, name).read_text().split("Node 2")[0] for name in ["all", "checks"]]


@case
def boxes(dy):
    results = []
    for box, new in [(dy.FloatValue(0.1), 0.2), (dy.UnsignedValue(1), 2)]:
        results += [box.get(), box.set(new), box.get()]
    for box in [dy.FloatVectorValue([0.1, 2]), dy.UnsignedVectorValue([1, 2])]:
        results += [box.get(), box.set([3, 4]), box.get(), box.size()]
    return results


@case
def devices(dy):
    found = [dy.get_device_info("CPU"), dy.DeviceInfo(b"other", 1, 0)]
    return dy.available_devices(), [(own.name, own.id, own.type) for own in found]

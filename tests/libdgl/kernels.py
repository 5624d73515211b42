"""One round of message passing, by the library's kernels and by a loop over the edges."""

from dataclasses import dataclass

import numpy as np

from .binding import api, lend
from .graphs import Graph

SOURCE, DESTINATION, EDGE = range(3)
REDUCERS = ["sum", "max", "min", "prod", "none"]
# The front end says "no mapping" with an array of rank 0.
UNMAPPED = np.zeros((), np.float32)

# Each operator gives the message and its derivative by each operand.
OPERATORS = {
    "copy": lambda x: (x, 1),
    "add": lambda x, y: (x + y, 1, 1),
    "sub": lambda x, y: (x - y, 1, -1),
    "mul": lambda x, y: (x * y, y, x),
    "div": lambda x, y: (x / y, 1 / y, -x / y**2),
}


def floats(values):
    return np.array(values, np.float32)


def unwritten(*shape):
    return np.full(shape, np.nan, np.float32)


def reduce(reducer, messages):
    """The result for a stack of messages in the order of their edges, and its derivative by each."""
    if reducer in ("sum", "none"):
        return messages.sum(0), [1] * len(messages)
    if reducer == "prod":
        return messages.prod(0), [np.delete(messages, index, 0).prod(0) for index in range(len(messages))]
    winners = messages.argmax(0) if reducer == "max" else messages.argmin(0)
    return getattr(messages, reducer)(0), [winners == index for index in range(len(messages))]


@dataclass
class Operand:
    """An array that a kernel reads or writes. `rows`, if given, has the row for each node id or edge id."""

    target: int
    data: np.ndarray
    rows: list | None = None

    def row(self, graph, edge):
        item = (*graph.edges[edge], edge)[self.target]
        return item if self.rows is None else self.rows[item]

    def mapping(self, edge_order, dtype):
        if self.rows is None:
            return UNMAPPED
        return np.array([self.rows[edge] for edge in edge_order] if self.target == EDGE else self.rows, dtype)


@dataclass
class Round:
    """The data of `output` is the gradient that arrives, and gives the result its shape."""

    graph: Graph
    reducer: str
    operator: str
    inputs: list
    output: Operand

    def gradient_shapes(self):
        return [(len(operand.data), *self.output.data.shape[1:]) for operand in self.inputs]

    def by_loop(self):
        """The result, then the gradient of each input."""
        graph, arriving = self.graph, self.output.data
        result = np.full(arriving.shape, float(self.reducer == "prod"))
        gradients, inboxes = list(map(np.zeros, self.gradient_shapes())), {}
        for edge in graph.edge_ids:
            rows = [operand.row(graph, edge) for operand in self.inputs]
            values = [operand.data[row].astype(float) for operand, row in zip(self.inputs, rows, strict=True)]
            message, *slopes = OPERATORS[self.operator](*values)
            inboxes.setdefault(self.output.row(graph, edge), []).append((message, rows, slopes))
        for out_row, inbox in inboxes.items():
            result[out_row], shares = reduce(self.reducer, np.array([message for message, _, _ in inbox]))
            for (_, rows, slopes), share in zip(inbox, shares, strict=True):
                for gradient, row, slope in zip(gradients, rows, slopes, strict=True):
                    gradient[row] += arriving[out_row] * share * slope
        return [result, *gradients]

    def by_kernels(self, kind="narrow"):
        graph, operands = self.graph, [*self.inputs, self.output]
        handle, dtype = graph.build(kind), np.int32 if kind == "narrow" else np.int64
        # An edge's mapping goes by its place among the out-rows going forward, and among the in-rows going back.
        orders = graph.out_row(*graph.nodes), graph.in_row(*graph.nodes)
        forward, backward = ([lend(operand.mapping(order, dtype)) for operand in operands] for order in orders)
        targets, data = [operand.target for operand in self.inputs], [lend(operand.data) for operand in self.inputs]
        written = [unwritten(*shape) for shape in (self.output.data.shape, *self.gradient_shapes())]
        arriving, result, *gradients = map(lend, [self.output.data, *written])
        if self.operator == "copy":
            head = (self.reducer, handle, *targets, *data, result)
            api.KernelCopyReduce(*head, *forward)
            api.KernelBackwardCopyReduce(*head, arriving, *gradients, *backward)
        else:
            head = (self.reducer, self.operator, handle, *targets)
            api.KernelBinaryOpReduce(*head, *data, result, *forward)
            api.KernelBackwardLhsBinaryOpReduce(*head, *backward, *data, result, arriving, gradients[0])
            api.KernelBackwardRhsBinaryOpReduce(*head, *backward, *data, result, arriving, gradients[1])
        return written

"""NumPy arrays, whose last axis is the batch, as expressions of one graph."""

import contextlib

import numpy as np
from binding import api, dim, dim_text, parameter, value
from operation_cases import Target
from trials import fill, shape


def dim_of(text):
    *extents, batch = shape(text)
    return dim(*extents, batch=batch)


def array(expression):
    return np.reshape(value(expression), shape(dim_text(expression)), "F")


class Scene:
    """A graph, and a collection for the operands whose gradients are wanted."""

    def __init__(self):
        self.graph, self.model = api.CreateComputationGraph(), api.CreateParameterCollection()

    def constant(self, x):
        return api.ApplyInput(self.graph, dim(*x.shape[:-1], batch=x.shape[-1]), x.ravel("F"), None)

    def variable(self, x):
        """The expression, and the live tensor of the gradient that reaches its parameter."""
        batched = x.shape[-1] > 1
        weights = parameter(self.model, x.ravel("F"), *([] if batched else x.shape[:-1]))
        expression = api.ApplyParameter(self.graph, weights)
        if batched:
            expression = api.ApplyReshape(expression, dim(*x.shape[:-1], batch=x.shape[-1]))
        return expression, api.GetParameterGradients(weights)

    def weighted_sum(self, expression, weights):
        weights = api.ApplyInput(self.graph, api.GetExpressionDim(expression), weights, None)
        return api.ApplySumBatches(api.ApplySumElems(api.ApplyCmult(expression, weights)))

    def backward(self, *losses):
        api.BackwardExprOnComputationGraph(self.graph, api.ApplySum(losses))


@contextlib.contextmanager
def scene():
    made = Scene()
    yield made
    api.DeleteComputationGraph(made.graph)
    api.DeleteParameterCollection(made.model)


def apply(name, arguments, operands):
    """Calls dynetApply<name> with the operands in place of the arguments' Dim texts."""
    filled = [dim_of(item.text) if isinstance(item, Target) else item for item in fill(arguments, operands)]
    return getattr(api, "Apply" + name)(*filled)

"""Assertions and shorthands for tests of graphs, parameters and files."""

import os
import subprocess
import sys
import tempfile
import textwrap
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
from binding import LIBRARY, Failure, api, dim, parameter

Record = namedtuple("Record", "kind name dim values gradients")


def fails(pattern=None):
    return pytest.raises(Failure, match=pattern and f"(?i){pattern}")


def close(got, expected, tolerance=1e-5):
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance)
    assert np.shape(got) == np.shape(expected)


def in_fresh_process(code):
    """Runs code where the library has not been used yet, with the binding's names in scope."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", "from binding import *\n" + textwrap.dedent(code)],
        cwd=Path(__file__).parent,
        env={**os.environ, "DYNET_C_LIBRARY": str(LIBRARY.resolve())},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


def floats(tensor):
    return api.EvaluateTensorAsArray(tensor)


def tensor_input(graph, values, *extents, batch=1):
    return api.ApplyInput(graph, dim(*extents, batch=batch), values, None)


def variable(graph, values, batch=1):
    """A vector that gets a gradient, which a plain input does not."""
    held = api.ApplyParameter(graph, parameter(api.CreateParameterCollection(), values))
    return api.ApplyReshape(held, dim(len(values) // batch, batch=batch))


def total(*expressions):
    return api.ApplySum([api.ApplySumBatches(api.ApplySumElems(each)) for each in expressions])


def backward(graph, *expressions):
    api.BackwardExprOnComputationGraph(graph, total(*expressions))


def table(model, entries, name=None):
    initializer = api.CreateParameterInitFromVector([number for entry in entries for number in entry])
    shape = dim(len(entries[0]))
    return api.AddLookupParametersToParameterCollection(model, len(entries), shape, initializer, name, None)


def values_of(weights):
    return floats(api.GetParameterValues(weights))


def gradients_of(weights):
    return floats(api.GetParameterGradients(weights))


def entries_of(lookup):
    return [floats(entry) for entry in api.GetLookupParameterValues(lookup)]


def add_gradient(weights, gradients):
    graph = api.CreateComputationGraph()
    backward(graph, api.ApplyCmult(api.ApplyParameter(graph, weights), tensor_input(graph, gradients, len(gradients))))
    api.DeleteComputationGraph(graph)


def add_entry_gradient(lookup, index, factor=1):
    graph = api.CreateComputationGraph()
    backward(graph, api.ApplyMultiplyConst(api.ApplyLookupOne(graph, lookup, index), factor))
    api.DeleteComputationGraph(graph)


def count_of(model):
    return api.GetParameterCollectionParameterCount(model)


def norm_of(model):
    return api.GetParameterCollectionGradientL2Norm(model)


def subcollection(model, name=None):
    return api.AddSubcollectionToParameterCollection(model, name)


def save(model, path, key=None, append=False):
    saver = api.CreateTextFileSaver(path, append)
    api.SaveParameterCollection(saver, model, key)
    api.DeleteTextFileSaver(saver)


def populate(model, path, key=None):
    api.PopulateParameterCollection(api.CreateTextFileLoader(path), model, key)


def read_records(path):
    """A model file's records. Gradients are None in a ZERO_GRAD record."""
    lines, records = iter(path.read_text().splitlines()), []
    for header in lines:
        kind, name, shape, _, flag = header.split(" ")
        values = [float(word) for word in next(lines).split()]
        gradients = [float(word) for word in next(lines).split()] if flag == "FULL_GRAD" else None
        records.append(Record(kind, name, shape, values, gradients))
    return records


def records_of(model, key=None):
    """The only way for a C client to see names, a table's gradient or a builder's weights."""
    with tempfile.TemporaryDirectory() as folder:
        save(model, Path(folder, "model"), key)
        return read_records(Path(folder, "model"))


def names_of(model, key=None):
    return [record.name for record in records_of(model, key)]


def uniform_draws(seed):
    """A function that gives the next draws on (low, high) from the seed's MT19937 words."""
    words = np.random.RandomState(seed)
    return lambda count, low, high: low + (high - low) * (words.randint(0, 2**32, count, dtype=np.uint32) / 2**32)

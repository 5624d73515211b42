"""Shapes, batches and indices that an operation must refuse at the call."""

import pytest
from binding import Failure, api, dim, value
from operation_cases import CASES, MIXED, Case, Target
from tensors import apply, scene
from trials import operand_shapes

HUGE = 2**32 - 1
UNEQUAL = [("{2}", "{3}"), ("{2,3}", "{3,2}"), ("{2X2}", "{2X3}")]
NO_BROADCAST = [*UNEQUAL, ("{3,4}", "{3}"), ("{1}", "{3}")]

CONVOLUTIONS = [
    ("{4,4,2}", "{2,2,3,1}", [1, 1], 1),
    ("{4,4,2}", "{5,2,2,1}", [1, 1], 1),
    ("{4,4,2}", "{2,2,2,1}", [1, 0], 1),
    ("{4,4,2}", "{2,2,2,1}", [1], 0),
    ("{4,4,2,2}", "{2,2,2,1}", [1, 1], 0),
]

# Functions, and arguments that each of them refuses.
REFUSED = {
    "Add Subtract Cmult": [*UNEQUAL, ("{3,4}", "{4}")],
    "Cdiv Divide": [*UNEQUAL, ("{3,1}", "{3,4}"), ("{1}", "{3}"), ("{3}", "{3X2}")],
    "Bmin Bmax": [*NO_BROADCAST, ("{3}", "{3X2}")],
    "DotProduct SquaredDistance L1Distance BinaryLogLoss CircConv CircCorr TraceOfProduct": NO_BROADCAST,
    "HuberDistance PairwiseRankLoss": [(*pair, 1.0) for pair in NO_BROADCAST],
    "Sum Average Logsumexp Max ConcatenateToBatch": [([],), (["{2}", "{3}"],), (["{3,4}", "{3}"],), (["{1}", "{3}"],)],
    "Multiply": [("{2,3}", "{4}"), ("{3}", "{3}"), ("{2,3,2}", "{3}"), ("{2,3}", "{3,2,2}"), ("{1}", "{3}")],
    "AffineTransform": [
        ([],),
        (["{2}", "{2,3}"],),
        (["{2}", "{2,3}", "{4}"],),
        (["{3}", "{2,3}", "{3}"],),
        (["{2,3}", "{2,3}", "{3,2}"],),
        (["{2}", "{2,3}", "{3}", "{3,3}", "{3}"],),
    ],
    "ColwiseAdd": [("{3,4}", "{4}"), ("{3,4}", "{3,2}")],
    "Pow WeightNorm": [("{3}", "{3}"), ("{3}", "{1,2}")],
    "LayerNorm": [("{3}", "{2}", "{3}"), ("{3}", "{3}", "{2}")],
    "Inverse Logdet": [("{2,3}",), ("{3}",), ("{2,2,2}",)],
    "Contract3d1d": [("{2,3,4}", "{3}"), ("{2,3,4}", "{4,2}")],
    "Contract3d1dWithBias": [("{2,3,4}", "{4}", "{3,2}")],
    "Contract3d1d1d": [("{2,3,4}", "{3}", "{4}"), ("{2,3,4}", "{4}", "{2}")],
    "Contract3d1d1dWithBias": [("{2,3,4}", "{4}", "{3}", "{3}")],
    "SumDim": [("{3,4}", [7], 0), ("{3,4}", [HUGE], 0), ("{3,4}", [0, 0], 0)],
    "MeanDim StdDim": [("{3,4}", [7], 0, 0), ("{3,4}", [1, 1], 0, 0)],
    "MomentDim": [("{3,4}", [7], 2, 0, 0), ("{3,4}", [0], 0, 0, 0)],
    "MomentElems MomentBatches": [("{3X2}", 0)],
    "Cumsum Softmax LogsumexpDim MaxDim MinDim": [("{3,4}", 7), ("{3,4}", HUGE)],
    "RestrictedLogSoftmax SparsemaxLoss": [("{3}", [3]), ("{3}", [0, HUGE]), ("{3}", []), ("{3,2}", [0])],
    "ConstrainedSoftmax": [("{3}", "{2}")],
    "PickneglogsoftmaxOne": [("{3}", 3), ("{3}", HUGE), ("{3X2}", 0), ("{3,2}", 0)],
    "Pickneglogsoftmax": [("{3X2}", [0, 3]), ("{3X2}", [0]), ("{3X2}", [0, 1, 2]), ("{3}", [])],
    "HingeOne": [("{3}", 3, 1.0), ("{3,2}", 0, 1.0)],
    "Hinge": [("{3X2}", [0, 3], 1.0), ("{3X2}", [0, 1, 2], 1.0), ("{3}", [], 1.0)],
    "HingeDimOne HingeDim": [
        ("{2,3}", [0, 1, 2], 0, 1.0),
        ("{2,3}", [0, 3], 1, 1.0),
        ("{2,3}", [0, 1], 0, 1.0),
        ("{2,3}", [0, 1], 2, 1.0),
        ("{2,3X2}", [0, 1, 0, 1], 0, 1.0),
    ],
    "PoissonLoss": [("{3}", 1)],
    "Reshape": [("{2,3}", Target("{5}")), ("{2,3X2}", Target("{6X3}")), ("{6}", Target("{6X2}"))],
    "Transpose": [("{2,3,4}", None), ("{2,3,4}", [1, 0]), ("{2,3}", [0, 0]), ("{2,3}", [0, 2]), ("{2,3}", [0])],
    "SelectRows": [("{3,4}", [0, 3]), ("{3}", [HUGE])],
    "SelectCols": [("{4,3}", [0, 3]), ("{4,3}", [HUGE])],
    "PickOne": [("{3,4}", 3, 0), ("{3,4}", 4, 1), ("{3,4}", 0, 7), ("{3}", HUGE, 0)],
    "Pick": [("{3X2}", [0, 3], 0), ("{3X2}", [0, 1, 2], 0), ("{3X2}", [0, 0], 7), ("{3}", [], 0)],
    "PickRange": [("{3}", 0, 4, 0), ("{3}", 2, 1, 0), ("{3,4}", 0, 5, 1), ("{3}", 0, 1, 7), ("{3}", 1, HUGE, 0)],
    "PickBatchElem": [("{3X2}", 2), ("{3}", 1)],
    "PickBatchElems": [("{3X2}", [0, 2]), ("{3X2}", [])],
    "StridedSelect": [
        ("{3}", [0], None, None),
        ("{3}", [-1], None, None),
        ("{3}", [1], [-1], None),
        ("{3}", [1], [4], None),
        ("{3}", [1], None, [4]),
        ("{3X2}", [1], None, [3, 3]),
        ("{3}", [1, 1, 1], None, None),
    ],
    "ConcatenateCols": [([],), (["{2}", "{3}"],)],
    "Concatenate": [([], 0), (["{2,3}", "{2,4}"], 0), (["{2}", "{3}"], 1), (["{2}", "{2}"], 7), (["{2}"], HUGE)],
    "Dropout DropoutBatch BlockDropout": [("{3}", -0.5), ("{3}", 1.5), ("{3}", float("nan"))],
    "DropoutDim": [("{3,4}", 7, 0.5), ("{3,4}", 0, 1.5)],
    "Filter1dNarrow": [("{3,5}", "{2,2}"), ("{3,2}", "{3,3}")],
    "KmaxPooling": [("{3,4}", 5, 1), ("{3,4}", 0, 1), ("{3,4}", 1, 7)],
    "FoldRows": [("{5,2}", 2), ("{4,2}", 0)],
    "KmhNgram": [("{3,4}", 5), ("{3,4}", 0)],
    "Conv2d": CONVOLUTIONS,
    "Conv2dWithBias": [(x, f, "{1}", *rest) for x, f, *rest in CONVOLUTIONS]
    + [("{4,4,2}", "{2,2,2,3}", "{2}", [1, 1], 1)],
    "Maxpooling2d": [
        ("{4,4,2}", [5, 2], [1, 1], 1),
        ("{4,4,2}", [0, 2], [1, 1], 0),
        ("{4,4,2}", [2, 2], [1, 0], 1),
        ("{4,4,2}", [2], [1, 1], 1),
    ],
}
CALLS = [(name, call) for names, calls in REFUSED.items() for name in names.split() for call in calls]
SEVERAL_OPERANDS = {case.name: case for case in CASES if len(operand_shapes(case)) > 1 and case.batching == MIXED}


def ones(graph, shapes):
    return [api.ApplyOnes(graph, dim(*extents, batch=batch)) for *extents, batch in shapes]


def assert_refused(graph, name, arguments, operands):
    with pytest.raises(Failure) as refusal:
        apply(name, arguments, operands)
    assert "internal error" not in str(refusal.value)
    # Reading a new node evaluates all earlier ones, so it would meet a broken node that was left behind.
    assert value(api.ApplyInputScalar(graph, 2, None)) == [2]


@pytest.mark.parametrize("name, arguments", CALLS, ids=[f"{name}{list(call)}" for name, call in CALLS])
def test_wrong_shapes_and_indices_are_refused(name, arguments):
    with scene() as here:
        shapes = operand_shapes(Case(name, arguments, *[None] * 5))
        assert_refused(here.graph, name, arguments, ones(here.graph, shapes))


@pytest.mark.parametrize("name", SEVERAL_OPERANDS)
def test_operands_must_agree_in_batch_and_graph(name):
    case = SEVERAL_OPERANDS[name]
    shapes = operand_shapes(case)
    with scene() as here, scene() as there:
        for odd in range(len(shapes)):
            batched = [(*shape[:-1], 2 if i == odd else 4) for i, shape in enumerate(shapes)]
            assert_refused(here.graph, name, case.arguments, ones(here.graph, batched))
            operands = ones(here.graph, shapes)
            operands[odd] = ones(there.graph, shapes)[odd]
            assert_refused(here.graph, name, case.arguments, operands)

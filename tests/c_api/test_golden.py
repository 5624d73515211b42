"""Results recorded from DyNet itself. The class-factored softmax is left out: C cannot construct it."""

import json

import numpy as np
import pytest
from binding import GOLDEN, api, dim, gradient, parameter, value
from builders import pointer, start
from support import (
    backward,
    close,
    entries_of,
    norm_of,
    populate,
    records_of,
    save,
    subcollection,
    tensor_input,
    total,
    values_of,
    variable,
)

SEQUENCES = "simple simple-lags coupled-lstm vanilla-lstm vanilla-lstm-bias vanilla-lstm-ln compact-lstm fast-lstm gru"
TREES = "tree-nary2 tree-nary3 tree-uni tree-bi"
SOFTMAXES = "softmax softmax-nobias"
TRAINERS = " ".join(f"trainer-{name}" for name in "sgd cyclical momentum adagrad adadelta rmsprop adam amsgrad".split())
TOLERANCE = 1e-4


def load(name):
    return json.loads((GOLDEN / f"{name}.json").read_text())


def each_case(names):
    files = {name: load(name) for name in names.split()}
    cases = {f"{name}-{case['name']}": (spec, case) for name, spec in files.items() for case in spec["cases"]}
    return pytest.mark.parametrize(("spec", "case"), cases.values(), ids=cases)


def build(spec, model):
    order = "N layers input_dim hidden_dim rep_dim num_classes MODEL support_lags ln_lstm forget_bias bias".split()
    known = {**spec, "MODEL": model}
    builder = getattr(api, f"Create{spec['builder']}Builder")(*[known[key] for key in order if key in known])
    populate(model, GOLDEN / spec["model"])
    return builder


class Replay:
    """Collects a case's inputs and probes, then checks its loss and gradients."""

    def __init__(self, graph, case):
        self.graph, self.case, self.held, self.terms = graph, case, [], []

    def inputs(self, records):
        made = [variable(self.graph, record["value"], self.case["batch"]) for record in records]
        self.held += zip(made, records, strict=True)
        return made

    def probe(self, expression, record):
        close(value(expression), record["value"], TOLERANCE)
        weight = api.ApplyInput(self.graph, api.GetExpressionDim(expression), record["weight"], None)
        self.terms.append(api.ApplyCmult(expression, weight))

    def finish(self, model, tolerance=TOLERANCE):
        loss = total(*self.terms)
        close(value(loss), [self.case["loss"]], TOLERANCE)
        api.BackwardExprOnComputationGraph(self.graph, loss)
        for expression, record in self.held:
            close(gradient(expression), record["grad"], tolerance)
        records = records_of(model)
        assert [record.name for record in records] == list(self.case["param_grads"])
        for record in records:
            close(record.gradients or np.zeros(len(record.values)), self.case["param_grads"][record.name], tolerance)


def take_step(builder, step, inputs):
    match step["op"]:
        case "add":
            return api.AddRNNBuilderInput(builder, *inputs)
        case "add_to":
            return api.AddRNNBuilderInputToState(builder, step["prev"], *inputs)
        case "aux":
            return api.AddSimpleRNNBuilderAuxiliaryInput(builder, *inputs)
        case "rewind":
            api.RewindRNNBuilderOneStep(builder)
        case "set_h":
            api.SetRNNBuilderHiddenState(builder, step["prev"], inputs)
        case "set_s":
            api.SetRNNBuilderCellState(builder, step["prev"], inputs)
    return api.GetRNNBuilderLastOutput(builder)


@each_case(SEQUENCES)
def test_sequence_builder(spec, case, graph, model):
    replay = Replay(graph, case)
    builder = start(build(spec, model), graph, replay.inputs(case["h0"]))
    for step in case["steps"]:
        replay.probe(take_step(builder, step, replay.inputs(step.get("inputs", []))), step["output"])
        if "state" in step:
            assert pointer(builder) == step["state"]
    for state, record in zip(api.GetRNNBuilderFinalCellState(builder), case["final_s"], strict=True):
        replay.probe(state, record)
    close([value(state) for state in api.GetRNNBuilderFinalHiddenState(builder)], case["final_h"], TOLERANCE)
    replay.finish(model, 1e-3 if spec.get("ln_lstm") else TOLERANCE)


@each_case(TREES)
def test_tree_builder(spec, case, graph, model):
    replay = Replay(graph, case)
    builder = start(build(spec, model), graph, replay.inputs(case["h0"]))
    if case["num_elements"] is not None:
        api.SetTreeLSTMBuilderNumElements(builder, case["num_elements"])
    for node in case["nodes"]:
        output = api.AddTreeLSTMBuilderInput(builder, node["id"], node["children"], *replay.inputs([node["input"]]))
        replay.probe(output, node["output"])
    replay.finish(model)


@each_case(SOFTMAXES)
def test_softmax_builder(spec, case, graph, model):
    replay, builder = Replay(graph, case), build(spec, model)
    api.ResetSoftmaxBuilderGraph(builder, graph, True)
    [rep] = replay.inputs([case["rep"]])
    if case["batch"] == 1:
        replay.probe(api.ApplySoftmaxBuilderNegLogSoftmaxOne(builder, rep, *case["classes"]), case["neg_log_softmax"])
    else:
        replay.probe(api.ApplySoftmaxBuilderNegLogSoftmax(builder, rep, case["classes"]), case["neg_log_softmax"])
    replay.probe(api.GetSoftmaxBuilderFullLogits(builder, rep), case["full_logits"])
    replay.probe(api.GetSoftmaxBuilderFullLogDistribution(builder, rep), case["full_log_distribution"])
    replay.finish(model)


@pytest.mark.parametrize("name", f"{SEQUENCES} {TREES} {SOFTMAXES}".split())
def test_builder_saves_the_bytes_it_loaded(name, model, path):
    spec = load(name)
    build(spec, model)
    save(model, path)
    assert path.read_bytes() == (GOLDEN / spec["model"]).read_bytes()


@each_case(TRAINERS)
def test_trainer(spec, case, model):
    rows, width, init = spec["rows"], spec["embed_dim"], spec["init"]
    weights, bias = parameter(model, init["W"], rows, width), parameter(model, init["b"])
    initializer = api.CreateParameterInitFromVector(init["E"])
    lookup = api.AddLookupParametersToParameterCollection(model, spec["vocab"], dim(width), initializer, None, None)
    api.SetParameterCollectionWeightDecayLambda(model, case["weight_decay"])
    trainer = getattr(api, f"Create{spec['trainer']}Trainer")(model, *spec["args"].values())
    if case["clip_threshold"] is not None:
        api.SetTrainerClipThreshold(trainer, case["clip_threshold"])
    for step, (data, expected) in enumerate(zip(spec["data"], case["steps"], strict=True)):
        if step == case["restart_before_step"]:
            api.RestartTrainer(trainer)
        graph = api.CreateComputationGraph()
        b, w = api.ApplyParameter(graph, bias), api.ApplyParameter(graph, weights)
        output = api.ApplyTanh(api.ApplyAffineTransform([b, w, api.ApplyLookup(graph, lookup, data["ids"])]))
        target = tensor_input(graph, data["target"], rows, batch=len(data["ids"]))
        terms = [api.ApplySquare(api.ApplySubtract(output, target))]
        if step == case["whole_table_step"]:
            terms.append(api.ApplyMultiplyConst(api.ApplySquare(api.ApplyLookupParameter(graph, lookup)), 0.25))
        loss = total(*terms)
        api.BackwardExprOnComputationGraph(graph, loss)
        got = [*value(loss), norm_of(model)]
        api.UpdateTrainer(trainer)
        got.append(api.GetTrainerLearningRate(trainer))
        close(got, [expected[key] for key in ("loss", "grad_norm", "learning_rate_after")], TOLERANCE)
    graph, final = api.CreateComputationGraph(), case["final"]
    close(value(api.ApplyParameter(graph, weights)), final["W"], TOLERANCE)
    close(value(api.ApplyParameter(graph, bias)), final["b"], TOLERANCE)
    close(value(api.ApplyLookupParameter(graph, lookup)), final["E"], TOLERANCE)
    # Unlike DyNet's, the getters include weight decay, so `final_stored_W` is no target.
    close(values_of(weights), final["W"], TOLERANCE)
    close(np.ravel(entries_of(lookup)), final["E"], TOLERANCE)


@pytest.fixture
def named(model):
    """The model behind the two format files: its first parameter, first table and first sub-collection."""

    def add(owner, name, *extents):
        return api.AddParametersToParameterCollection(owner, dim(*extents), None, name, None)

    first = add(model, None, 2, 3)
    lookup = api.AddLookupParametersToParameterCollection(model, 3, dim(2), None, None, None)
    add(model, "w", 1)
    add(model, "w", 2)
    encoder = subcollection(model, "enc")
    add(encoder, None, 2, 1, 2)
    api.AddLookupParametersToParameterCollection(encoder, 2, dim(1, 2), None, "emb", None)
    add(subcollection(subcollection(model, "enc")), "b", 1)
    populate(model, GOLDEN / "format-names.model")
    return first, lookup, encoder


def test_format_of_names(named, model, path):
    save(model, path)
    assert path.read_bytes() == (GOLDEN / "format-names.model").read_bytes()


def test_format_of_keys_and_gradients(named, graph, path):
    first, lookup, encoder = named
    backward(graph, api.ApplySquare(api.ApplyParameter(graph, first)), api.ApplyLookupOne(graph, lookup, 1))
    save(encoder, path, "/part")
    saver = api.CreateTextFileSaver(path, True)
    api.SaveParameter(saver, first, "first")
    api.SaveLookupParameter(saver, lookup, "/table")
    assert path.read_bytes() == (GOLDEN / "format-keys.model").read_bytes()

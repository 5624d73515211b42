"""Initialisation, its options, the random stream and devices."""

import ctypes
import itertools

import pytest
from binding import api, dim, value
from support import close, fails, in_fresh_process, uniform_draws, values_of

REPORT = """
        model, uniform = api.CreateParameterCollection(), api.CreateParameterInitUniform(0, 1)
        weights = api.AddParametersToParameterCollection(model, dim(4), uniform, None, None)
        print(api.GetParameterCollectionWeightDecayLambda(model))
        print(*api.EvaluateTensorAsArray(api.GetParameterValues(weights)))
"""


def after(setup):
    """The default decay, the first four uniform draws and the standard error of a process that ran `setup`."""
    done = in_fresh_process(setup + REPORT)
    decay, *draws = map(float, done.stdout.split())
    return decay, draws, done.stderr


def extract(*arguments):
    argv = (ctypes.c_char_p * (len(arguments) + 1))(*[argument.encode() for argument in arguments])
    api.ExtractDynetParams(len(arguments), argv, False)
    return [argument and argument.decode() for argument in argv]


def test_graph_works_before_initialize():
    in_fresh_process("assert value(api.ApplySquare(vector(api.CreateComputationGraph(), [3]))) == [9]")


def test_parameters_work_before_initialize():
    in_fresh_process("""
        model = api.CreateParameterCollection()
        weights = api.AddParametersToParameterCollection(model, dim(3), None, None, None)
        assert len(set(api.EvaluateTensorAsArray(api.GetParameterValues(weights)))) == 3
        assert api.GetParameterCollectionWeightDecayLambda(model) == 0
    """)


def test_every_setter_is_accepted_and_seed_and_decay_take_effect():
    decay, draws, log = after("""
        options = api.CreateDynetParams()
        api.SetDynetParamsRandomSeed(options, 7)
        api.SetDynetParamsWeightDecay(options, 0.25)
        api.SetDynetParamsMemDescriptor(options, "8,8,8,8")
        api.SetDynetParamsAutobatch(options, 1)
        api.SetDynetParamsProfiling(options, 0)
        api.SetDynetParamsSharedParameters(options, False)
        api.SetDynetParamsRequestedGpus(options, 0)
        api.Initialize(options)
        api.DeleteDynetParams(options)
        assert api.GetNumDevices() == 1
    """)
    assert decay == 0.25
    close(draws, uniform_draws(7)(4, 0, 1))
    assert log and all(line.startswith("[dynet] ") for line in log.splitlines())


def test_default_seed_differs_between_runs():
    first, second = (after("\n        api.Initialize(api.CreateDynetParams())") for _ in range(2))
    assert first[0] == second[0] == 0
    assert first[1] != second[1]


def test_second_initialize_warns_and_changes_nothing():
    decay, draws, log = after("""
        for seed, decay in [(7, 0.25), (8, 0.5)]:
            options = api.CreateDynetParams()
            api.SetDynetParamsRandomSeed(options, seed)
            api.SetDynetParamsWeightDecay(options, decay)
            print("call", file=sys.stderr, flush=True)
            api.Initialize(options)
    """)
    assert decay == 0.25
    close(draws, uniform_draws(7)(4, 0, 1))
    assert log.split("call\n")[2]


def test_bad_options_are_refused_and_do_not_use_up_initialize():
    decay, draws, _ = after("""
        bad = [(api.SetDynetParamsWeightDecay, decay) for decay in (-0.1, 1, float("nan"))]
        bad += [(api.SetDynetParamsMemDescriptor, memory) for memory in ("0", "", "lots", "1,2", "-5")]
        for setter, setting in bad:
            options = api.CreateDynetParams()
            try:
                setter(options, setting)
                api.Initialize(options)
            except Failure:
                continue
            sys.exit(f"accepted {setting!r}")
        options = api.CreateDynetParams()
        api.SetDynetParamsRandomSeed(options, 7)
        api.Initialize(options)
    """)
    assert decay == 0
    close(draws, uniform_draws(7)(4, 0, 1))


@pytest.mark.parametrize(
    "options",
    [
        "--dynet-seed 7 --dynet-weight-decay 0.25 --dynet-mem 16 --dynet-devices CPU",
        "--dynet-seed=7 --dynet-weight-decay=0.25 --dynet-autobatch=1",
        "--dynet_seed 7 --dynet_weight_decay=0.25 --dynet_profiling 0",
    ],
)
def test_extracted_options_take_effect(options):
    decay, draws, _ = after(f"""
        words = b"program {options}".split()
        api.Initialize(api.ExtractDynetParams(len(words), (ctypes.c_char_p * (len(words) + 1))(*words), False))
    """)
    assert decay == 0.25
    close(draws, uniform_draws(7)(4, 0, 1))


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ("program", "program"),
        ("program a --seed 3", "program a --seed 3"),
        ("program --dynet-seed 3", "program"),
        ("program a --dynet-mem=64 b --dynet_autobatch 1 --dynet-profiling 0 c", "program a b c"),
    ],
)
def test_extract_shifts_its_options_out_and_ends_the_rest_with_null(arguments, kept):
    left = extract(*arguments.split())
    assert left[: left.index(None)] == kept.split()


def test_extract_writes_nothing_past_argc():
    argv = (ctypes.c_char_p * 3)(b"program", b"a", b"beyond")
    api.ExtractDynetParams(2, argv, False)
    assert list(argv) == [b"program", b"a", b"beyond"]


@pytest.mark.parametrize("name", ["mem", "seed", "weight-decay", "autobatch", "profiling", "devices"])
def test_option_without_a_value_is_an_error_and_shifts_nothing(name):
    words = [b"program", b"--dynet-seed=3", b"a", f"--dynet-{name}".encode(), None]
    argv = (ctypes.c_char_p * 5)(*words)
    with fails():
        api.ExtractDynetParams(4, argv, False)
    assert list(argv) == words


def test_memory_figure_is_no_limit_and_revert_works_beyond_it():
    in_fresh_process("""
        options = api.CreateDynetParams()
        api.SetDynetParamsMemDescriptor(options, "1")
        api.Initialize(options)
        graph = api.CreateComputationGraph()
        x = vector(graph, [1, 2])
        api.SetComputationGraphCheckpoint(graph)
        assert value(api.ApplySumElems(api.ApplyOnes(graph, dim(1000, 1000)))) == [1e6]
        api.RevertComputationGraph(graph)
        assert value(api.ApplySquare(x)) == [1, 4]
    """)


def test_initialisers_and_random_nodes_share_one_stream(model):
    def from_initializer():
        return values_of(api.AddParametersToParameterCollection(model, dim(4), None, None, None))

    def from_node():
        return value(api.ApplyRandomUniform(api.CreateComputationGraph(), dim(4), 0, 1))

    for earlier, later in itertools.product([from_initializer, from_node], repeat=2):
        api.ResetRng(42)
        alone = later()
        api.ResetRng(42)
        earlier()
        assert later() != alone


def test_equal_seeds_repeat_a_run(graph):
    def run(seed):
        api.ResetRng(seed)
        return value(api.ApplyDropout(api.ApplyRandomNormal(graph, dim(20), 0, 1), 0.5))

    assert run(5) == run(5) != run(6)


def test_the_only_device_is_the_cpu(graph, model):
    device = api.GetGlobalDevice("CPU")
    assert api.GetNumDevices() == 1
    assert api.GetGlobalDevice(None) == api.GetGlobalDevice("") == device
    weights = api.AddParametersToParameterCollection(model, dim(1), api.CreateParameterInitConst(2), None, device)
    assert values_of(weights) == value(api.ApplyInputScalar(graph, 2, device)) == [2]
    api.AddLookupParametersToParameterCollection(model, 2, dim(1), None, None, device)
    with fails():
        api.GetGlobalDevice("GPU:0")
    with fails():
        api.ApplyInputScalar(graph, 2, model)


def test_profiling_prints_a_profile_at_exit():
    done = in_fresh_process("""
        options = api.CreateDynetParams()
        api.SetDynetParamsProfiling(options, 1)
        api.Initialize(options)
        assert value(api.ApplyTanh(vector(api.CreateComputationGraph(), [0]))) == [0]
    """)
    assert "forward elementwise" in done.stderr and "  tanh\n" in done.stderr and ".rs" not in done.stderr

"""Flags, `dynet_config` and `DynetParams`. Each applies once, so each test has its own process."""

import pytest

from .support import NAMES, run_program

REPORT = """
model = dy.ParameterCollection()
print(model.get_weight_decay(), model.add_parameters(2).value(), dy.random_normal(2).value())
"""
FLAGS = {
    "--dynet-mem": "1,2,3,4",
    "--dynet-seed": "7",
    "--dynet-autobatch": "1",
    "--dynet-weight-decay": "0.25",
    "--dynet-profiling": "1",
    "--dynet-devices": "CPU",
}
ARGUMENTS = [part for pair in FLAGS.items() for part in pair]


@pytest.fixture(scope="module")
def from_flags():
    return run_program("import dynet as dy" + REPORT, *ARGUMENTS).stdout


def test_these_tests_know_every_flag():
    listed = {row["name"] for row in NAMES if row["kind"] == "flag"}
    assert listed == {*FLAGS, "--dynet-gpu", "--dynet-gpus", "--dynet-viz"}


def test_flags_apply(from_flags):
    other_seed = run_program("import dynet as dy" + REPORT, "--dynet-weight-decay", 0.25).stdout
    assert from_flags.startswith("0.25 ") and other_seed.startswith("0.25 ") and from_flags != other_seed


def test_other_spellings_apply_and_stay_in_argv(from_flags):
    flags = ["own", "--dynet_seed=7", "--dynet_weight_decay", "0.25", "--other"]
    assert run_program(f"import dynet as dy, sys{REPORT}print(sys.argv[1:])", *flags).stdout == f"{from_flags}{flags}\n"


def test_the_config_module_applies(from_flags):
    program = """
import dynet_config
assert dynet_config.get() is None and dynet_config.gpu() is None
dynet_config.set(mem=64, random_seed=7, weight_decay=0.25, autobatch=True)
dynet_config.set_gpu(False)
assert dynet_config.get()["seed"] == 7 and dynet_config.get()["profiling"] == 0 and dynet_config.gpu() is False
import dynet as dy"""
    assert run_program(program + REPORT).stdout == from_flags


@pytest.mark.parametrize(
    ("setup", "flags"),
    [
        ("dy.init()", ARGUMENTS),
        ("options.from_args(); options.init()", ARGUMENTS),
        ("options.from_config({'seed': 7, 'weight_decay': 0.25}); dy.init_from_params(options)", []),
        (
            "options.set_random_seed(7); options.set_weight_decay(0.25); options.set_mem(9); options.set_profiling(0);"
            "options.set_autobatch(True); options.set_shared_parameters(False); options.set_requested_gpus(1);"
            "options.set_gpu_mask([1]); options.set_cpu_mode(); options.init()",
            [],
        ),
    ],
)
def test_options_by_hand(setup, flags, from_flags):
    assert run_program(f"import _dynet as dy\noptions = dy.DynetParams()\n{setup}{REPORT}", *flags).stdout == from_flags


@pytest.mark.parametrize(
    ("setup", "flags", "cause"),
    [
        ("", ["--dynet-gpu"], "GPU"),
        ("", ["--dynet-gpus", "1"], "GPU"),
        ("", ["--dynet-devices", "CPU,GPU:0"], "GPU:0"),
        ("dynet_config.set_gpu()", [], "GPU"),
        ("dynet_config.set(requested_gpus=1)", [], "GPU"),
        ("dynet_config.set(mem=8)", ["--dynet-gpu"], "GPU"),
        ("dynet_config.set(mem=8)", ["--dynet-devices", "GPU:0"], "GPU:0"),
        ("", ["--dynet-weight-decay", "1"], "weight decay is 1"),
        ("", ["--dynet-seed", "x"], "--dynet-seed"),
        ("", ["--dynet-mem", "0"], "memory"),
    ],
)
def test_bad_options_raise(setup, flags, cause):
    program = f"import dynet_config\n{setup}\ntry:\n import dynet\nexcept RuntimeError as error:\n print(error)"
    assert cause in run_program(program, *flags).stdout


@pytest.mark.parametrize(
    "own",
    [
        ["--dynet-autobatch"],
        ["--dynet-mem", "plenty"],
        ["--dynet-profiling=yes"],
        ["--dynet_seed", "-1"],
        ["--dynet-devices", "all", "--dynet-mem"],
    ],
)
def test_after_the_config_module_a_flag_that_makes_no_sense_is_the_programs(own, from_flags):
    program = (
        f"import dynet_config, sys\ndynet_config.set(random_seed=7)\nimport dynet as dy{REPORT}print(sys.argv[1:])"
    )
    flags = [*own, "--dynet-weight-decay", "0.25", *own]
    assert run_program(program, *flags).stdout == f"{from_flags}{flags}\n"


def test_the_viz_flag_draws_the_graph_and_leaves_argv():
    program = "import dynet as dy, sys; dy.tanh(dy.ones(2)); print(sys.argv[1:]); dy.print_graphviz(compact=True)"
    drawn = run_program(program, "--dynet-viz", "own").stdout
    assert drawn.startswith("['own']\ndigraph G {") and "v1 = tanh(v0)" in drawn
    assert run_program(program).stdout == "[]\nRun with --dynet-viz to draw the graph.\n"


def test_profiling_prints_the_programs_own_lines_at_exit_and_can_trace(tmp_path, monkeypatch):
    program = "import dynet as dy\nx = dy.tanh(dy.inputVector([1, 2]))\nx.value()"
    monkeypatch.setenv("DYNGRAD_TRACE", str(tmp_path / "trace.json"))
    assert "profile" not in run_program(program).stderr and not any(tmp_path.iterdir())
    report = run_program(program, "--dynet-profiling", 1).stderr
    assert "tanh at <string>:2" in report and " at <string>:3" in report
    assert "forward elementwise" in (tmp_path / "trace.json").read_text()

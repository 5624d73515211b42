"""The Python packages and the C library on a GPU.

They come from `cargo build --workspace --all-features --target-dir target/all-features`.
"""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "all-features/debug"
SUFFIX = "dylib" if sys.platform == "darwin" else "so"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    if not BUILT.exists():
        pytest.skip("the workspace has not been built with the feature gpu")
    packages = tmp_path_factory.mktemp("packages") / "python"
    shutil.copytree(ROOT / "python", packages, ignore=shutil.ignore_patterns("*.so"))
    (packages / "dyngrad/_native.abi3.so").symlink_to(BUILT.resolve() / f"lib_native.{SUFFIX}")

    def run(source, *flags, **variables):
        path = os.pathsep.join(map(str, [packages, ROOT / "tests/c_api"]))
        command = [sys.executable, "-c", textwrap.dedent(source), *flags]
        library = str(BUILT / f"libdynet_c.{SUFFIX}")
        environment = os.environ | {"PYTHONPATH": path, "DYNET_C_LIBRARY": library, "DYNGRAD_DEVICE": ""} | variables
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_dynet_reports_that_it_can_use_a_gpu(run):
    assert run("import dynet; print(dynet.HAVE_CUDA)").stdout == "True\n"


def test_a_model_trains_where_it_is_told_and_pickles_without_a_device(run):
    run("""
        import pickle, numpy as np, dyngrad as dg

        def trained(device):
            dg.seed(1)
            model = [dg.nn.Embedding(9, 4), dg.nn.Linear(4, 3)]
            trainer = dg.Trainer(model, dg.optim.Adam(0.1), device=device)
            for step in range(3):
                with trainer.graph():
                    model[1](model[0]([step, 7]).dropout(0.5)).cross_entropy([0, 2]).sum().backward()
                trainer.step()
            return pickle.loads(pickle.dumps(model))

        def scores(model, **options):
            with dg.Graph(**options):
                return model[1](model[0](list(range(9)))).numpy()

        with dg.Profiler(device="gpu") as profiler:
            expected, actual = scores(trained(None)), scores(trained("gpu"), device="GPU:0")
        np.testing.assert_allclose(actual, expected, atol=1e-5)
        assert sum(entry.count for entry in profiler.activities if entry.name == "update") == 3
        assert dg.device_name().startswith("cpu")
        dg.set_device("gpu")
        dg.set_thread_count(2)
        assert dg.device_name().startswith("gpu")
    """)


def test_a_forked_child_gets_an_error_and_not_a_hang(run):
    run(
        """
        import os, dyngrad as dg

        def total():
            with dg.Graph():
                return (dg.array([1.0, 2.0]) * 2).sum().item()

        assert total() == 6
        if os.fork() == 0:
            try:
                total()
            except RuntimeError as error:
                dg.set_device("cpu")
                os._exit("forked" not in str(error) or total() != 6)
            os._exit(1)
        assert os.wait()[1] == 0 and total() == 6
        """,
        DYNGRAD_DEVICE="gpu",
    )


DYNET_PROGRAM = """
import dynet as dy
model = dy.ParameterCollection()
device = dy.available_devices()[0].decode()
weight, lstm = model.add_parameters((2, 3), device=device), dy.LSTMBuilder(1, 2, 3, model)
trainer, x = dy.AdamTrainer(model), dy.inputVector([1, 2], device=device)
for first in (1, 3):
    x.set([first, 2])
    loss = dy.pickneglogsoftmax(weight * dy.dropout(lstm.initial_state().add_input(x).output(), 0.3), 1)
    value = loss.value(recalculate=True)
    loss.backward()
    trainer.update()
print(device, dy.get_device_info(device).id, len(dy.available_devices()), value)
"""


@pytest.mark.parametrize(
    ("setup", "flags"),
    [
        ("", ["--dynet-gpu"]),
        ("", ["--dynet-gpus", "1"]),
        ("", ["--dynet-devices", "CPU,GPU:0"]),
        ("dynet_config.set_gpu()", []),
        ("dynet_config.set(gpu_mask=[1, 0])", []),
    ],
)
def test_dynets_options_choose_the_gpu(run, setup, flags):
    expected = run(DYNET_PROGRAM, "--dynet-seed=1").stdout.split()
    done = run(f"import dynet_config\n{setup}{DYNET_PROGRAM}", "--dynet-seed=1", *flags)
    actual = done.stdout.split()
    assert (expected[:3], actual[:3]) == (["CPU", "0", "1"], ["GPU:0", "0", "2"]) and "dyngrad, gpu (" in done.stderr
    assert float(actual[3]) == pytest.approx(float(expected[3]), rel=1e-4)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--dynet-gpus=2", "computes on one"),
        ("--dynet-devices=GPU:0,GPU:1", "one GPU"),
        ("--dynet-devices=GPU:99", "GPU 99"),
    ],
)
def test_dynet_refuses_gpus_that_it_cannot_use(run, flags, cause):
    assert cause in run("try:\n import dynet\nexcept RuntimeError as error:\n print(error)", flags).stdout


def test_the_c_library_runs_on_a_requested_gpu(run):
    done = run("""
        from binding import *
        options = api.CreateDynetParams()
        api.SetDynetParamsRequestedGpus(options, 1)
        api.Initialize(options)
        x = api.ApplyInputScalar(api.CreateComputationGraph(), 3, api.GetGlobalDevice("GPU:0"))
        assert value(api.ApplySquare(x)) == [9] and api.GetNumDevices() == 2
    """)
    assert "dyngrad, gpu (" in done.stderr

import inspect
import json
import operator
import threading

import numpy as np
import pytest

import dyngrad as dg


def here():
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno}"


def test_small_batches_and_reads_are_named_by_the_users_lines():
    layer = dg.nn.Linear(3, 5)
    with dg.Profiler() as profiler, dg.Graph():
        for _ in range(4):
            scores, made = layer(np.ones(3)), here()
            _, read = scores.numpy(), here()
    [batches], [reads] = profiler.small_batches, profiler.reads
    assert batches.name.endswith(f" at {made}") and (batches.count, batches.size) == (4, 4)
    assert reads.name.endswith(f" at {read}") and reads.count == 4
    assert {entry.name: entry.flops for entry in profiler.activities}["forward product"] == 4 * 2 * 3 * 5
    assert made in str(profiler) and profiler.seconds >= reads.seconds


def test_a_trainer_from_before_and_other_threads_are_traced(tmp_path):
    layer = dg.nn.Linear(3, 5)
    trainer = dg.Trainer(layer, dg.optim.Adam(0.01))

    def step():
        with trainer.graph():
            layer(np.ones(3)).sum().backward()
        trainer.step()

    with dg.Profiler() as profiler:
        step()
        worker = threading.Thread(target=step)
        worker.start()
        worker.join()
    profiler.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["tid"] for event in events if event["name"] == "update"] == [1, 2]


def test_misuse_is_explained_and_an_exception_stops_it():
    profiler = dg.Profiler()
    with pytest.raises(KeyError), profiler:
        with pytest.raises(RuntimeError, match="only after"):
            _ = profiler.reads
        with pytest.raises(ValueError, match="already running"), dg.Profiler():
            pass
        raise KeyError
    with dg.Profiler() as second:
        pass
    assert profiler.activities == second.activities == []


@pytest.mark.parametrize(
    ("name", "read"),
    [
        *((name, operator.methodcaller(name)) for name in ("item", "numpy", "tolist", "to_indices")),
        *((function.__name__, function) for function in (bool, float, int, round, str, format, np.asarray)),
        ("index", operator.index),
    ],
)
def test_a_read_has_the_name_that_the_program_used(name, read):
    with dg.Profiler() as profiler, dg.Graph():
        _, line = read(dg.ones(3).argmax()), here()
    assert [entry.name for entry in profiler.reads] == [f"{name} at {line}"]


def test_time_goes_to_lines_and_map_is_suggested_until_it_is_used():
    lines = {}

    def halvings(start):
        x, count = dg.array(start), 0
        while (lines.setdefault("bool", here()), bool(x > 1))[1]:
            x, count, lines["divide"] = x / 2, count + 1, here()
        return count

    with dg.Profiler() as looped, dg.Graph():
        expected = [halvings(start) for start in range(20)]
    with dg.Profiler() as mapped, dg.Graph():
        assert dg.map(halvings, range(20)) == expected
    [advice] = looped.reads_for_map
    assert (advice.name, advice.count) == (f"bool at {lines['bool']}", sum(expected) + 20)
    assert "`map`" in str(looped) and not mapped.reads_for_map
    for profiler in (looped, mapped):
        assert {entry.name: entry.size for entry in profiler.operations}[f"divide at {lines['divide']}"] == sum(
            expected
        )

"""No sequence of calls crashes, panics or hangs. See random_calls.py."""

from .support import in_background, in_fresh_process


def never_succeeding(seed):
    printed = in_fresh_process(f"from libdgl.random_calls import run; run({seed}, 2500)")
    return set(printed.rpartition("never:")[2].split())


def test_random_calls_are_survived_and_get_every_function_without_a_peer_to_succeed():
    runs = [in_background(never_succeeding, seed) for seed in range(2)]
    assert set.intersection(*(run.result() for run in runs)) == {"SenderSendSubgraph", "SenderSendEndSignal"}

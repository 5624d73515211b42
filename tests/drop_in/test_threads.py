"""Threads, forks, and the end of the process."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dynet as dy

from .support import run_program


@pytest.fixture
def switching():
    """Sets how long a thread may keep the interpreter's lock from the others."""
    before = sys.getswitchinterval()
    yield sys.setswitchinterval
    sys.setswitchinterval(before)


def loss_function(pc):
    table, softmax = pc.add_lookup_parameters((10, 4)), dy.StandardSoftmaxBuilder(6, 3, pc)
    both_ways = dy.BiRNNBuilder(2, 4, 6, pc, dy.LSTMBuilder)

    def loss(example):
        dy.renew_cg()
        outputs = both_ways.transduce([table[(example + step) % 10] for step in range(2 + example % 5)])
        return dy.esum([softmax.neg_log_softmax(output, example % 3) for output in outputs])

    return loss


def test_threads_share_a_model_and_add_their_gradients(pc, switching):
    loss, members = loss_function(pc), pc.parameters_list() + pc.lookup_parameters_list()

    def differentiate(example):
        own = loss(example)
        own.backward()
        return own.value()

    expected = list(map(differentiate, range(200)))
    once = [member.grad_as_array() for member in members]
    switching(1e-6)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(differentiate, range(200))) == expected
    for member, gradient in zip(members, once, strict=True):
        assert_allclose(member.grad_as_array(), 2 * gradient, rtol=1e-3, atol=1e-3)


def test_threads_train_together(pc, switching):
    loss, trainer = loss_function(pc), dy.AdamTrainer(pc, 0.01)

    def step(example):
        loss(example % 3).backward()
        trainer.update()

    before = sum(loss(example).value() for example in range(3))
    switching(1e-6)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(step, range(600)))
    assert sum(loss(example).value() for example in range(3)) < before / 5


def test_an_expression_outlives_its_thread_but_mixes_with_no_other_graph():
    with ThreadPoolExecutor(1) as pool:
        foreign, graph = pool.submit(lambda: (dy.inputVector([1, 2]), dy.cg())).result()
    assert graph != dy.cg() and (foreign * 2).value() == [2, 4]
    with pytest.raises(RuntimeError, match="another"):
        foreign + dy.inputVector([1, 2])


@pytest.mark.parametrize("work", ["forward", "backward", "update", "save", "populate"])
def test_long_work_lets_other_threads_run(work, pc, path, switching):
    weight, trainer = pc.add_parameters((300, 300)), dy.AdamTrainer(pc)
    loss = dy.mean_elems(weight * weight)
    pc.save(path)
    calls = {
        "forward": lambda: loss.value(recalculate=True),
        "backward": loss.backward,
        "update": trainer.update,
        "save": lambda: pc.save(path),
        "populate": lambda: pc.populate(path),
    }
    gate, ran = threading.Lock(), []
    gate.acquire()
    # From here on, the other thread runs only if this one lets go.
    switching(1000)
    thread = threading.Thread(target=lambda: gate.acquire() and ran.append(True))
    thread.start()
    gate.release()
    for _ in range(10_000):
        if not ran:
            calls[work]()
    seen = ran.copy()
    thread.join()
    assert seen == [True]


BUSY = """
import multiprocessing, threading
import dynet as dy

model = dy.ParameterCollection()
weight, trainer = model.add_parameters((200, 200), init=0.5), dy.SimpleSGDTrainer(model, 0)

def step(scale):
    dy.renew_cg()
    loss = dy.mean_elems(weight * weight) * scale
    loss.backward()
    trainer.update()
    return round(loss.value())

def forever():
    while True:
        step(1)

step(1)
for _ in range(2):
    threading.Thread(target=forever, daemon=True).start()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_workers_forked_while_threads_compute():
    program = """
with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    print(pool.map(step, range(20), chunksize=1))
"""
    assert run_program(BUSY + program).stdout == f"{np.arange(0, 1000, 50).tolist()}\n"


def test_the_process_ends_while_threads_compute():
    assert run_program(BUSY + "print(step(2))").stdout == "100\n"

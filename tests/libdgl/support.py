"""Assertions, other threads and other processes."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import textwrap
import threading
import uuid
from concurrent.futures import Future
from pathlib import Path

from .binding import LIBRARY, Failure

LOOPBACK = "127.0.0.1"
# Seconds after which something counts as hung.
PATIENCE = 60


@contextlib.contextmanager
def fails(*words, note=""):
    """Expects an error that is no caught panic, with each of the words (patterns) and numbers in its message."""
    __tracebackhide__ = True
    try:
        yield
    except Failure as failure:
        message = str(failure)
    else:
        raise AssertionError(f"the call succeeded {note}")
    assert message and "internal error" not in message, message
    for word in words:
        pattern = word if isinstance(word, str) else rf"(?<![\d-]){word}(?!\d)"
        assert re.search(pattern, message, re.IGNORECASE), f"no {word!r} in {message!r} {note}"


def in_background(function, *arguments):
    """A future of the call. Its thread is a daemon, so a call that hangs fails one test and not the run."""
    future = Future()

    def run():
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def on_another_thread(function, *arguments):
    return in_background(function, *arguments).result(PATIENCE)


def in_fresh_process(code, **variables):
    """What code prints where the library has not been used yet. The names of the binding are in scope."""
    inherited = {name: text for name, text in os.environ.items() if name not in ("DYNGRAD_THREADS", "OMP_NUM_THREADS")}
    done = subprocess.run(
        [sys.executable, "-c", "from libdgl.binding import *\n" + textwrap.dedent(code)],
        cwd=Path(__file__).parents[1],
        env=inherited | {"DGL_LIBRARY": str(LIBRARY.resolve()), "OPENBLAS_NUM_THREADS": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout[-1500:]}\n{done.stderr[-3000:]}"
    return done.stdout.strip()


def unused_name():
    """A name for shared memory."""
    return f"/dyngrad-{uuid.uuid4().hex[:12]}"


def unused_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]

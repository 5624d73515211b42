"""A client that calls libdynet_c at random: `python random_calls.py SEED THREADS STEPS`, in a folder it may fill.

It lists its calls in `calls.log`, and the functions that succeeded in `succeeded.txt`.
"""

import collections
import concurrent.futures
import ctypes
import math
import random
import sys
from pathlib import Path

from binding import DECLARED, ERROR, OK, c_type, message, raw, roles

# Runs of calls, each on the newest handles, that chance alone would seldom put in order. "|" separates choices.
BUILDERS = "|".join(name[5:] for name in DECLARED if name.startswith("dynetCreate") and name.endswith("Builder"))
TRAINERS = "|".join(name[5:] for name in DECLARED if name.startswith("dynetCreate") and name.endswith("Trainer"))
DIM = "CreateDimWithDimensions"
LOSS = "ApplySquaredNorm ApplySumBatches BackwardExprOnComputationGraph"
START = "ResetRNNBuilderGraph StartRNNBuilderNewSequence ApplyOneHot"
STEP = "AddRNNBuilderInput|AddRNNBuilderInputToState|AddTreeLSTMBuilderInput|AddSimpleRNNBuilderAuxiliaryInput"
ABOUT_RNNS = "|".join(name[5:] for name in DECLARED if "Builder" in name and "Softmax" not in name)
ABOUT_SOFTMAX = "|".join(name[5:] for name in DECLARED if "SoftmaxBuilder" in name)
OPERATION = "|".join(name[5:] for name in DECLARED if name.startswith("dynetApply"))
READ = "PopulateParameterCollection|PopulateParameter|LoadParameterFromParameterCollection"
READ_TABLE = "PopulateLookupParameter|LoadLookupParameterFromParameterCollection"
SETUP = f"CreateComputationGraph CreateParameterCollection {DIM} AddParametersToParameterCollection ApplyParameter"
SCRIPTS = [
    SETUP,
    f"{DIM} AddParametersToParameterCollection ApplyParameter {OPERATION} {OPERATION} {LOSS} GetExpressionGradient",
    f"{DIM} AddLookupParametersToParameterCollection ApplyLookup {OPERATION} {LOSS} {TRAINERS} UpdateTrainer",
    f"{DIM}AndBatch ApplyRandomNormal {OPERATION} {OPERATION} {OPERATION} GetExpressionValue EvaluateTensorAsArray",
    f"{BUILDERS} {START} {STEP} {STEP} {ABOUT_RNNS} {ABOUT_RNNS} {STEP} {LOSS} UpdateTrainer",
    f"{START} {ABOUT_RNNS} {STEP} {ABOUT_RNNS} {STEP} GetExpressionValue",
    f"CreateStandardSoftmaxBuilder ResetSoftmaxBuilderGraph ApplyOneHot {ABOUT_SOFTMAX} {ABOUT_SOFTMAX} {LOSS}",
    f"SetComputationGraphCheckpoint {OPERATION} {STEP} GetExpressionValue RevertComputationGraph {OPERATION} {LOSS}",
    f"CreateTextFileSaver SaveParameterCollection|SaveParameter CreateTextFileLoader {READ}",
    f"CreateTextFileSaver SaveLookupParameter CreateTextFileLoader {READ_TABLE}",
]

# Sizes stay small, so that a run needs little memory. Other numbers also take extreme values.
SIZES = {"layers", "N", "input_dim", "hidden_dim", "rep_dim", "num_classes", "batch", "batch_size", "num"}
SIZES |= {"dynetApplyOneHot d", "dynetAddLookupParametersToParameterCollection n", "dynetSetDimDimensionSize s"}
SIZES |= {"dynetCreateDimWithDimensions dims", "dynetCreateDimWithDimensionsAndBatch dims"}
POSITIVE = {"stride", "strides", "ksize", "to", "k", "r", "e", "nrows"}
USUAL = {
    "float": [0.5, 0.25, 0.1, 0.9],
    "uint32_t": [0, 0, 1, 1, 2],
    "int32_t": [-1, 0, 0, 0, 1, 2],
    "DYNET_C_BOOL": [0, 1],
}
ODD = {
    "float": [0, -0.0, 1, -1, 2, 1e-45, 3e38, -3e38, math.inf, -math.inf, math.nan],
    "uint32_t": [0, 2, 3, 6, 7, 8, 2**16, 2**31 - 1, 2**31, 2**32 - 1],
    "int32_t": [-(2**31), -2, -1, 3, 50, 2**31 - 1],
    "DYNET_C_BOOL": [2, 2**32 - 1],
}
FILES = [b"a.model", b"a.model", b"a.model", b"b.model"]
TEXTS = {"filename": FILES, "f": FILES, "key": [b"/k", b"/k", None], "name": [None, b"", b"w", b"CPU"]}
ODD_TEXTS = [None, b"", b".", b"no/such/folder", b"a b", b"#", b"_", b"\xff\xfe", b"-1", b"x" * 5000]
OPTIONS = [b"--dynet-seed", b"--dynet-mem=8", b"--dynet_weight_decay", b"--dynet-devices", b"--dynet-", b"3", b"x", b""]
UNTOUCHED = 0xA5


def base(kind):
    return kind.replace("const", "").replace("*", "").strip()


class Client:
    """One thread's calls. `handles` maps each type to its handles, newest last, and is shared by all threads."""

    def __init__(self, seed, handles, log):
        self.random, self.handles, self.log = random.Random(seed), handles, log
        self.succeeded, self.oddness, self.focus = set(), 0, 0

    def odd(self):
        return self.random.random() < self.oddness

    def handle(self, kind, name):
        if self.odd():
            other = self.random.choice([kind, "deleted", self.random.choice(list(self.handles))])
            return self.random.choice([None, *self.handles[other][-40:]]) if self.random.random() < 0.8 else None
        if name in ("init", "p_b") and self.random.random() < 0.7:
            return None
        known = self.handles[kind][-1:] if self.random.random() < self.focus else self.handles[kind][-6:]
        # Old graphs are left to the odd choices, so that operands mostly share one.
        return self.random.choice(known[-1:] if kind == "dynetComputationGraph_t" else known) if known else None

    def item(self, function, kind, name):
        if kind == "char":
            return self.random.choice(ODD_TEXTS if self.odd() else TEXTS.get(name, [b"8", b"4,4,4,4"]))
        if kind not in USUAL:
            return self.handle(kind, name)
        if name in SIZES or f"{function} {name}" in SIZES:
            return self.random.choice([0, 1, 3] if self.odd() else [1, 2] if name == "batch" else [2] * 7 + [1])
        if self.odd():
            return self.random.choice(ODD[kind])
        return self.random.choice([1, 1, 2] if name in POSITIVE and kind != "float" else USUAL[kind])

    def array(self, function, kind, name):
        usual = {"h_0": [0, 0, 0, 2, 4], "children": [0, 0, 1, 2], "data": [1, 2, 4], "dims": [1, 1, 1, 2, 2, 3, 4]}
        count = self.random.choice([0, 0, 3, 4, 8] if self.odd() else usual.get(name, [1, 1, 2, 2, 3, 4]))
        items = [self.item(function, base(kind), name) for _ in range(count)]
        return [None if self.odd() else (c_type(kind)._type_ * count)(*items), count]

    def inputs(self, function, listed):
        if function == "dynetExtractDynetParams":
            words = [b"program", *self.random.choices(OPTIONS, k=self.random.randrange(4))]
            argv = None if self.odd() else (ctypes.c_char_p * (len(words) + 1))(*words)
            return [self.random.choice([-1, 0]) if self.odd() else len(words), argv, self.random.randrange(2)]
        made = []
        for kind, name, is_array in listed:
            made += self.array(function, kind, name) if is_array else [self.item(function, base(kind), name)]
        return made

    def call(self, function):
        listed, output, two_calls = roles(DECLARED[function])
        arguments = self.inputs(function, listed)
        shown = [list(item) if isinstance(item, ctypes.Array) else item for item in arguments]
        self.log.write(f"{function}{shown}\n".encode())
        results, size = (ctypes.c_char * 0)(), ctypes.c_size_t(self.random.choice([0, 1, 3, 200, 200, 200]))
        if output:
            element = ctypes.c_char if output == "char *" else c_type(output)._type_
            results = (element * (size.value + 1 if two_calls else 1))()
            ctypes.memset(results, UNTOUCHED, ctypes.sizeof(results))
            arguments.append(None if self.odd() else results)
        if two_calls:
            arguments.append(None if self.odd() else size)
        before = bytes(results), size.value

        status = getattr(raw, function)(*arguments)
        assert status in (OK, ERROR), f"{function}{shown} returned {status}"
        if status == ERROR:
            assert "internal error" not in message(), f"{function}{shown}: {message()}"
            assert (bytes(results), size.value) == before, f"{function}{shown} failed, yet wrote an output"
            return False
        if two_calls and arguments[-2] is not None:
            assert size.value == before[1], f"{function}{shown} changed the capacity"
            assert set(bytes(results)[-ctypes.sizeof(element) :]) == {UNTOUCHED}, f"{function}{shown} overran"
        self.succeeded.add(function)
        if output and output.endswith("**"):
            unwritten = int.from_bytes([UNTOUCHED] * ctypes.sizeof(element))
            self.handles[base(output)] += [handle for handle in results if handle != unwritten]
        self.forget(function, listed, arguments)
        return True

    def forget(self, function, listed, arguments):
        """Keeps dead handles out of the usual choices."""
        if function.startswith("dynetDelete"):
            kind = base(listed[0][0])
            self.handles[kind] = [handle for handle in self.handles[kind][-40:] if handle != arguments[0]]
            self.handles["deleted"].append(arguments[0])

    def attempt(self, choices):
        """Tries until a call succeeds, since most arguments are blind to shapes."""
        name = None
        for tries in range(12):
            name = name if tries % 3 else "dynet" + self.random.choice(choices.split("|"))
            self.focus = 0.95 if tries < 3 else 0.5
            if self.call(name):
                return

    def run(self, steps):
        for step in range(steps):
            self.oddness = self.random.choice([0, 0, 0.03, 0.3])
            if step % 40 == 0:
                script = SETUP
            elif self.random.random() < 0.4:
                script = self.random.choice(SCRIPTS)
            else:
                script = " ".join(name[5:] for name in self.random.sample(list(DECLARED), 3))
            for choices in script.split():
                self.attempt(choices)
        return self.succeeded


def main(seed, threads, steps):
    raw.dynetResetRng(seed + 1)
    handles = collections.defaultdict(list)
    # Unbuffered, so that the log is whole after a crash.
    with open("calls.log", "ab", 0) as log, concurrent.futures.ThreadPoolExecutor(threads) as pool:
        clients = [Client(f"{seed} {thread}", handles, log) for thread in range(threads)]
        succeeded = set().union(*pool.map(lambda client: client.run(steps), clients))
    Path("succeeded.txt").write_text("\n".join(sorted(succeeded)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

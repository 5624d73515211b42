"""The task: from the syntax tree of a function in Python's library, tell if it is public, _private or __special__."""

import argparse
import ast
import sysconfig
from collections import Counter
from pathlib import Path

import harness
import numpy as np

D, STEPS, RATE = 128, 50, 0.05
Tree = tuple[int, list["Tree"]]


def token(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return node.id
    return f".{node.attr}" if isinstance(node, ast.Attribute) else type(node).__name__


def load(args: argparse.Namespace) -> tuple[list[tuple[Tree, int]], harness.Weights]:
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[::3]
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_bytes())))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    random = np.random.default_rng(0)
    functions = [functions[i] for i in random.permutation(len(functions))[: harness.BATCH * args.steps]]
    counts = Counter(token(node) for function in functions for node in ast.walk(function))
    vocabulary = {word: i for i, word in enumerate(["<unk>", *(word for word, n in counts.items() if n > 2)])}

    def convert(node: ast.AST) -> Tree:
        return vocabulary.get(token(node), 0), [convert(child) for child in ast.iter_child_nodes(node)]

    examples = [(convert(f), f.name.startswith("_") + f.name.endswith("__")) for f in functions]
    shapes = {
        "table": (len(vocabulary), D),
        "x_iou": (D, 3 * D),
        "h_iou": (D, 3 * D),
        "x_f": (D, D),
        "h_f": (D, D),
        "output": (D, 3),
    }
    weights = {name: harness.normal(random, 0.08, shape) for name, shape in shapes.items()}
    return examples, weights | {"b_iou": np.zeros(3 * D, np.float32), "b_f": np.zeros(D, np.float32)}

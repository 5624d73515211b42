"""Draws dyngrad's lead on each workload.

usage: chart.py '{"tree": 3.1, ...}' FILE
"""

import json
import sys

import matplotlib
from matplotlib.figure import Figure

TITLES = {
    "tree": "Tree-LSTM",
    "tagger": "BiLSTM tagger",
    "serve": "Tagger, serving",
    "lm": "LSTM language model",
    "gcn": "GCN",
    "gat": "GAT",
    "sample": "Neighbour sampling",
}


def draw(leads: dict[str, float], path: str) -> None:
    # Text stays text, and the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "dyngrad"})
    figure = Figure(figsize=(7, 0.9 + 0.32 * len(leads)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([TITLES[workload] for workload in leads], list(leads.values()), color="#2b6cb0")
    axes.bar_label(bars, fmt="%.1f×", padding=4)
    axes.axvline(1, color="#dd6b20")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("Speed on one core, with the best of DyNet, PyTorch and DGL as 1")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


if __name__ == "__main__":
    draw(json.loads(sys.argv[1]), sys.argv[2])

"""Each name that DGL's libraries and examples use is compared with DGL, or says that it is left out."""

import importlib
import pickle
import re
import subprocess
import sys

import dgl
import harness
import pytest
import torch

NAMES = (harness.HERE / "names.txt").read_text().split()
LEFT_OUT = r"dgl\.(distributed|_?sparse|heterograph_index|metis|data\.(load_data|(?!DGL)\w+Dataset)|.*ClusterGCN)"
# These cannot be recorded: a version, and what needs several processes.
TESTED_APART = {"__version__", "Process", "shared_tensor"}
# The cases put these together from their parts.
COMPOSED = r"DGLError|copy_[ue]_(sum|mean|max|min)|(readout|sum|mean|max|softmax|broadcast)_(nodes|edges)"
WORDS = {
    word
    for family in harness.FAMILIES
    for text in [(harness.HERE / f"cases/{family}.py").read_text(), *harness.cases_of(family)]
    for word in re.findall(r"\w+", text)
}


def resolved(name):
    root, *path = name.split(".")
    found = dgl if root == "dgl" else dgl.graph(([0], [0]))
    for part in path:
        found = getattr(found, part)
    return found


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("udf:")])
def test_name(name):
    found = resolved(name)
    if re.match(LEFT_OUT, name):
        with pytest.raises(dgl.DGLError, match=r"is left out of dyngrad's dgl\. \w"):
            (found if callable(found) else found.anything)()
    else:
        assert not isinstance(found, dgl._left_out._LeftOut)
        assert (word := name.rpartition(".")[2]) in WORDS | TESTED_APART or re.fullmatch(COMPOSED, word)


@pytest.mark.parametrize(
    "path",
    """
    nn.pytorch.conv.GATConv nn.pytorch.conv.graphconv.EdgeWeightNorm
    nn.pytorch.glob.Set2Set nn.pytorch.softmax.edge_softmax nn.pytorch.utils.Identity nn.pytorch.hetero.HeteroGraphConv
    nn.pytorch.factory.KNNGraph nn.pytorch.linear.TypedLinear nn.functional.edge_softmax nn.pytorch.edge_softmax
    transforms.functional.add_self_loop transforms.module.Compose transforms.to_block
    dataloading.negative_sampler.Uniform
    dataloading.base.set_src_lazy_features dataloading.dataloader.GraphDataLoader sampling.neighbor.select_topk
    traversal.bfs_edges_generator geometry.farthest_point_sampler subgraph.node_subgraph _ffi.base.DGLError
    ops.edge_softmax.edge_softmax function.message.copy_u utils.internal.expand_as_pair nn.pytorch.gt.BiasedMHA
    """.split(),
)
def test_deep_paths_can_be_imported(path):
    module, _, name = f"dgl.{path}".rpartition(".")
    assert callable(getattr(importlib.import_module(module), name))


def test_layers_and_transforms_can_be_pickled():
    g, x, layer = harness.random_graph(), harness.normal(7, 3), dgl.nn.HeteroGraphConv({"_E": dgl.nn.GATConv(3, 2, 2)})
    copy, transform = pickle.loads(pickle.dumps((layer, dgl.Compose([dgl.AddSelfLoop()]))))
    assert torch.equal(copy(transform(g), {"_N": x})["_N"], layer(transform(g), {"_N": x})["_N"])


def test_importing_it_is_quiet():
    command = [sys.executable, "-W", "error:::dgl", "-c", "import dgl; print(dgl.__version__)"]
    outcome = subprocess.run(command, cwd=harness.HERE.parents[1] / "compat/dgl", capture_output=True, text=True)
    assert (outcome.stdout, outcome.stderr) == ("2.1.0+dyngrad\n", "")

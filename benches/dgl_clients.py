"""DGL-LifeSci's and ALIGNN's models, unchanged, on whichever `dgl` is installed. It prints each one's time for a step.

Both environments need `dgllife alignn rdkit`. The second run starts from the first one's weights, and fails unless its
outputs and gradients agree:

    DGL/bin/python benches/dgl_clients.py --save results.pt
    OURS/bin/python benches/dgl_clients.py --check results.pt
"""

import argparse
import time

import dgl
import numpy as np
import torch
from alignn.graphs import Graph
from alignn.models.alignn import ALIGNN, ALIGNNConfig
from alignn.models.alignn_atomwise import ALIGNNAtomWise, ALIGNNAtomWiseConfig
from dgllife import model as zoo
from dgllife import utils
from dgllife.model.model_zoo.gatv2_predictor import GATv2Predictor
from jarvis.core.atoms import Atoms

SMILES = 8 * [
    "CC(=O)Oc1ccccc1C(=O)O",
    "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "CC(C)Cc1ccc(cc1)C(C)C(=O)O",
    "CN1CCC23C4Oc5c3c(CC1C2C=CC4O)ccc5O",
    "CC1(C)SC2C(NC(=O)Cc3ccccc3)C(=O)N2C1C(=O)O",
    "OCC1OC(O)C(O)C(O)C1O",
    "Cc1ccc(cc1Nc1nccc(n1)-c1cccnc1)NC(=O)c1ccc(CN2CCN(C)CC2)cc1",
    "CCN(CC)CC(=O)Nc1c(C)cccc1C",
]


def molecules(atoms, bonds):
    convert = utils.SMILESToBigraph(add_self_loop=True, node_featurizer=atoms, edge_featurizer=bonds)
    return dgl.batch(list(map(convert, SMILES)))


def life_science_models():
    g = molecules(utils.CanonicalAtomFeaturizer(), utils.CanonicalBondFeaturizer(self_loop=True))
    # Equal atoms would tie in a maximum, where DGL gives the gradient to another.
    x, e = (it + torch.tensor(RANDOM.normal(0, 0.1, it.shape)).float() for it in (g.ndata["h"], g.edata["e"]))
    kinds, lengths = x[:, :43].argmax(1), torch.tensor(RANDOM.uniform(1, 3, (len(e), 1))).float()
    atoms, bonds = x.shape[1], e.shape[1]
    yield "GCN", zoo.GCNPredictor(atoms), (g, x)
    yield "GAT", zoo.GATPredictor(atoms), (g, x)
    yield "GATv2", GATv2Predictor(atoms, [32, 32], [4, 4], agg_modes=["flatten", "mean"]), (g, x)
    yield "NF", zoo.NFPredictor(atoms), (g, x)
    yield "AttentiveFP", zoo.AttentiveFPPredictor(atoms, bonds), (g, x, e)
    yield "MPNN", zoo.MPNNPredictor(atoms, bonds, 32), (g, x, e)
    yield "Weave", zoo.WeavePredictor(atoms, bonds), (g, x, e)
    yield "PAGTN", zoo.PAGTNPredictor(atoms, 64, 32, bonds, dropout=0), (g, x, e)
    yield "SchNet", zoo.SchNetPredictor(), (g, kinds, lengths)
    yield "MGCN", zoo.MGCNPredictor(), (g, kinds, lengths)
    yield "GIN", zoo.GINPredictor([43], [13], dropout=0), (g, [kinds], [e.argmax(1)])
    yield "OGB's GCN", zoo.GNNOGBPredictor(bonds, 43, dropout=0), (g, kinds, e)


def crystals(features):
    cube = np.array([[0, 0, 0], [0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]])
    graphs, cells = [], []
    for first, second, side in [("Na", "Cl", 5.6), ("Mg", "O", 4.2), ("Li", "F", 4.0), ("K", "Br", 6.6)]:
        places = (np.concatenate([cube, cube + 0.5]) + RANDOM.normal(0, 0.02, (8, 3))) % 1
        cells.append(side * np.eye(3))
        atoms = Atoms(lattice_mat=cells[-1], coords=places, elements=[first] * 4 + [second] * 4, cartesian=False)
        graphs.append(Graph.atom_dgl_multigraph(atoms, cutoff=6.0, atom_features=features, three_body_cutoff=None))
    return [*map(dgl.batch, zip(*graphs, strict=True)), torch.tensor(np.array(cells)).float()]


def material_models():
    yield "ALIGNN", ALIGNN(ALIGNNConfig(name="alignn", hidden_features=128)), (crystals("cgcnn"),)
    config = ALIGNNAtomWiseConfig(name="alignn_atomwise", stresswise_weight=1.0)
    yield "ALIGNN with forces", ALIGNNAtomWise(config), (crystals("atomic_number"),)


def step(model, inputs):
    """The outputs, and the gradients of a loss on all of them."""
    # The models change their graphs' features.
    fresh = dgl.utils.recursive_apply(list(inputs), lambda x: x.local_var() if isinstance(x, dgl.DGLGraph) else x)
    model.zero_grad()
    result = model(*fresh)
    outputs = [result[key] for key in ("out", "grad", "stresses")] if isinstance(result, dict) else [result]
    sum((x - torch.linspace(0, 1, x.numel()).view_as(x)).square().mean() for x in outputs).backward()
    gradients = torch.cat([it.grad.flatten() for it in model.parameters() if it.grad is not None])
    return [x.detach() for x in outputs] + [gradients]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--save", metavar="FILE")
    parser.add_argument("--check", metavar="FILE")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    torch.set_num_threads(1)
    expected, found, worst = torch.load(options.check) if options.check else {}, {}, 0.0
    for name, model, inputs in [*life_science_models(), *material_models()]:
        model.load_state_dict(expected[name]["weights"] if expected else model.state_dict())
        weights, times = {key: x.clone() for key, x in model.state_dict().items()}, []
        for _ in range(options.rounds):
            start = time.perf_counter()
            results = step(model, inputs)
            times.append(time.perf_counter() - start)
        found[name], line = {"weights": weights, "results": results, "time": min(times)}, f"{min(times) * 1e3:7.1f} ms"
        if expected:
            pairs = zip(results, expected[name]["results"], strict=True)
            error = (
                torch.stack([(own - other).norm() / other.norm() for own, other in pairs]).nan_to_num(1).max().item()
            )
            worst = max(worst, error)
            line += (
                f", {expected[name]['time'] / min(times):.2f} times as fast, with a relative difference of {error:.0e}"
            )
        print(f"{name:20}{line}", flush=True)
    if options.save:
        torch.save(found, options.save)
    if worst > 2e-3:
        raise SystemExit("the results differ")


RANDOM = np.random.RandomState(0)

if __name__ == "__main__":
    main()

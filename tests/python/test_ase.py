"""Force fields, and ASE's calculator."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase import Atoms, units
from ase.build import bulk, fcc111, graphene, molecule
from ase.calculators.calculator import CalculationFailed, PropertyNotImplementedError
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.calculators.lj import LennardJones
from ase.calculators.singlepoint import SinglePointCalculator
from ase.filters import FrechetCellFilter
from ase.md.verlet import VelocityVerlet
from ase.optimize import BFGS
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import dyngrad as dg
from dyngrad import nn
from dyngrad.ase import Calculator, ForceField, Structure

WIDTH, BASES, CUTOFF, SIGMA = 8, 6, 4.0, 1.5


class Network(dg.Module):
    def __init__(self, kind):
        self.elements = nn.Embedding.from_vectors(dg.init.normal((30, WIDTH)))
        self.layers, self.output = [kind(WIDTH, BASES) for _ in range(2)], nn.Linear(WIDTH, 1)

    def __call__(self, numbers, neighbors, vectors):
        lengths, s, v = vectors.l2_norm(), self.elements(numbers), None
        envelope = lengths.cosine_cutoff(CUTOFF)
        for layer in self.layers:
            if isinstance(layer, nn.Painn):
                s, v = layer(neighbors, s, v, lengths.bessel_basis(BASES, CUTOFF), envelope, vectors.l2_normalize())
            else:
                s = s + layer(neighbors, s, lengths.gaussian_basis(BASES, CUTOFF), envelope)
        return self.output(s)


@pytest.fixture(params=[nn.SchNetInteraction, nn.Painn])
def field(request):
    return ForceField(Network(request.param), CUTOFF)


def lennard_jones(numbers, neighbors, vectors):
    def pair(length):
        return 4 * ((SIGMA / length) ** 12 - (SIGMA / length) ** 6)

    return neighbors.at_edges(pair(vectors.l2_norm()) - pair(CUTOFF)).reduce("sum") / 2


def attached(atoms, field):
    atoms = atoms.copy()
    atoms.calc = Calculator(field)
    return atoms


def rattled(atoms):
    atoms.rattle(0.05, seed=1)
    return atoms


def labelled(formula, energy):
    atoms = molecule(formula)
    atoms.calc = SinglePointCalculator(atoms, energy=energy)
    return atoms


SKEWED = [[3.1, 0.2, 0], [4.4, 2.9, 0.3], [-1.0, 0.8, 3.4]]
CRYSTALS = {
    "one atom in a cell smaller than the cutoff": bulk("Cu"),
    "skewed": Atoms("CO", [[0, 0, 0], [0.9, 1.1, 1.2]], cell=SKEWED, pbc=True),
    "left-handed": Atoms("CO", [[0, 0, 0], [0.9, 1.1, 1.2]], cell=SKEWED[::-1], pbc=True),
    "slab": rattled(fcc111("Cu", (2, 1, 2), vacuum=3)),
    "wire": Atoms("CO", [[0, 0, 0], [0.9, 1.1, 1.2]], cell=SKEWED, pbc=[True, False, False]),
}
WITHOUT_VOLUME = {"molecule": molecule("CH3CH2OH"), "sheet": rattled(graphene())}
STRUCTURES = CRYSTALS | WITHOUT_VOLUME


@pytest.mark.parametrize("name", STRUCTURES)
def test_a_pair_potential_equals_that_of_ase(name):
    ours, theirs = attached(STRUCTURES[name], ForceField(lennard_jones, CUTOFF)), STRUCTURES[name].copy()
    theirs.calc = LennardJones(sigma=SIGMA, rc=CUTOFF)
    for result in ["potential_energy", "potential_energies", "forces"] + ["stress"] * (name in CRYSTALS):
        found, expected = (getattr(atoms, f"get_{result}")() for atoms in (ours, theirs))
        assert_allclose(found, expected, atol=1e-5 * max(1, np.abs(expected).max()), err_msg=result)


@pytest.mark.parametrize("name", STRUCTURES)
def test_forces_agree_with_finite_displacements(field, name):
    atoms = attached(STRUCTURES[name], field)
    forces = atoms.get_forces()
    assert_allclose(forces, calculate_numerical_forces(atoms, 0.005), atol=5e-4 + 2e-3 * abs(forces).max())


@pytest.mark.parametrize("name", CRYSTALS)
def test_stress_agrees_with_finite_strain(field, name):
    atoms = attached(CRYSTALS[name], field)
    stress = atoms.get_stress()
    assert abs(stress).max() > 1e-4
    assert_allclose(stress, calculate_numerical_stress(atoms, 0.002), atol=0.01 * abs(stress).max())


@pytest.mark.parametrize("name", ["molecule", "skewed"])
@pytest.mark.parametrize("handedness", [1, -1])
def test_forces_and_stress_turn_with_the_atoms(field, name, handedness):
    turn = handedness * Rotation.from_rotvec([0.3, -1.1, 0.7]).as_matrix()
    atoms, turned = attached(STRUCTURES[name], field), attached(STRUCTURES[name], field)
    turned.positions, turned.cell = atoms.positions @ turn.T + 2, atoms.cell @ turn.T
    assert abs(atoms.get_forces()).max() > 0.01
    assert turned.get_potential_energy() == pytest.approx(atoms.get_potential_energy(), abs=1e-4)
    assert_allclose(turned.get_forces(), atoms.get_forces() @ turn.T, atol=2e-5)
    if name in CRYSTALS:
        assert_allclose(turned.get_stress(voigt=False), turn @ atoms.get_stress(voigt=False) @ turn.T, atol=1e-5)


@pytest.mark.parametrize("name", ["molecule", "skewed"])
def test_atoms_far_from_the_origin_lose_no_accuracy(field, name):
    atoms, far = attached(STRUCTURES[name], field), attached(STRUCTURES[name], field)
    far.positions += [1e6, -2e5, 3e5]
    # In long dynamics, atoms drift through many cells.
    far.positions[0] += 50_000 * far.cell[1]
    assert_allclose(far.get_forces(), atoms.get_forces(), atol=5e-6)


def test_relaxation_finds_the_bond_and_the_cell():
    field = ForceField(lennard_jones, CUTOFF, {"Ar": -14_000.0})
    pair = attached(Atoms("Ar2", [[0, 0, 0], [1, 1, 1]]), field)
    assert BFGS(pair, logfile=None).run(fmax=1e-4, steps=50)
    assert pair.get_distance(0, 1) == pytest.approx(2 ** (1 / 6) * SIGMA, abs=1e-4)

    ours = attached(bulk("Ar", "fcc", a=2.4), field)
    ours.set_cell(ours.cell @ [[1, 0.02, 0], [0, 1, 0], [0, 0, 0.98]])
    theirs = ours.copy()
    theirs.calc = LennardJones(sigma=SIGMA, rc=CUTOFF)
    for atoms in ours, theirs:
        assert BFGS(FrechetCellFilter(atoms), logfile=None, maxstep=0.02).run(fmax=1e-3, steps=100)
    assert_allclose(ours.cell.cellpar(), theirs.cell.cellpar(), rtol=1e-4)
    assert_allclose(ours.cell.angles(), 60, atol=0.01)


@pytest.mark.parametrize("name", ["molecule", "skewed"])
def test_dynamics_keeps_the_total_energy(field, name, tmp_path):
    atoms = attached(STRUCTURES[name], ForceField(field.model, CUTOFF, {"H": -13.6, "C": -1029.2, "O": -2041.8}))
    start = atoms.get_total_energy()
    with VelocityVerlet(atoms, 0.2 * units.fs, trajectory=tmp_path / "run.traj") as dynamics:
        dynamics.run(40)
    assert atoms.get_total_energy() == pytest.approx(start, abs=0.01 * atoms.get_kinetic_energy())
    assert_array_equal(ase.io.read(tmp_path / "run.traj").get_forces(), atoms.get_forces())


def test_references_are_fitted_and_saved_with_all_their_digits(field, tmp_path):
    hydrogen, oxygen = -13.587222780835477, -2041.8396277138045
    field.fit_references([labelled("H2", 2 * hydrogen), labelled("H2O", 2 * hydrogen + oxygen)])
    water = molecule("H2O")
    assert_allclose(field.reference_energies(water), [oxygen, hydrogen, hydrogen], rtol=1e-13)
    energy = attached(water, field).get_potential_energy()
    rest = attached(water, ForceField(field.model, CUTOFF)).get_potential_energy()
    assert energy - rest == pytest.approx(2 * hydrogen + oxygen, abs=1e-9)

    field.save(tmp_path / "field.safetensors")
    loaded = ForceField(Network(type(field.model.layers[0])), CUTOFF).load(tmp_path / "field.safetensors")
    for again in loaded, copy.deepcopy(field), pickle.loads(pickle.dumps(field)):
        assert attached(water, again).get_potential_energy() == energy
        with pytest.raises(ValueError, match=r"no reference energy for C, only for \[H, O\]"):
            attached(molecule("CH4"), again).get_forces()


def test_stored_references_still_load():
    field = ForceField(lennard_jones, CUTOFF).load(Path(__file__).parent / "files/force-field-v1.safetensors")
    assert field.reference_energies(Atoms("HO")).tolist() == [-13.587222780835477, -2041.8396277138045]


def test_one_frame_is_enough_for_references():
    field = ForceField(lennard_jones, CUTOFF)
    field.fit_references(labelled("H2", -3.0))
    assert_allclose(field.reference_energies(Atoms("H")), [-1.5])


def test_weights_for_another_cutoff_are_refused(tmp_path):
    path = tmp_path / "field.safetensors"
    ForceField(lennard_jones, 4.1, {"H": 1.0}).save(path)
    field = ForceField(lennard_jones, 3.0, {"H": 2.0})
    with pytest.raises(ValueError, match=r"field.safetensors is for the cutoff 4.1, but the force field has 3.0"):
        field.load(path)
    assert attached(Atoms("H"), field).get_potential_energy() == 2
    field.copy_from(ForceField(lennard_jones, 4.1).load(path))
    with pytest.raises(ValueError, match=r"the weights are for the cutoff 4.1, but the force field has 3.0"):
        attached(Atoms("H"), field).get_potential_energy()


def test_training_leaves_the_references_alone(field):
    field = ForceField(field.model, CUTOFF, {"H": -13.6, "O": -2041.8}).freeze(False)
    trainer = dg.Trainer(field, dg.optim.AdamW(0.1), weight_decay=0.1)
    with trainer.graph():
        field(Structure(molecule("H2O"), CUTOFF)).forces.square().sum().backward()
    trainer.step()
    assert field.reference_energies(molecule("H2O")).tolist() == [-2041.8, -13.6, -13.6]


def test_a_model_may_give_one_energy_for_the_whole():
    each = attached(CRYSTALS["skewed"], ForceField(lennard_jones, CUTOFF))
    whole = attached(each, ForceField(lambda *inputs: lennard_jones(*inputs).sum(), CUTOFF))
    assert whole.get_potential_energy() == pytest.approx(each.get_potential_energy(), rel=1e-6)
    assert_allclose(whole.get_forces(), each.get_forces(), rtol=1e-6)
    with pytest.raises(PropertyNotImplementedError, match="one energy for the whole"):
        whole.get_potential_energies()


def loss_of(field, structures):
    predictions = [field(structure) for structure in structures]
    return dg.sum((each.forces - 1).square().sum() + (each.stress - 1).square().sum() for each in predictions)


def test_the_gradient_of_a_loss_on_forces_and_stress_agrees_with_finite_differences(field):
    structures = [Structure(atoms, CUTOFF) for atoms in CRYSTALS.values()]
    with dg.Graph():
        loss_of(field, structures).backward()
    weight = field.model.elements.weight
    start, norm, losses = weight.numpy(), np.linalg.norm(weight.grad), []
    for step in 0.02, -0.02:
        weight.set(start + step * weight.grad / norm)
        with dg.Graph():
            losses.append(loss_of(field, structures).item())
    assert (losses[0] - losses[1]) / 0.04 == pytest.approx(norm, rel=0.02)


def test_structures_of_different_sizes_batch(field):
    def steps(structures):
        with dg.Profiler() as profiler, dg.Graph():
            loss_of(field, structures).backward()
        return sum(entry.count for entry in profiler.operations)

    structures = [Structure(bulk("Cu").repeat((count, 1, 1)), CUTOFF) for count in range(2, 14)]
    assert steps(structures) < 1.5 * steps(structures[:2])


@pytest.mark.parametrize("positions", [[], [[0, 0, 0]], [[0, 0, 0], [9, 0, 0]], [[0, 0, 0], [9, 0, 0], [10, 0, 0]]])
def test_an_atom_with_no_neighbours_feels_no_force(field, positions):
    atoms = attached(Atoms([6] * len(positions), np.reshape(positions, (-1, 3)), cell=[20] * 3, pbc=True), field)
    assert atoms.get_forces().shape == (len(positions), 3) and not atoms.get_forces()[:1].any()
    alone = attached(Atoms("C"), field).get_potential_energy()
    assert_allclose(atoms.get_potential_energies()[:1], alone, rtol=1e-5)
    with dg.Graph():
        loss_of(field, [Structure(each, CUTOFF) for each in (atoms, CRYSTALS["skewed"])]).backward()
    assert 0 < field.gradient_norm() < np.inf


def test_without_a_structure_the_layers_stay_finite_for_atoms_in_one_place(field, graph):
    positions = dg.array([[0, 0, 0], [0, 0, 0], [1, 0, 0]])
    neighbors = dg.Topology.radius_graph(positions, CUTOFF)
    energy = field.model([1, 6, 8], neighbors, neighbors.edge_vectors(positions)).sum()
    slopes = dg.grad(energy, positions)
    slopes.square().sum().backward()
    assert np.isfinite(slopes.numpy()).all() and 0 < field.gradient_norm() < np.inf


@pytest.mark.parametrize(
    ("atoms", "message"),
    [
        (Atoms("H3", [[0, 0, 0], [1, 0, 0], [1, 0, 0]]), "atoms 1 and 2 are in the same place, so"),
        (Atoms("H2", [[0, 0, 0], SKEWED[1]], cell=SKEWED, pbc=True), "atoms 0 and 1 .* of the periodic cell"),
        (Atoms("H", pbc=True), "the cell is singular"),
        (Atoms("H", cell=[[3, 0, 0], [0, 3, 0], [3, 3, 0]], pbc=True), "the cell is singular"),
        (Atoms("H", [[0, np.nan, 0]]), "point 0 has the coordinate NaN"),
    ],
)
def test_bad_geometry_is_refused_and_leaves_no_old_results(field, atoms, message):
    calculator = Calculator(field)
    calculator.get_forces(molecule("H2"))
    for _ in range(2):
        with pytest.raises(ValueError, match=message):
            calculator.get_forces(atoms)


@pytest.mark.parametrize(
    "atoms", [*WITHOUT_VOLUME.values(), Atoms("H", cell=[[3, 0, 0], [0, 3, 0], [3, 3, 1e-9]], pbc=[1, 1, 0])]
)
def test_a_cell_without_volume_has_no_stress(field, atoms):
    with pytest.raises(PropertyNotImplementedError, match="stress is per volume, but the cell has none"):
        attached(atoms, field).get_stress()


def forces_from(model):
    return attached(molecule("H2O"), ForceField(model, CUTOFF)).get_forces()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: forces_from(lambda z, n, v: v), ValueError, r"energies are \[6, 3\]; expected \[3\], or one number"),
        (lambda: forces_from(lambda z, n, v: v.sum().item()), TypeError, "the model gave float"),
        (lambda: forces_from(lambda z, n, v: v.log().sum()), CalculationFailed, "NaN or infinity in the energy"),
        (
            lambda: forces_from(lambda z, n, v: (v - v.numpy()).sqrt().sum()),
            CalculationFailed,
            "infinity in the forces",
        ),
        (lambda: Calculator(lennard_jones), TypeError, r"expected a ForceField\(model, cutoff\), but found function"),
        (lambda: ForceField(lennard_jones, 4)(Structure(Atoms(), 5)), ValueError, "the structure has the cutoff 5"),
        (lambda: ForceField(lennard_jones, 4)(Atoms()), TypeError, r"Structure\(atoms, cutoff\), but found Atoms"),
        (lambda: ForceField(lennard_jones, -1), ValueError, "the cutoff is -1; expected a positive"),
        (lambda: ForceField(lennard_jones, np.nan), ValueError, "the cutoff is nan"),
        (lambda: ForceField(lennard_jones, 4, {1: 0.0}), ValueError, "the key 1; expected an element's symbol"),
        (lambda: ForceField(lennard_jones, 4, {"H": np.nan}), ValueError, "the reference energy of H is nan"),
        (lambda: ForceField(lennard_jones, 4).fit_references([]), ValueError, "there are no frames"),
        (lambda: ForceField(lennard_jones, 4).fit_references([Atoms("H")]), ValueError, "frame 0 has no energy"),
        (lambda: ForceField(lennard_jones, 4).fit_references([labelled("H2", np.inf)]), ValueError, "energy inf"),
    ],
)
def test_misuse_is_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_ase_is_optional():
    program = "import sys, dyngrad; assert 'ase' not in sys.modules; sys.modules['ase'] = None; import dyngrad.ase"
    outcome = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8")
    assert "ModuleNotFoundError: dyngrad.ase needs ASE: pip install ase" in outcome.stderr

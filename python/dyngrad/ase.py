"""A model of one molecule's energy as a force field, and as a calculator for ASE, the Atomic Simulation Environment.

`import dyngrad` alone does not load this.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

try:
    from ase import Atoms
    from ase.calculators import calculator
    from ase.data import atomic_numbers, chemical_symbols
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"dyngrad.ase needs ASE: pip install ase ({error})", name=error.name) from error

from ._module import Module
from ._native import ops
from ._native.core import Expr, Graph, Parameter
from .topology import Neighbors, Topology

__all__ = ["Calculator", "ForceField", "Prediction", "Structure"]

_Model: TypeAlias = Callable[[NDArray[np.int64], Neighbors, Expr], Expr]

# In Å. Files round positions, so an atom and a copy of it one cell away may not quite coincide.
_SAME_PLACE = 1e-4
# A cell whose volume is less than this share of a box with its edges is flat, up to rounding.
_FLATTEST = 1e-6
_LARGEST = float(np.finfo(np.float32).max)
# The rows and columns of xx, yy, zz, yz, xz and xy.
_VOIGT = [0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]


class Structure:
    """What a model sees of some atoms. It holds no expression, so one serves every epoch.

    Attributes:
        numbers: The atomic numbers.
        neighbors: An edge each way between atoms, or their periodic images, that are less than `cutoff` apart.
        vectors: `[edges, 3]`, from each edge's target to its source.
        volume: The cell's, or `None` if it has none.
    """

    def __init__(self, atoms: Atoms, cutoff: float) -> None:
        positions, cell = atoms.positions, atoms.cell.array
        neighbors = Topology.radius_graph(positions, cutoff, cell=cell, pbc=atoms.pbc)
        sources, targets = neighbors.sources, neighbors.targets
        # Subtracted before they are rounded, so that accuracy does not depend on the distance from the origin.
        vectors = positions[sources] - positions[targets] + neighbors.shifts @ cell
        if (too_short := np.flatnonzero(np.square(vectors).sum(axis=1) < _SAME_PLACE**2)).size:
            edge = too_short[0]
            where = "the same place of the periodic cell" if neighbors.shifts[edge].any() else "the same place"
            raise ValueError(f"atoms {targets[edge]} and {sources[edge]} are in {where}, so forces have no direction")

        volume = abs(float(np.linalg.det(cell)))
        self.numbers: NDArray[np.int64] = atoms.numbers.astype(np.int64)
        self.neighbors = neighbors
        self.vectors: NDArray[np.float32] = vectors.astype(np.float32)
        self.volume = volume if volume > _FLATTEST * np.linalg.norm(cell, axis=1).prod() else None
        self.cutoff = cutoff
        self._reversed = neighbors.reversed()


@dataclass(frozen=True)
class Prediction:
    """Expressions for one structure, any of which a loss can use.

    Attributes:
        energy: The whole energy, without the reference energies.
        forces: `[atoms, 3]`.
    """

    energy: Expr
    forces: Expr
    _energies: Expr | None
    _structure: Structure
    _slopes: Expr

    @property
    def energies(self) -> Expr:
        """`[atoms]`: each atom's part of `energy`, if the model gives those."""
        if self._energies is None:
            raise ValueError("the model gives one energy for the whole, so there is none for each atom")
        return self._energies

    @property
    def stress(self) -> Expr:
        """`[6]`: the energy's derivative by strain, over the cell's volume. As in ASE, it is xx, yy, zz, yz, xz, xy."""
        if self._structure.volume is None:
            raise ValueError("stress is per volume, but the cell has none; give it three independent vectors")
        virial = ops.array(self._structure.vectors.T) @ self._slopes
        return (virial + virial.T)[_VOIGT] / (2 * self._structure.volume)


class ForceField(Module):
    """Derives forces and stress from `model(numbers, neighbors, vectors)`, which gives the energy of each atom.

    The model gets those attributes of a `Structure`, with the vectors as an expression. It may also give one energy for
    the whole.

    A total energy is too large for `float32`, so the model gives only what is left after a reference energy for each
    element. These are `references` by symbol, or come from `fit_references`; without either they are zero. They have
    the accuracy of `float64`, and `save` and `load` cover them and the cutoff.
    """

    def __init__(self, model: _Model, cutoff: float, references: Mapping[str, float] | None = None) -> None:
        if not 0 < cutoff <= _LARGEST:
            raise ValueError(f"the cutoff is {cutoff}; expected a positive, finite distance")
        self.model, self._cutoff = model, float(cutoff)
        self._cutoff_of_weights = Parameter(np.array([cutoff]), statistic=True)
        # Weights are float32, and three of those add up to any float64 of a sensible size. Files hold these names.
        self._references = [Parameter(np.zeros(len(chemical_symbols)), statistic=True) for _ in range(3)]
        self._has_reference = Parameter(np.ones(len(chemical_symbols)), statistic=True)
        if references is not None:
            self._set_references(references)

    @property
    def cutoff(self) -> float:
        """The distance within which atoms are neighbours."""
        return self._cutoff

    def __call__(self, structure: Structure) -> Prediction:
        """Records the prediction for one structure in the current graph. Calls for many structures batch."""
        if not isinstance(structure, Structure):
            raise TypeError(f"expected one Structure(atoms, cutoff), but found {type(structure).__name__}")
        # Weights also come from a trainer's checkpoint, or through a module that holds this one.
        self._check_cutoff("the weights are")
        if structure.cutoff != self.cutoff:
            raise ValueError(f"the structure has the cutoff {structure.cutoff}, but the force field has {self.cutoff}")
        count, vectors = len(structure.numbers), ops.array(structure.vectors)
        energies = self.model(structure.numbers, structure.neighbors, vectors)
        if not isinstance(energies, Expr):
            raise TypeError(f"the model gave {type(energies).__name__}; expected an expression, to derive forces from")
        if energies.shape not in [(count,), (count, 1), (), (1,)]:
            raise ValueError(f"the model's energies are {list(energies.shape)}; expected [{count}], or one number")
        energy = energies.sum()
        by_atom = energies.reshape(-1) if energies.shape[:1] == (count,) else None

        slopes = ops.grad(energy, vectors)
        # An edge's vector grows with its source's position, and shrinks with its target's.
        at_targets = structure.neighbors.at_edges(slopes).reduce("sum")
        at_sources = structure._reversed.at_edges(slopes).reduce("sum")
        return Prediction(energy, at_targets - at_sources, by_atom, structure, slopes)

    def load(self, path: str | PathLike[str]) -> Self:
        """Reads weights and reference energies. Unless names, shapes and the cutoff all match, nothing changes."""
        before = [(parameter, parameter.numpy()) for parameter in self.parameters().values()]
        super().load(path)
        try:
            self._check_cutoff(f"{path} is")
        except ValueError:
            for parameter, values in before:
                parameter.set(values)
            raise
        return self

    def fit_references(self, frames: Atoms | Iterable[Atoms]) -> None:
        """Sets the reference energies that best explain the frames' energies, by least squares."""
        frames = [frames] if isinstance(frames, Atoms) else list(frames)
        if not frames:
            raise ValueError("there are no frames to fit reference energies to")
        energies = [_energy_of(atoms, index) for index, atoms in enumerate(frames)]
        counts = np.array([np.bincount(atoms.numbers, minlength=len(chemical_symbols)) for atoms in frames])
        present = np.flatnonzero(counts.any(axis=0))
        fitted = np.linalg.lstsq(counts[:, present], energies, rcond=None)[0]
        self._set_references({chemical_symbols[number]: each for number, each in zip(present, fitted, strict=True)})

    def reference_energies(self, atoms: Atoms) -> NDArray[np.float64]:
        """What each atom adds to the model's energy. A training target is the total energy less their sum."""
        known = self._has_reference.numpy() != 0
        if (unknown := atoms.numbers[~known[atoms.numbers]]).size:
            others = ", ".join(chemical_symbols[number] for number in np.flatnonzero(known))
            raise ValueError(f"there is no reference energy for {chemical_symbols[unknown[0]]}, only for [{others}]")
        parts = [part.numpy()[atoms.numbers] for part in self._references]
        return np.asarray(np.sum(parts, axis=0, dtype=np.float64))

    def _check_cutoff(self, subject: str) -> None:
        if (stored := self._cutoff_of_weights.numpy()[0]) != np.float32(self.cutoff):
            raise ValueError(f"{subject} for the cutoff {stored!s}, but the force field has {self.cutoff}")

    def _set_references(self, references: Mapping[str, float]) -> None:
        rest, known = np.zeros((2, len(chemical_symbols)))
        for symbol, energy in references.items():
            if symbol not in atomic_numbers:
                raise ValueError(f"the references have the key {symbol!r}; expected an element's symbol, such as 'H'")
            if not abs(energy) <= _LARGEST:
                raise ValueError(f"the reference energy of {symbol} is {energy}; expected a finite number")
            rest[atomic_numbers[symbol]], known[atomic_numbers[symbol]] = energy, 1
        self._has_reference.set(known)
        for part in self._references:
            part.set(rest)
            rest = rest - part.numpy()


class Calculator(calculator.Calculator):
    """Gives ASE a force field's total energy and forces, and each atom's energy and the stress where there are any.

    ASE keeps results until the atoms change, so call `reset` after the weights do.
    """

    implemented_properties = ["energy", "free_energy", "energies", "forces", "stress"]

    def __init__(self, force_field: ForceField) -> None:
        if not isinstance(force_field, ForceField):
            raise TypeError(f"expected a ForceField(model, cutoff), but found {type(force_field).__name__}")
        super().__init__()  # type: ignore[no-untyped-call, unused-ignore]
        self.force_field = force_field

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = tuple(calculator.all_changes),
    ) -> None:
        """Fills `results`, all from one pass."""
        super().calculate(atoms, properties, system_changes)  # type: ignore[no-untyped-call, unused-ignore]
        self.results = {}
        if self.atoms is None:
            raise ValueError("there are no atoms to calculate")
        references = self.force_field.reference_energies(self.atoms)
        structure = Structure(self.atoms, self.force_field.cutoff)
        with Graph(training=False):
            prediction = self.force_field(structure)
            wanted = {}
            for name in "energy", "energies", "forces", "stress":
                try:
                    wanted[name] = getattr(prediction, name)
                except ValueError as error:
                    # ASE's writers and optimisers take this error to mean that there is no such property.
                    if name in properties:
                        raise calculator.PropertyNotImplementedError(str(error)) from None
            results = {name: each.numpy().astype(np.float64) for name, each in wanted.items()}
        for name, values in results.items():
            if not np.isfinite(values).all():
                raise calculator.CalculationFailed(f"the model gave NaN or infinity in the {name}")
        energy = float(results.get("energies", results["energy"]).sum() + references.sum())
        if "energies" in results:
            results["energies"] += references
        self.results = {**results, "energy": energy, "free_energy": energy}


def _energy_of(atoms: Atoms, index: int) -> float:
    try:
        energy = float(atoms.get_potential_energy(apply_constraint=False))
    except RuntimeError as error:
        raise ValueError(f"frame {index} has no energy: {error}") from error
    if not np.isfinite(energy):
        raise ValueError(f"frame {index} has the energy {energy}; expected a finite number")
    return energy

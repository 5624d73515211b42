# Written by tools/generate.py from the extension. Do not edit.
# mypy: disable-error-code="assignment, misc, override"
# ruff: noqa: E501
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any, ClassVar, Literal, Self, SupportsFloat, SupportsIndex, final, overload

from dyngrad._types import FloatArray, IdArray, Ids
from dyngrad.data import _File

from .topology import Topology, TypedTopology

__all__ = [
    "Table",
    "Vocabulary",
    "generate_listops",
    "read_graphs",
    "read_tagged",
    "read_text",
    "read_trees",
    "read_typed_graph",
    "read_word_vectors",
    "spans",
]

@final
class Table:
    """What the files say about each node, each edge or each graph. Row `i` is for the one with id `i` in the topology.

    Cells stay text until they are asked for, and zeros take no memory. In a column's name, letter case, spaces,
    `_` and `-` do not count. A table does not pickle, but what it returns does.
    """

    def __len__(self, /) -> int: ...
    @property
    def columns(self, /) -> list[str]:
        """The names of the columns, without those of ids and of the split."""

    @property
    def names(self, /) -> list[str]:
        """What the files call each node or graph. Edges have no names, and so an empty list."""

    def numbers(self, /, columns: str | Iterable[str], *, blank: SupportsFloat | SupportsIndex = ...) -> FloatArray:
        """A `float32` array: `[rows]` for one column's name, or `[rows, columns]` for a list of names.

        Blank cells give `blank`, by default NaN. Any other that is no number raises `ValueError`, which names its line.
        """

    @property
    def split(self, /) -> dict[Literal["train", "dev", "test"], IdArray] | None:
        """The rows of `"train"`, `"dev"` and `"test"` in ascending order, or `None` if the files give no split."""

    def texts(self, /, column: str) -> list[str | None]:
        """A column's cells as strings, with `None` for a blank. They are as written, except that `7.0` is `7`.

        A cell such as `NA` among names raises `ValueError`, unless `read_graphs` was told whether it is a blank.
        """

@final
class Vocabulary:
    """Distinct strings, numbered from 0 in the order they first appear in `entries`, where `None` is skipped.

    `vocabulary[word]` is a word's id, and `list(vocabulary)` has the words by id. No entry is special: to have
    one for unknown words, put it first and encode with `default=0`. A word that is no entry finds one that differs
    only in its Unicode form.
    """

    def __contains__(self, entry: Any, /) -> bool: ...
    def __eq__(self, value: object, /) -> bool: ...
    def __getitem__(self, entry: str, /) -> int: ...
    def __len__(self, /) -> int: ...
    def __ne__(self, value: object, /) -> bool: ...
    def __new__(cls, /, entries: Iterable[str | None] | None = None) -> Self: ...
    def add(self, /, entry: str) -> int:
        """The id of `entry`, which is added if it is new."""

    def decode(self, /, ids: Ids) -> list[str]:
        """The entry that has each of the `ids`."""

    def encode(self, /, entries: Iterable[str | None], default: SupportsIndex | None = None) -> IdArray:
        """The id of each of the `entries`, as an array.

        One that is unknown or `None` gives `default`, or raises `KeyError` if there is no default.
        """

    @staticmethod
    def load(path: str | PathLike[str]) -> Vocabulary:
        """Reads a file that `save` wrote, here or in Rust."""

    def save(self, /, path: str | PathLike[str]) -> None:
        """Writes a JSON file, which Rust's `dyngrad::Vocabulary` loads too. An old file is replaced whole or not at all."""
    __hash__: ClassVar[None]

    def __iter__(self) -> Iterator[str]: ...
    @overload
    def get(self, entry: str | None, default: None = None) -> int | None: ...
    @overload
    def get(self, entry: str | None, default: int) -> int: ...

def generate_listops(
    count: SupportsIndex, seed: SupportsIndex | None
) -> list[tuple[Topology, list[str | None], list[str | None], int]]: ...
def read_graphs(
    path: _File,
    format: str | None,
    keys: tuple[str | None, Sequence[str] | None, str | None, str | None],
    layout: tuple[str | None, bool | None, bool | None],
    cells: tuple[bool, Sequence[str], Sequence[str]],
    feature_rows: str | None,
) -> tuple[Topology, Table, Table, Table, list[str]]:
    """The topology, the tables of nodes, edges and graphs, and the reader's notes."""

def read_tagged(
    file: _File,
    format: str | None,
    tag_column: str | None,
    word_column: str | None,
    sentence_column: str | None,
    layout: tuple[str | None, bool | None, bool | None],
) -> list[tuple[list[str], list[str | None], int]]: ...
def read_text(file: _File) -> list[list[str]]: ...
def read_trees(file: _File, format: str | None) -> list[tuple[Topology, list[str | None], list[str | None], int]]: ...
def read_typed_graph(
    path: _File,
    format: str | None,
    keys: tuple[str | None, Sequence[str] | None, str | None, str | None, str | None],
    end_types: Sequence[str] | None,
    layout: tuple[str | None, bool | None, bool | None],
    cells: tuple[bool, Sequence[str], Sequence[str]],
) -> tuple[TypedTopology, list[Table], list[Table], list[str]]:
    """The parts of a graph with types."""

def read_word_vectors(path: str | PathLike[str], only: Iterable[str] | None) -> tuple[Vocabulary, FloatArray]: ...
def spans(tags: Sequence[str | None]) -> list[tuple[int, int, str]]: ...

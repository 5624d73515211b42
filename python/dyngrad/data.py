"""Readers for trees, sentences, graphs and word vectors, vocabularies that number words, and loaders of minibatches.

Text is UTF-8, or UTF-16 with a byte-order mark, with any line ends. A file that cannot be opened raises `OSError`,
and trees, sentences or graphs that cannot be understood raise `ValueError`, which names the file and the line.
So does a file with two ordinary readings, until a keyword chooses. Words come in Unicode's composed form, NFC.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._graph_loader import GraphBatch, GraphLoader
from ._loader import Loader
from ._native import data as _readers
from ._native.data import Table, Vocabulary
from ._sampled_loaders import LinkBatch, LinkLoader, NodeBatch, NodeLoader
from .topology import Derived, Topology, TypedTopology

__all__ = [
    "GraphBatch",
    "GraphLoader",
    "GraphSet",
    "LinkBatch",
    "LinkLoader",
    "Loader",
    "NodeBatch",
    "NodeLoader",
    "Sentence",
    "Table",
    "Tree",
    "TypedGraph",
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

# Pickles then hold the public names, and the files here can change.
for _class in (GraphBatch, GraphLoader, LinkBatch, LinkLoader, Loader, NodeBatch, NodeLoader):
    _class.__module__ = __name__


class _Readable(Protocol):
    def read(self) -> str | bytes: ...


_File: TypeAlias = str | PathLike[str] | _Readable
_Separator: TypeAlias = Literal["tab", "semicolon", "comma", "bar", "space"]


@dataclass(frozen=True)
class Tree:
    """A tree whose nodes are numbered in post-order, so children come before their parent and the root is last.

    Attributes:
        topology: Edge `i` runs from node `i` to its parent, so a fold up the tree meets children from left to right.
        words: For each node, its word if it is a leaf, and otherwise `None`.
        labels: For each node, its label or `None`.
        line: The line of the file that the tree starts on, or 0. It plays no part in equality.
    """

    topology: Topology
    words: list[str | None]
    labels: list[str | None]
    line: int = field(default=0, compare=False)

    @property
    def root(self) -> int:
        """The last node."""
        return self.topology.node_count - 1

    @property
    def label(self) -> str | None:
        """The label of the root."""
        return self.labels[-1]

    @property
    def leaf_words(self) -> list[str]:
        """The words from left to right."""
        return [word for word in self.words if word is not None]

    def children(self, node: int) -> list[int]:
        """The children of `node` from left to right."""
        children: list[int] = self.topology.predecessors(node).tolist()
        return children

    def _repr_svg_(self) -> str:
        from ._drawing import svg

        texts = [" ".join(filter(None, pair)) for pair in zip(self.labels, self.words, strict=True)]
        return svg(self.topology.node_count, self.topology.sources, self.topology.targets, texts)


@dataclass(frozen=True)
class Sentence:
    """Words and their tags.

    Attributes:
        words: One or more words.
        tags: For each word, its tag, or `None` where the file gives none.
        line: The line of the file that the first word is on, or 0. It plays no part in equality.
    """

    words: list[str]
    tags: list[str | None]
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class GraphSet:
    """The graphs of a data set, and what its files say about them.

    Attributes:
        topology: A batch with a member for each graph. Edges are as listed, so no reverses are added.
        nodes: A row for each node of `topology`.
        edges: A row for each edge of `topology`.
        graphs: A row for each member of `topology`. Files that name no graphs hold one.
    """

    topology: Topology
    nodes: Table
    edges: Table
    graphs: Table

    def members(self) -> list[Derived]:
        """Each graph alone. Its `parent_nodes` and `parent_edges` are its rows of `nodes` and `edges`."""
        return self.topology.split(self.topology.node_membership.in_degrees)


@dataclass(frozen=True)
class TypedGraph:
    """A graph with types of node and relations, and what its files say about it.

    Attributes:
        topology: Edges are as listed, so no reverses are added and none are held out.
        nodes: For each type, a row for each of its nodes.
        edges: For the three names of each relation, a row for each of its edges.
    """

    topology: TypedTopology
    nodes: dict[str, Table]
    edges: dict[tuple[str, str, str], Table]


def read_trees(file: _File, *, format: Literal["brackets", "listops"] | None = None) -> list[Tree]:
    """Reads trees like `(3 (2 a) (3 b))`, or ListOps, from a path or an open file.

    The format is recognised unless it is given. A pair of brackets around a whole tree is left out if its label
    is `ROOT`, `TOP` or none.
    """
    return [Tree(*fields) for fields in _readers.read_trees(file, format)]


def generate_listops(count: int, *, seed: int | None = None) -> list[Tree]:
    """Makes random ListOps expressions, such as `[MAX 2 [MIN 4 7 ] ]`, as left-branching binary trees.

    The node that closes a list is labelled with its value. By default, `seed` follows `dyngrad.seed`.

    Only memory limits `count`. A tree takes about 8 KiB, and more than the system will grant raises `MemoryError`.
    """
    return [Tree(*fields) for fields in _readers.generate_listops(count, seed)]


def read_tagged(
    file: _File,
    *,
    format: Literal["conllu", "columns", "word-tag"] | None = None,
    tag_column: int | str | None = None,
    word_column: int | str | None = None,
    sentence_column: int | str | None = None,
    separator: _Separator | None = None,
    header: bool | None = None,
) -> list[Sentence]:
    """Reads CoNLL-U, CoNLL columns or lines of `word|tag`, from a path or an open file.

    The format and the `separator` are recognised unless they are given. A column is a number counted from 1, or its
    name in a header or in CoNLL-U, such as `"xpos"`. By default the tags are UPOS in CoNLL-U, or where a header says,
    or else in the last column. `header` says whether a first row that could be a word is a header.
    """
    tag, word, sentence = (None if own is None else str(own) for own in (tag_column, word_column, sentence_column))
    sentences = _readers.read_tagged(file, format, tag, word, sentence, (separator, header, None))
    return [Sentence(*fields) for fields in sentences]


def read_text(file: _File) -> list[list[str]]:
    """The words of each line that is not blank, from a path or an open file. Only ASCII white space separates."""
    return _readers.read_text(file)


def spans(tags: Sequence[str | None]) -> list[tuple[int, int, str]]:
    """The `(start, stop, kind)` of each span that a sentence's IOB, IOE, IOBES or BILOU tags mark.

    As in `conlleval`, an inside tag that continues nothing begins a span.
    """
    return _readers.spans(tags)


def read_graphs(
    path: _File,
    *,
    format: Literal["tables", "cites", "tu", "ogb", "edges", "mtx"] | None = None,
    id_column: str | None = None,
    edge_columns: tuple[str, str] | None = None,
    graph_column: str | None = None,
    split_column: str | None = None,
    decimal_comma: bool = False,
    separator: _Separator | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    blank: Sequence[str] = (),
    not_blank: Sequence[str] = (),
    feature_rows: Literal["values", "lists"] | None = None,
) -> GraphSet:
    """Reads a folder of tables, one in the layout of Cora, TU or OGB, or a single file of edges or Matrix Market.

    The layout is recognised from the files' names unless `format` is given. The next arguments name the columns
    of a node's id, an edge's two ends, a row's graph and the split, where their headings are unusual.
    `decimal_comma` is for numbers like `12,5`. A title that is skipped becomes a warning.

    The rest choose between two readings, where an error asks for that: whether a first row is a `header`, whether
    lines with a comment mark are `comments`, which cells such as `NA` are `blank` and which `not_blank`, and what
    `feature_rows` without a header hold.
    """
    keys, layout = (id_column, edge_columns, graph_column, split_column), (separator, header, comments)
    cells = (decimal_comma, blank, not_blank)
    topology, nodes, edges, graphs, notes = _readers.read_graphs(path, format, keys, layout, cells, feature_rows)
    _warn(notes)
    return GraphSet(topology, nodes, edges, graphs)


def read_typed_graph(
    path: _File,
    *,
    format: Literal["tables", "edges", "triples"] | None = None,
    id_column: str | None = None,
    edge_columns: tuple[str, str] | None = None,
    split_column: str | None = None,
    type_column: str | None = None,
    relation_column: str | None = None,
    end_types: tuple[str, str] | None = None,
    decimal_comma: bool = False,
    separator: _Separator | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    blank: Sequence[str] = (),
    not_blank: Sequence[str] = (),
) -> TypedGraph:
    """Reads tables with types and relations, a table of ratings, or triples, from a folder or a single file.

    `type_column` and `relation_column` name the columns of a node's type and an edge's relation, and `end_types` gives
    the types of an edge's two ends where the files do not. `split_column` is a column of the edges. The other arguments
    are those of `read_graphs`. Without types in the files, there is one type `"node"` and one relation `"edge"`.
    """
    keys = (id_column, edge_columns, split_column, type_column, relation_column)
    layout, cells = (separator, header, comments), (decimal_comma, blank, not_blank)
    topology, nodes, edges, notes = _readers.read_typed_graph(path, format, keys, end_types, layout, cells)
    _warn(notes)
    by_type = dict(zip(topology.node_types, nodes, strict=True))
    return TypedGraph(topology, by_type, dict(zip(topology.relations, edges, strict=True)))


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note.removeprefix("warning: "), stacklevel=3)


def read_word_vectors(
    path: str | PathLike[str], *, only: Iterable[str] | None = None
) -> tuple[Vocabulary, NDArray[np.float32]]:
    """The words of a text file of GloVe, word2vec or fastText, or of binary word2vec, and an array with a row for each.

    With `only`, such as a `Vocabulary`, the file's other words are left out and take no memory.
    """
    return _readers.read_word_vectors(path, only)

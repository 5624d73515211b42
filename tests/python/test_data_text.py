"""Readers of trees, sentences and word vectors."""

import gzip
import pickle
from io import StringIO

import numpy as np
import pytest

from dyngrad import Topology, data

TREES = "(3 (2 It) (4 (2 is) (1 very) (4 süß)))\n\n( (S (NN x)\n (NN y)) )\n"
CONLLU = """# text = Don't go
1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
1\tDo\tdo\tAUX\tVB\t_\t3\taux\t_\t_
2\tn't\tnot\t_\tRB\t_\t3\tadvmod\t_\t_
3\tgo\tgo\tVERB\tVB\t_\t0\troot\t_\t_
"""


def test_trees_are_in_post_order_with_edges_to_parents():
    first, second = data.read_trees(StringIO(TREES))
    assert first.topology == Topology(range(5), [5, 4, 4, 4, 5])
    assert first.words == ["It", "is", "very", "süß", None, None]
    assert first.labels == ["2", "2", "1", "4", "4", "3"]
    assert (first.label, first.children(first.root), first.children(4), first.children(0)) == (
        "3",
        [0, 4],
        [1, 2, 3],
        [],
    )
    assert (second.label, second.leaf_words, second.line) == ("S", ["x", "y"], 3)
    assert ">4 süß<" in first._repr_svg_()


def test_a_deep_tree_reads_and_pickles():
    [tree] = data.read_trees(StringIO("(a " * 50_000 + "word" + ")" * 50_000))
    assert tree.topology == Topology(range(49_999), range(1, 50_000))
    assert pickle.loads(pickle.dumps(tree)) == tree


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_paths_and_open_files_in_any_usual_encoding(tmp_path, encoding, newline):
    path, expected = tmp_path / "trees.txt", data.read_trees(StringIO(TREES))
    path.write_text("My trees\n" + TREES, encoding, newline=newline)
    (tmp_path / "trees.gz").write_bytes(gzip.compress(path.read_bytes()))
    with gzip.open(tmp_path / "trees.gz") as compressed:
        assert data.read_trees(path) == data.read_trees(str(path)) == data.read_trees(compressed) == expected


def value_of(words):
    operations = {"[MIN": min, "[MAX": max, "[MED": np.median, "[SM": lambda digits: sum(digits) % 10}
    word = next(words)
    if word in operations:
        return int(operations[word](list(iter(lambda: value_of(words), None))))
    return None if word == "]" else int(word)


def test_generated_listops_have_the_right_answers_and_read_back():
    trees = data.generate_listops(50, seed=1)
    assert [int(tree.label) for tree in trees] == [value_of(iter(tree.leaf_words)) for tree in trees]
    assert trees == data.generate_listops(50, seed=1) != data.generate_listops(50, seed=2)
    lines = [f"{tree.label}\t{' '.join(tree.leaf_words)}\n" for tree in trees]
    assert data.read_trees(StringIO("".join(lines))) == trees


def test_conllu_and_its_columns():
    [sentence] = data.read_tagged(StringIO(CONLLU))
    assert (sentence.words, sentence.tags, sentence.line) == (["Do", "n't", "go"], ["AUX", None, "VERB"], 3)
    assert data.read_tagged(StringIO(CONLLU), tag_column="head")[0].tags == ["3", "3", "0"]
    assert data.read_tagged(StringIO(CONLLU), tag_column=5)[0].tags == ["VB", "RB", "VB"]


@pytest.mark.parametrize(
    "text",
    [
        "EU|org rejects|o\nIt|o\n",
        "-DOCSTART- X o\n\nEU N org\nrejects V o\n\nIt P o\n",
        "word;tag\nEU;org\nrejects;o\n;\nIt;o",
    ],
)
def test_tagged_formats_agree(text):
    assert data.read_tagged(StringIO(text)) == [
        data.Sentence(["EU", "rejects"], ["org", "o"]),
        data.Sentence(["It"], ["o"]),
    ]


def test_keywords_say_where_the_words_and_the_sentences_are():
    text = "s1,a,X\ns1,b,Y\ns2,c,X\ns2,d,Y\n"
    with pytest.raises(ValueError, match="`word_column` and `sentence_column`"):
        data.read_tagged(StringIO(text))
    sentences = data.read_tagged(StringIO(text), word_column=2, sentence_column=1)
    assert sentences == [data.Sentence(["a", "b"], ["X", "Y"]), data.Sentence(["c", "d"], ["X", "Y"])]


def test_words_are_composed_and_find_entries_in_any_form(tmp_path):
    [words] = data.read_text(StringIO("cafe\u0301 caf\xe9"))
    assert words == ["caf\xe9"] * 2
    data.Vocabulary(["a", "cafe\u0301"]).save(tmp_path / "words.json")
    assert data.Vocabulary.load(tmp_path / "words.json").encode(words).tolist() == [1, 1]
    (tmp_path / "vectors.bin").write_bytes("1 2\ncafe\u0301 ".encode() + np.array([1, 2], "<f4").tobytes())
    found, vectors = data.read_word_vectors(tmp_path / "vectors.bin", only=words)
    assert vectors[found[words[0]]].tolist() == [1, 2]


def test_plain_text():
    assert data.read_text(StringIO("# a  b\n\n1\xa0000\tc")) == [["#", "a", "b"], ["1\xa0000", "c"]]


def test_spans():
    assert data.spans(["B-PER", "I-PER", None, "I-LOC", "S-LOC", "O"]) == [(0, 2, "PER"), (3, 4, "LOC"), (4, 5, "LOC")]


def test_word_vectors(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("3 2\nthe 0.5 1\ncat 2 -3\nsat 4 0\n")
    words, vectors = data.read_word_vectors(path)
    assert (list(words), vectors.tolist(), vectors.dtype) == (["the", "cat", "sat"], [[0.5, 1], [2, -3], [4, 0]], "f4")
    words, vectors = data.read_word_vectors(path, only=data.Vocabulary(["dog", "cat"]))
    assert (list(words), vectors.tolist()) == (["cat"], [[2, -3]])
    assert data.read_word_vectors(path, only=[])[1].shape == (0, 2)


@pytest.mark.parametrize("read", [data.read_trees, data.read_tagged, data.read_text, data.read_graphs])
def test_files_that_cannot_be_read(tmp_path, read):
    path = tmp_path / "data.txt"
    with pytest.raises(FileNotFoundError) as caught:
        read(path)
    assert caught.value.filename == str(path)
    path.write_bytes(b"a b\ncaf\xe9 c\n")
    with pytest.raises(ValueError, match="data.txt:2: this is not UTF-8"):
        read(path)
    with pytest.raises(TypeError, match="a path or an open file, but found list"):
        read(["a b"])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: data.read_trees(StringIO("(1 a)\n(2 (1 b)")), ValueError, "<StringIO>:2: .* never closed"),
        (lambda: data.read_trees(StringIO("")), ValueError, "the file is empty"),
        (lambda: data.read_trees(StringIO(TREES), format="ptb"), ValueError, "expected one of brackets, listops"),
        (lambda: data.read_tagged(StringIO("just some words")), ValueError, "expected tagged text"),
        (lambda: data.read_tagged(StringIO(CONLLU), tag_column=0), ValueError, "the tag column is 0; expected"),
        (lambda: data.read_tagged(StringIO("a|X b|Y"), tag_column=3), ValueError, "has no columns"),
        (lambda: data.generate_listops(10**15), MemoryError, f"{10**15} trees"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()

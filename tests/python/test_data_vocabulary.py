"""Vocabularies, their files and their pickles."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

from dyngrad.data import Vocabulary

ENTRIES = ["<unknown>", "süß", "\n", "", 'a "b"']
# Rust's tests load this file too.
SAVED = Path(__file__).parents[2] / "crates/dyngrad/tests/files/vocabulary-v1.json"


def test_entries_are_numbered_as_they_first_appear():
    words = Vocabulary(iter("to be or not to be".split()))
    assert (list(words), len(words), words["or"]) == (["to", "be", "or", "not"], 4, 2)
    assert (words.add("be"), words.add("I"), words.get("I"), words.get("me"), words.get("me", 0)) == (1, 4, 4, None, 0)
    assert ("be" in words, "me" in words, 1 in words) == (True, False, False)
    assert Vocabulary(["a", None, "b"]) == Vocabulary(["a", "b"]) != Vocabulary(["b", "a"])


def test_encoding_and_decoding():
    words = Vocabulary(ENTRIES)
    np.testing.assert_array_equal(words.encode(["\n", "new", None], default=-1), np.int64([2, -1, -1]), strict=True)
    assert words.decode(words.encode(ENTRIES[::-1])) == ENTRIES[::-1]
    assert words.encode(str(words.add(word)) and word for word in "xy").tolist() == [5, 6]


def test_files_of_version_1_are_written_and_read(tmp_path):
    assert list(Vocabulary.load(SAVED)) == ENTRIES
    path = tmp_path / "words.json"
    path.write_text("older")
    Vocabulary(ENTRIES).save(path)
    assert (path.read_text("utf-8"), list(tmp_path.iterdir())) == (SAVED.read_text("utf-8"), [path])


def test_pickles_and_copies():
    words = Vocabulary(ENTRIES)
    stored = (Path(__file__).parent / "files/vocabulary-v1.pickle").read_bytes()
    for twin in [pickle.loads(stored), pickle.loads(pickle.dumps(words)), copy.copy(words), copy.deepcopy(words)]:
        assert twin == words
        assert (twin.add("new"), len(words)) == (5, 5)
    with pytest.raises(ValueError, match="has format 2"):
        words.__reduce__()[0](2, ENTRIES)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda words: words["new"], KeyError, "new"),
        (lambda words: words.encode(["", "new"]), KeyError, "new"),
        (lambda words: words.encode([None]), KeyError, "None"),
        (lambda words: words.encode("a sentence"), TypeError, "several strings"),
        (lambda words: words.decode([5]), IndexError, "id 5 is out of range; there are 5 entries"),
        (lambda words: Vocabulary(["a", 1]), TypeError, "found int at position 1"),
        (lambda words: words.add("\ud800"), UnicodeError, "surrogate"),
        (lambda words: words.save(SAVED / "below"), OSError, "below"),
        (lambda words: Vocabulary.load(SAVED.with_name("absent")), OSError, "absent"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(Vocabulary(ENTRIES))

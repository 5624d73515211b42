"""What counts as a list of ids."""

import array
from collections import deque

import numpy as np
import pytest

from dyngrad import Topology

IDS = [3, 0, 2]


class WithArray:
    def __array__(self, dtype=None, copy=None):
        return np.array(IDS, np.int16)


class WithDLPack:
    def __dlpack__(self, **options):
        return np.array(IDS).__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


def read(ids):
    return Topology(ids, ids).sources


@pytest.mark.parametrize(
    "ids",
    [
        IDS,
        tuple(IDS),
        deque(IDS),
        array.array("H", IDS),
        list(np.array(IDS, np.uint8)),
        *(np.array(IDS, kind) for kind in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">i4", ">u8", "O"]),
        np.array([3, 9, 0, 9, 2])[::2],
        np.array(IDS[::-1], np.int32)[::-1],
        np.array([[3, 9], [0, 9], [2, 9]])[:, 0],
        np.array([(1, each) for each in IDS], "i1,i8")["f1"],
        WithArray(),
        WithDLPack(),
    ],
)
def test_every_form_gives_the_same_ids(ids):
    assert read(ids).tolist() == IDS
    assert read(ids).dtype == np.int64


def test_ranges_broadcasts_and_empty_lists():
    assert read(range(6, 0, -2)).tolist() == [6, 4, 2]
    assert read(np.broadcast_to(4, 3)).tolist() == [4, 4, 4]
    assert read([]).size == read(np.array([])).size == read(range(0)).size == 0


@pytest.mark.parametrize(
    ("ids", "error", "message"),
    [
        ([0, 1.0], TypeError, "found float at position 1"),
        (np.array([1.0]), TypeError, "found float64"),
        ([True, False], TypeError, "flatnonzero"),
        ([np.True_], TypeError, "flatnonzero"),
        (np.array([True]), TypeError, "flatnonzero"),
        ("01", TypeError, "found str"),
        (b"01", TypeError, "found bytes"),
        ({0, 1}, TypeError, "found set"),
        (3, ValueError, "one axis"),
        ([[0, 1]], TypeError, "found list at position 0"),
        (np.zeros((2, 2), int), ValueError, r"shape is \(2, 2\)"),
        ([0, -1], IndexError, "id -1 at position 1"),
        (np.array([0, -5], np.int8), IndexError, "id -5 at position 1"),
        ([2**31 - 1], IndexError, "id 2147483647"),
        (np.array([2**32 + 1]), IndexError, "id 4294967297"),
        (np.array([2**64 - 1], np.uint64), IndexError, "id 18446744073709551615"),
        ([10**30], IndexError, f"id {10**30}"),
        (range(10**12), ValueError, "limit"),
        (range(10**30), ValueError, "limit"),
        (np.broadcast_to(np.int8(0), 10**12), ValueError, "limit"),
    ],
)
def test_bad_ids_are_refused_by_value(ids, error, message):
    with pytest.raises(error, match=message):
        read(ids)


def test_ids_are_copied():
    ids = np.array(IDS)
    topology = Topology(ids, ids)
    ids[0] = 1
    assert topology.sources.tolist() == IDS

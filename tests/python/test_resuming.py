"""What a checkpoint holds beside weights."""

import pickle
from pathlib import Path

import pytest

import dyngrad as dg
from dyngrad import nn


def trainer(**pinned):
    return dg.Trainer(nn.Linear(2, 1), dg.optim.Adam(0.1), pinned=pinned)


def test_notes_come_back_and_changed_pins_are_refused(tmp_path):
    saved = trainer(batch=32, data="a.txt")
    saved.notes.update(epoch=3, losses=[0.1, float("inf")])
    saved.save(path := tmp_path / "checkpoint")
    assert trainer(batch=32).load(path).notes == {"epoch": 3, "losses": [0.1, float("inf")]}

    other = trainer(batch=16)
    other.notes["own"] = 1
    with pytest.raises(ValueError, match="batch has changed: it was 32, and is now 16"):
        other.load(path)
    assert other.notes == {"own": 1}


def test_notes_that_are_not_json_leave_the_last_checkpoint(tmp_path):
    saved = trainer()
    saved.save(path := tmp_path / "checkpoint")
    saved.notes["seen"] = {1, 2}
    with pytest.raises(TypeError, match="not JSON serializable"):
        saved.save(path)
    assert trainer().load(path).notes == {}


def test_a_pickle_keeps_notes_and_pins(tmp_path):
    trainer(batch=16).save(path := tmp_path / "checkpoint")
    new = trainer(batch=32)
    new.notes["epoch"] = 3
    for data in [pickle.dumps(new), (Path(__file__).parent / "files/trainer-v2.pickle").read_bytes()]:
        copy = pickle.loads(data)
        assert copy.notes == {"epoch": 3}
        with pytest.raises(ValueError, match="batch has changed: it was 16, and is now 32"):
            copy.load(path)

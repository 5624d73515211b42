"""What a checkpoint holds beside weights."""

import json
import pickle
import zlib
from pathlib import Path

import pytest

import dyngrad as dg
from dyngrad import nn
from dyngrad.optim import Adam


def trainer(**pinned):
    return dg.Trainer(nn.Linear(2, 1), Adam(0.1), pinned=pinned)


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


def train(model, trainer, steps):
    """The second layer has a loss only at every third step."""
    for _ in range(steps):
        with trainer.graph():
            layers = model if trainer.steps % 3 == 0 else model[:1]
            dg.sum(layer(dg.ones(2)).square().sum() for layer in layers).backward()
        trainer.step()
    return [layer.weight.numpy().tolist() for layer in model]


def layers():
    return [nn.Linear(2, 1), nn.Linear(2, 1)]


@pytest.mark.parametrize(
    ("optimizer", "settings", "name"),
    [
        (Adam(0.1, betas=(0.5, 0.999)), {}, "betas"),
        (Adam(0.1, epsilon=1e-3), {}, "epsilon"),
        (Adam(0.1, l2=0.1), {}, "l2"),
        (dg.optim.AdamW(0.1), {}, "weight decay"),
        (Adam(0.1), {"schedule": dg.optim.Constant(warmup=5)}, "schedule"),
        (Adam(0.1), {"clip": 1}, "clipping"),
        (Adam(0.1), {"weight_decay": 0.1}, "weight decay"),
        (Adam(0.1), {"sparse_updates": False}, "sparse updates"),
    ],
)
def test_other_settings_are_refused_unless_asked_for(optimizer, settings, name, tmp_path):
    saved = dg.Trainer(model := layers(), Adam(0.1))
    trained = train(model, saved, 2)
    saved.save(path := tmp_path / "checkpoint")
    other = dg.Trainer(model := layers(), optimizer, **settings)
    with pytest.raises(ValueError, match=f"{name} has changed: .*new_settings=True"):
        other.load(path)
    assert other.steps == 0 and train(model, other, 0) != trained
    assert other.load(path, new_settings=True).steps == 2 and train(model, other, 0) == trained


def test_the_rate_is_progress_and_no_setting(tmp_path):
    saved = trainer()
    saved.set_rate(0.5)
    saved.save(path := tmp_path / "checkpoint")
    assert (resumed := trainer().load(path)).rate == 0.5
    resumed.set_rate(0.25)
    assert resumed.rate == 0.25


def test_a_copy_goes_on_with_each_parameters_steps_and_gradient():
    original = dg.Trainer(model := layers(), Adam(0.1, l2=0.1), overrides={model[0].bias: dg.optim.Sgd(0.1)})
    train(model, original, 5)
    model[1].weight.grad = [[1], [2]]
    copies = pickle.loads(pickle.dumps((model, original)))
    assert train(*copies, 5) == train(model, original, 5)


def test_an_idle_layer_stays_and_then_takes_adams_first_step():
    busy, idle = model = layers()
    fitter, before = dg.Trainer(model, dg.optim.AdamW(0.125, weight_decay=0.5), weight_decay=0.5), idle.weight.numpy()
    for _ in range(20):
        busy.weight.grad = [[1], [1]]
        fitter.step()
    assert (idle.weight.numpy() == before).all()
    idle.weight.grad = [[3], [3]]
    fitter.step()
    assert idle.weight.numpy() == pytest.approx(0.5 * (before * (1 - 0.125 * 0.5) - 0.125), abs=1e-6)


def test_a_checkpoint_of_version_2_counts_the_trainers_steps_for_every_parameter():
    """It has three steps of Adam from 0, with gradients of 1. So each step after them is the rate."""
    weight = dg.Parameter([9.0])
    resumed = dg.Trainer(weight, Adam(0.1), clip=100).load(Path(__file__).parent / "files/checkpoint-v2.safetensors")
    weight.grad = [1.0]
    resumed.step()
    assert weight.item() == pytest.approx(-0.4, abs=1e-6)


def test_the_checksum_is_the_one_that_the_manual_describes(tmp_path):
    trainer().save(path := tmp_path / "checkpoint")
    content = path.read_bytes()
    size = int.from_bytes(content[:8], "little")
    header, data, checksum = json.loads(content[8 : 8 + size]), content[8 + size :], 0
    metadata = header.pop("__metadata__")
    for name, tensor in sorted(header.items()):
        text = f"{name}\0{tensor['dtype']}\0{','.join(map(str, tensor['shape']))}\0"
        checksum = zlib.crc32(text.encode() + data[slice(*tensor["data_offsets"])], checksum)
    assert metadata == {"dyngrad.format": "4", "dyngrad.checksum": f"{checksum:08x}"}
    path.write_bytes(content[:-1] + b"?")
    with pytest.raises(ValueError, match="damaged or was edited"):
        trainer().load(path)

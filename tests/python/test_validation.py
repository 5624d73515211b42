"""Reports, early stopping and the plateau schedule."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import nn
from dyngrad.optim import Adam, EarlyStopping, Plateau, Report

FILES = Path(__file__).parent / "files"
X = np.arange(8).reshape(4, 2) ** 2 / 10
LOSSES = [5, 4, 4.5, 4.2, 3, 2.95, 3.5, 3.2, 2.95, 3.3, 3.1]
RULES = {"early_stopping": EarlyStopping(6, min_delta=0.1), "plateau": Plateau(1, 0.5, cooldown=1, min_scale=0.2)}


def build(**rules):
    dg.seed(1)
    model = [nn.Linear(2, 3), nn.BatchNorm(3), nn.Embedding(4, 3)]
    return model, dg.Trainer(model, Adam(0.1), weight_decay=0.01, **rules)


def weights(model):
    return [parameter.numpy().tolist() for layer in model for parameter in layer.parameters().values()]


def epoch(model, trainer):
    with trainer.graph():
        (model[1](model[0](X).dropout(0.2)) * model[2]([0, 1, 1, 2])).square().sum().backward()
    trainer.step()
    is_best = trainer.report(loss=LOSSES[trainer.reports])
    return is_best, trainer.should_stop, trainer.rate, trainer.best, weights(model)


def run(model, trainer):
    history = []
    while not trainer.should_stop:
        history.append(epoch(model, trainer))
    trainer.restore_best()
    return history, weights(model)


def test_a_small_gain_is_kept_but_does_not_renew_the_patience():
    model, trainer = build(**RULES)
    history, restored = run(model, trainer)
    assert [index for index, (is_best, *_) in enumerate(history) if is_best] == [0, 1, 4, 5]
    assert len(history) == 11 and trainer.best == Report(2.95, 5, 6)
    assert restored == history[5][-1] != history[-1][-1]
    assert [rate for _, _, rate, *_ in history] == pytest.approx([0.1] * 3 + [0.05] * 4 + [0.025] * 3 + [0.02])


@pytest.mark.parametrize("done", range(len(LOSSES) + 1))
def test_a_run_resumes_exactly(tmp_path, done):
    history, restored = run(*build(**RULES))
    model, trainer = build(**RULES)
    for _ in range(done):
        epoch(model, trainer)
    trainer.save(tmp_path / "checkpoint")
    again, resumed = build(**RULES)
    assert run(again, resumed.load(tmp_path / "checkpoint")) == (history[done:], restored)
    assert run(*pickle.loads(pickle.dumps((model, trainer)))) == (history[done:], restored)


def test_stored_reports_still_open():
    history, _ = run(*build(**RULES))
    model, trainer = build(**RULES)
    stored = pickle.loads((FILES / "trainer-v3.pickle").read_bytes())
    for own in (model, trainer.load(FILES / "reports-checkpoint-v4.safetensors")), stored:
        rest, restored = run(*own)
        assert [each[:-1] for each in rest] == [each[:-1] for each in history[7:]]
        np.testing.assert_allclose(restored[0], history[5][-1][0], atol=1e-4)


def test_other_rules_are_refused_unless_asked_for(tmp_path):
    model, trainer = build(plateau=Plateau(1))
    epoch(model, trainer)
    trainer.save(path := tmp_path / "checkpoint")
    with pytest.raises(ValueError, match=r"plateau has changed: it was patience 1, .* and is now not set"):
        build()[1].load(path)
    _, trainer = build(plateau=Plateau(1), early_stopping=EarlyStopping(2))
    with pytest.raises(ValueError, match="early stopping has changed: it was not set, and is now patience 2"):
        trainer.load(path)
    # The best weights were not kept, so the search for them starts here.
    assert trainer.load(path, new_settings=True).best is None
    assert trainer.report(loss=9) and trainer.best == Report(9, 1, 1)


def test_scores_rise_and_bad_reports_change_nothing(graph):
    _, trainer = build(early_stopping=EarlyStopping(2))
    assert [trainer.report(score=value) for value in (-1, np.float32(0.5), dg.array(0.5))] == [True, True, False]
    with pytest.raises(FloatingPointError, match="the score is NaN"):
        trainer.report(score=np.nan)
    with pytest.raises(ValueError, match="this is a loss, but each report so far was a score"):
        trainer.report(loss=0.1)
    assert (trainer.reports, trainer.should_stop, trainer.best) == (3, False, Report(0.5, 1, 0))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: EarlyStopping(0), ValueError, "a patience of 0"),
        (lambda: EarlyStopping(1, min_delta=-1), ValueError, "min_delta is -1"),
        (lambda: Plateau(1, 1), ValueError, "factor is 1"),
        (lambda: Plateau(threshold=np.nan), ValueError, "threshold is NaN"),
        (lambda: Plateau(min_scale=2), ValueError, "min_scale is 2"),
        (lambda: build(schedule=Plateau()), TypeError, "pass it as plateau="),
        (lambda: build(early_stopping=5), TypeError, "expected a dyngrad.optim.EarlyStopping, but found 5"),
        (lambda: build()[1].report(), TypeError, "either loss="),
        (lambda: build()[1].report(loss=1, score=1), TypeError, "either loss="),
        (lambda: build()[1].restore_best(), ValueError, "only with early stopping"),
        (lambda: build(**RULES)[1].restore_best(), ValueError, "no loss or score has been reported"),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()

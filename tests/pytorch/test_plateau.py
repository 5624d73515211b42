"""The plateau schedule against PyTorch's."""

import numpy as np
import pytest

import dyngrad as dg

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(("kind", "mode", "trend"), [("loss", "min", -0.01), ("score", "max", 0.01)])
@pytest.mark.parametrize("settings", [{"patience": 0}, {"patience": 2, "cooldown": 3}, {"threshold": 0.05}])
def test_the_rates_are_those_of_pytorch(kind, mode, trend, settings):
    plateau = dg.optim.Plateau(factor=0.7, min_scale=0.01, **settings)
    trainer = dg.Trainer(dg.Parameter([1.0]), dg.optim.Sgd(2), plateau=plateau)
    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(1))], 2)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, mode, 0.7, min_lr=0.02, **settings)
    for value in 5 + np.random.default_rng(1).normal(trend, 0.05, 100).cumsum():
        trainer.report(**{kind: value})
        schedule.step(value)
        assert trainer.rate == pytest.approx(optimizer.param_groups[0]["lr"], rel=1e-5)
    assert trainer.rate < 1

"""Each trainer over several steps."""

from functools import partial

from .registry import add, refill

SETTINGS = {
    "SimpleSGDTrainer": {"learning_rate": 0.05},
    "CyclicalSGDTrainer": {"learning_rate_min": 0.02, "learning_rate_max": 0.2, "step_size": 2, "gamma": 0.9},
    "MomentumSGDTrainer": {"learning_rate": 0.05, "mom": 0.5},
    "AdagradTrainer": {"learning_rate": 0.05, "eps": 1e-3},
    "AdadeltaTrainer": {"eps": 1e-3, "rho": 0.5},
    "RMSPropTrainer": {"learning_rate": 0.05, "eps": 1e-3, "rho": 0.5},
    "AdamTrainer": {"alpha": 0.05, "beta_1": 0.5, "beta_2": 0.6, "eps": 1e-3},
    "AmsgradTrainer": {"alpha": 0.05, "beta_1": 0.5, "beta_2": 0.6, "eps": 1e-3},
}

CHANGES = {
    "nothing": lambda trainer: None,
    "a low threshold": lambda trainer: trainer.set_clip_threshold(0.1),
    "no clipping": lambda trainer: trainer.set_clip_threshold(-1),
    "dense updates": lambda trainer: trainer.set_sparse_updates(False),
    "a restart": lambda trainer: trainer.restart(),
    "a restart at a rate": lambda trainer: trainer.restart(learning_rate=0.02),
    "set_learning_rate": lambda trainer: trainer.set_learning_rate(0.02),
    "learning_rate": lambda trainer: setattr(trainer, "learning_rate", 0.02),
    "reports": lambda trainer: (trainer.status(), trainer.update_epoch(1.0)),
}


def train(name, settings, change, dy):
    model = dy.ParameterCollection()
    weight, table = model.add_parameters((2, 3)), model.add_lookup_parameters((4, 3))
    refill(model)
    trainer, results = getattr(dy, name)(model, **settings), []
    for step in range(6):
        if step == 3:
            change(trainer)
        dy.renew_cg()
        loss = dy.sum_batches(dy.squared_norm(weight * table.batch([step % 3, 0]) + 1))
        results.append(loss.value())
        loss.backward()
        trainer.update()
        results += [weight.as_array(), table.as_array(), trainer.learning_rate]
    return results, trainer.get_clip_threshold(), trainer.whoami(), isinstance(trainer, dy.Trainer)


for name, settings in SETTINGS.items():
    add(f"{name} with its defaults", partial(train, name, {}, CHANGES["nothing"]))
    for label, change in CHANGES.items():
        add(f"{name} with {label}", partial(train, name, settings, change))

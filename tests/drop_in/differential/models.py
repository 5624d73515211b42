"""Collections, parameters, initial values and the text of model files."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from .registry import add, case, draw


def contents(model):
    members = model.parameters_list() + model.lookup_parameters_list()
    return [(member.name(), member.shape(), member.as_array()) for member in members]


def initialized(make_init, dy):
    """A seed gives the same uniform draws in both."""
    dy.reset_random_seed(7)
    model = dy.Model()
    for shape in [4, (3, 4), (2, 3, 4), (2, 3, 4, 5)]:
        model.add_parameters(shape, make_init(dy), scale=0.3)
        model.add_lookup_parameters(shape, make_init(dy), scale=0.3)
    return contents(model), model.parameter_count()


for label, make_init in {
    "the default": lambda dy: None,
    "a number": lambda dy: 0.5,
    "glorot": lambda dy: "glorot",
    "uniform": lambda dy: "uniform",
    "ConstInitializer": lambda dy: dy.ConstInitializer(c=2),
    "UniformInitializer": lambda dy: dy.UniformInitializer(scale=2),
    "GlorotInitializer": lambda dy: dy.GlorotInitializer(gain=3),
}.items():
    add(f"initial values from {label}", partial(initialized, make_init))


@case
def given_initial_values(dy):
    model, values = dy.ParameterCollection(), draw(0, 2, 3)
    model.add_lookup_parameters((5, 3), dy.GlorotInitializer(is_lookup=True))
    model.add_parameters((3, 3), "identity")
    model.add_parameters((3, 3), dy.IdentityInitializer())
    model.add_parameters((2, 3), dy.NumpyInitializer(array=values))
    model.add_parameters((9, 9), values)
    model.add_lookup_parameters((2, 3), values)
    model.parameters_from_numpy(draw(0, 2, 3, 4), name="cube")
    model.lookup_parameters_from_numpy(values, name="table")
    with tempfile.NamedTemporaryFile("w") as file:
        print(*range(6), file=file, flush=True)
        model.add_parameters((2, 3), dy.FromFileInitializer(fname=file.name.encode()))
    return contents(model), isinstance(dy.IdentityInitializer(), dy.PyInitializer)


@case
def names(dy):
    model = dy.ParameterCollection()
    parts = [model, model.add_subcollection(), model.add_subcollection("enc"), model.add_subcollection(name="enc")]
    parts.append(parts[-1].add_subcollection("inner"))
    for part in parts:
        for name in ["", "w", "w"]:
            part.add_parameters(2, name=name)
            part.add_lookup_parameters((3, 2), name=name)
    return [(part.name(), part.parameter_count(), contents(part)) for part in parts]


@case
def changing_parameters(dy):
    model, results = dy.ParameterCollection(), []
    weight, table = model.add_parameters((2, 3)), model.add_lookup_parameters((4, 3))
    weight.set_value(draw(0, 2, 3))
    weight.clip_inplace(-0.5, 0.25)
    table.init_from_array(draw(1, 3, 3))
    table.init_row(1, [1, 2, 3])
    dy.squared_norm(weight * (table[1] + table[3])).backward()
    results += [table.row_as_array(1), table.rows_as_array([3, 1]), table.row_grad_as_array(1)]
    results.append(table.rows_grad_as_array([3, 0]))
    for member in [weight, table]:
        member.scale(3)
        member.scale_gradient(0.5)
        results += [member.as_array(), member.grad_as_array(), member.is_updated()]
        member.zero()
        member.set_updated(False)
        results += [member.as_array(), member.grad_as_array(), member.is_updated()]
    return results, isinstance(weight, dy.Parameters), isinstance(table, dy.LookupParameters | dy.Expression)


def small_model(dy, offset):
    model = dy.ParameterCollection()
    table = model.lookup_parameters_from_numpy(draw(offset, 3, 2))
    part = model.add_subcollection("part")
    return model, part, part.parameters_from_numpy(draw(offset + 1, 2, 3), name="w"), table


@case
def text_of_files(dy):
    model, part, weight, table = small_model(dy, 0)
    with tempfile.TemporaryDirectory() as folder:
        name = f"{folder}/model"
        model.save(name)
        part.save(name, "/renamed", append=True)
        model.write_to_textfile(name, key="/again", append=True)
        dy.sum_elems(table * dy.transpose(weight)).backward()
        for member in [weight, table]:
            member.save(name, append=True)
            member.write_to_textfile(name, key="/own", append=True)
        return Path(name).read_text()


@case
def loading_by_key(dy):
    results = []
    with tempfile.TemporaryDirectory() as folder:
        name = f"{folder}/model"
        small_model(dy, 0)[0].save(name)
        for method in ["populate", "populate_from_textfile"]:
            for position, key in enumerate(["", "/part", "/part/w", "/_0"]):
                other = small_model(dy, 10)
                getattr(other[position], method)(name, key)
                results.append(contents(other[0]))
        model = dy.ParameterCollection()
        model.load_param(name, "/part/w")
        model.load_lookup_param(name, "/_0")
        model.add_parameters(1, init=0)
    return results, contents(model)


@case
def weight_decay(dy):
    model = dy.ParameterCollection()
    rates = [model.get_weight_decay(), model.set_weight_decay_lambda(0.1), model.get_weight_decay()]
    model = dy.ParameterCollection()
    model.set_weight_decay(0.2)
    weight, table = model.add_parameters((2, 2)), model.add_lookup_parameters((3, 2))
    trainer, results = dy.SimpleSGDTrainer(model), []
    for step in range(9):
        dy.renew_cg()
        dy.squared_norm(weight * table[step % 2]).backward()
        trainer.update()
        dy.renew_cg()
        results.append(np.concatenate([weight.npvalue(), table.npvalue()], axis=1))
    return rates, results

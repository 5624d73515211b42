"""Saving and loading text model files."""

import math
import os

import numpy as np
import pytest
from binding import api, parameter
from support import (
    add_entry_gradient,
    add_gradient,
    count_of,
    entries_of,
    fails,
    gradients_of,
    names_of,
    populate,
    read_records,
    records_of,
    save,
    subcollection,
    table,
    values_of,
)


def record(name, shape, *lines, kind="Parameter", flag=None):
    body = "".join("".join(f"{number:+.8e} " for number in line) + "\n" for line in lines)
    return f"#{kind}# {name} {shape} {len(body)} {flag or ('ZERO_GRAD', 'FULL_GRAD')[len(lines) - 1]}\n{body}"


def table_record(*arguments):
    return record(*arguments, kind="LookupParameter")


def assert_refused(model, path, content, key=None):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    before = records_of(model)
    with fails():
        populate(model, path, key)
    assert records_of(model) == before


def test_numbers_are_written_as_printf_does_and_read_back_exactly(model, path):
    extremes = np.float32([0, -0.0, 1e-45, 1.17549435e-38, 3.4028235e38, 0.1, 1e10])
    numbers = [*extremes.tolist(), *np.float32(np.random.RandomState(0).lognormal(0, 15, 200)).tolist()]
    weights = parameter(model, numbers)
    save(model, path)
    assert path.read_text() == record("/_0", f"{{{len(numbers)}}}", numbers)
    api.FillParameterWithZeros(weights)
    populate(model, path)
    assert np.float32(values_of(weights)).tobytes() == np.float32(numbers).tobytes()


def test_nan_and_infinities_round_trip_with_an_exact_byte_count(model, path):
    numbers = [1, math.nan, 3, math.inf, -math.inf]
    weights, later = parameter(model, numbers), parameter(model, [7])
    save(model, path)
    header, line = path.read_text().splitlines()[:2]
    assert [line.split()[at] for at in (1, 3, 4)] == ["+nan", "+inf", "-inf"]
    assert int(header.split()[3]) == len(line) + 1
    api.FillParameterWithZeros(weights)
    api.FillParameterWithZeros(later)
    api.PopulateParameter(api.CreateTextFileLoader(path), later, "/_1")
    assert values_of(later) == [7]
    populate(model, path)
    np.testing.assert_array_equal(values_of(weights), numbers)


def test_gradient_is_saved_once_backward_reaches_a_parameter_and_until_an_update(model):
    weights, lookup = parameter(model, [1]), table(model, [[1], [2]])
    parameter(model, [1])
    add_gradient(weights, [0])
    add_entry_gradient(lookup, 1, 3)
    assert [each.gradients for each in records_of(model)] == [[0], None, [0, 3]]
    api.UpdateTrainer(api.CreateSimpleSGDTrainer(model, 0.1))
    assert [each.gradients for each in records_of(model)] == [None] * 3


def test_loading_restores_or_zeroes_gradients(model, path):
    weights, lookup = parameter(model, [9]), table(model, [[9], [9]])
    add_gradient(weights, [5])
    add_entry_gradient(lookup, 0, 5)
    path.write_text(record("/a", "{1}", [1], [2]) + table_record("/b", "{1,2}", [3, 4], [0, 1]))
    populate(model, path)
    assert (gradients_of(weights), records_of(model)[1].gradients) == ([2], [0, 1])
    api.UpdateTrainer(api.CreateSimpleSGDTrainer(model, 1))
    assert (values_of(weights), entries_of(lookup)) == ([-1], [[3], [3]])
    add_gradient(weights, [5])
    add_entry_gradient(lookup, 0, 5)
    path.write_text(record("/a", "{1}", [1]) + table_record("/b", "{1,2}", [3, 4]))
    populate(model, path)
    assert api.GetParameterCollectionGradientL2Norm(model) == 0


def test_old_header_without_a_flag_and_any_decimal_form_are_read(model, path):
    weights, body = parameter(model, [0, 0, 0]), "1 -.5 2.5E1\n0.25 +3 4.\n"
    path.write_text(f"#Parameter# /w {{3}} {len(body)}\n{body}")
    populate(model, path)
    assert (values_of(weights), gradients_of(weights)) == ([1, -0.5, 25], [0.25, 3, 4])


@pytest.mark.parametrize(
    ("key", "prefix"), [(None, "/enc/"), ("", "/enc/"), ("/k", "/k/"), ("/k/", "/k/"), ("/a/b_c", "/a/b_c/")]
)
def test_key_replaces_the_collections_name(key, prefix, model):
    part = subcollection(model, "enc")
    table(part, [[1]], "t")
    parameter(subcollection(part, "in"), [1], name="w")
    parameter(model, [1])
    assert names_of(part, key) == [f"{prefix}in/w", f"{prefix}t"]


@pytest.mark.parametrize("key", ["/", "/a b", "/a#b", "/a\nb"])
def test_invalid_keys_are_errors_and_write_nothing(key, model, path):
    saver, weights, lookup = api.CreateTextFileSaver(path, False), parameter(model, [1]), table(model, [[1]])
    for function, held in [
        (api.SaveParameterCollection, model),
        (api.SaveParameter, weights),
        (api.SaveLookupParameter, lookup),
    ]:
        with fails():
            function(saver, held, key)
    with fails():
        api.SaveParameterCollection(saver, model, "no-slash")
    assert path.read_text() == ""


def test_name_with_a_space_is_an_error_at_saving(model, path):
    parameter(model, [1])
    weights, saver = parameter(model, [1], name="my w"), api.CreateTextFileSaver(path, False)
    with fails():
        api.SaveParameterCollection(saver, model, None)
    with fails():
        api.SaveParameter(saver, weights, None)
    api.SaveParameter(saver, weights, "/w")
    assert path.read_text() == record("/w", "{1}", [1])


def test_savers_first_save_replaces_the_file_unless_it_appends_and_each_is_flushed(model, path):
    weights, lookup = parameter(model, [1], name="w"), table(model, [[2]], "t")
    path.write_text("old")
    saver = api.CreateTextFileSaver(path, False)
    assert path.read_text() == "old"
    api.SaveLookupParameter(saver, lookup, "")
    assert path.read_text() == table_record("/t", "{1,1}", [2])
    api.SaveParameter(saver, weights, None)
    api.SaveParameter(saver, weights, "own")
    api.DeleteTextFileSaver(saver)
    save(model, path, append=True)
    assert [each.name for each in read_records(path)] == ["/t", "/w", "own", "/w", "/t"]


@pytest.mark.parametrize("append", [False, True])
def test_a_saver_that_saves_nothing_whole_leaves_the_old_file(append, model, path):
    parameter(model, [1])
    parameter(model, [1], name="my w")
    path.write_text("old")
    saver = api.CreateTextFileSaver(path, append)
    with fails():
        api.SaveParameterCollection(saver, model, None)
    api.DeleteTextFileSaver(saver)
    assert (path.read_text(), list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.parametrize("append", [False, True])
def test_a_saver_never_writes_into_the_old_file_and_follows_a_link(append, model, path):
    parameter(model, [1], name="w")
    path.write_text(old := record("/old", "{1}", [2]))
    (link := path.with_name("link")).symlink_to(path.name)
    with path.open() as opened_before:
        save(model, link, append=append)
        assert opened_before.read() == old
    assert link.is_symlink() and path.read_text() == old * append + record("/w", "{1}", [1])


def test_a_saver_writes_to_a_pipe(model):
    parameter(model, [1], name="w")
    reading, writing = os.pipe()
    save(model, f"/dev/fd/{writing}")
    os.close(writing)
    with open(reading) as pipe:
        assert pipe.read() == record("/w", "{1}", [1])


def test_saver_fails_at_creation_if_the_file_cannot_be_opened(path):
    with fails():
        api.CreateTextFileSaver(path / "below", False)


def test_missing_file_is_an_error_on_use_and_each_call_reopens_it(model, path):
    weights, loader = parameter(model, [0]), api.CreateTextFileLoader(path)
    with fails():
        api.PopulateParameterCollection(loader, model, None)
    with fails():
        api.LoadParameterFromParameterCollection(loader, model, "/w")
    assert not path.exists()
    for number in (1, 2):
        path.write_text(record("/w", "{1}", [number]))
        api.PopulateParameterCollection(loader, model, "")
        assert values_of(weights) == [number]


@pytest.mark.parametrize("key", ["/a", "/a/"])
def test_populate_takes_the_records_under_the_key_by_kind_and_position(key, model, path):
    first, lookup, second = parameter(model, [0], name="x"), table(model, [[0]]), parameter(model, [0], name="y")
    others = record("/ab/x", "{2}", [8, 8], [8, 8]) + record("/a", "{1}", [9])
    path.write_text(
        table_record("/a/t", "{1,1}", [1]) + record("/a/y", "{1}", [2]) + others + record("/a/x", "{1}", [3])
    )
    populate(model, path, key)
    assert (entries_of(lookup), values_of(first), values_of(second)) == ([[1]], [2], [3])
    assert names_of(model) == ["/x", "/y", "/_0"]


GOOD = record("/a", "{2}", [5, 6])


@pytest.fixture
def pair(model):
    parameter(model, [1, 2])
    add_gradient(parameter(model, [3, 4]), [1, 1])
    return model


@pytest.mark.parametrize(
    "content", ["", "hello world\n", b"\xff\x00\xfe" * 9, "#Parameter# /a\n", "#Other# /a {2} 0\n"]
)
def test_file_that_is_no_model_is_an_error(content, pair, path):
    assert_refused(pair, path, content)


def test_file_cut_inside_the_last_record_is_an_error(pair, path):
    for kept in range(len(GOOD), 2 * len(GOOD) - 2):
        assert_refused(pair, path, (GOOD * 2)[:kept])


@pytest.mark.parametrize("lines", [[range(40)], [[1, 2, 3]], [[1]], [[1, 2], [1, 2, 3]]])
def test_record_whose_numbers_do_not_fit_its_dim_is_an_error(lines, pair, path):
    assert_refused(pair, path, GOOD + record("/b", "{2}", *lines))


@pytest.mark.parametrize(("shape", "numbers"), [("{3}", [1, 2, 3]), ("{2,1}", [1, 2]), ("{2X2}", [1, 2, 3, 4])])
def test_wrong_dim_in_a_later_record_changes_nothing(shape, numbers, pair, path):
    assert_refused(pair, path, GOOD + record("/b", shape, numbers))


@pytest.mark.parametrize(
    "content",
    [
        GOOD * 3,
        GOOD + table_record("/t", "{2}", [1, 2]),
        GOOD * 2 + table_record("/t", "{1,2}", [1, 2]),
        GOOD + GOOD.replace("+6.0", "six0"),
        GOOD + record("/b", "{2}", [1, 2], flag="FULL_GRAD"),
    ],
    ids=["extra", "other-kind", "extra-table", "word", "no-gradient"],
)
def test_other_mismatches_change_nothing(content, pair, path):
    assert_refused(pair, path, content)


def test_key_that_selects_nothing_is_an_error(pair, path):
    assert_refused(pair, path, GOOD * 2, "/other")


@pytest.fixture
def loader(path):
    dense = record("/k2", "{2}", [0, 0]) + record("/k", "{2}", [1, 2], [3, 4]) + record("/k", "{2}", [9, 9])
    path.write_text(table_record("/k", "{1,2}", [5, 6]) + dense + table_record("/k", "{1,2}", [9, 9]))
    return api.CreateTextFileLoader(path)


def test_populate_one_takes_the_first_record_of_its_kind_and_name(loader, model):
    weights, lookup = parameter(model, [0, 0]), table(model, [[0], [0]])
    api.PopulateParameter(loader, weights, "/k")
    api.PopulateLookupParameter(loader, lookup, "/k")
    for key in (None, "", "k", "/missing"):
        with fails():
            api.PopulateParameter(loader, weights, key)
        with fails():
            api.PopulateLookupParameter(loader, lookup, key)
    assert (values_of(weights), gradients_of(weights), entries_of(lookup)) == ([1, 2], [3, 4], [[5], [6]])


def test_populate_one_needs_an_equal_dim(loader, model):
    with fails():
        api.PopulateParameter(loader, parameter(model, [0, 0], 2, 1), "/k")
    with fails():
        api.PopulateLookupParameter(loader, table(model, [[0, 0]]), "/k")


def test_load_adds_a_parameter_named_by_the_key_and_uses_up_a_number(loader, model):
    weights = api.LoadParameterFromParameterCollection(loader, model, "/k")
    lookup = api.LoadLookupParameterFromParameterCollection(loader, model, "/k")
    for key in (None, "", "/missing"):
        with fails():
            api.LoadParameterFromParameterCollection(loader, model, key)
    with fails():
        api.LoadLookupParameterFromParameterCollection(loader, model, "/k2")
    assert (values_of(weights), gradients_of(weights), entries_of(lookup)) == ([1, 2], [3, 4], [[5], [6]])
    parameter(model, [1])
    assert (names_of(model), count_of(model)) == (["/k", "/_2", "/k"], 5)


def test_files_hold_effective_values_under_weight_decay(model, path):
    weights, lookup = parameter(model, [1]), table(model, [[1]])
    api.SetParameterCollectionWeightDecayLambda(model, 0.5)
    api.UpdateTrainer(api.CreateSimpleSGDTrainer(model, 0.1))
    save(model, path)
    assert [each.values for each in read_records(path)] == [[0.5], [0.5]]
    populate(model, path)
    loaded = api.LoadParameterFromParameterCollection(api.CreateTextFileLoader(path), model, "/_0")
    assert values_of(weights) == values_of(loaded) == entries_of(lookup)[0] == [0.5]

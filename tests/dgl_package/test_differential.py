"""Each case gives what DGL 2.1 gave: values, gradients and the order of ids. `record.py` renews those results."""

import functools

import harness
import pytest

recorded = functools.cache(harness.recorded)
CASES = [(family, name) for family in harness.FAMILIES for name in harness.cases_of(family)]


@pytest.mark.parametrize(("family", "name"), CASES)
def test_case(each_path, family, name):
    harness.assert_agrees(harness.run(*harness.cases_of(family)[name]), recorded(family)[name])


@pytest.mark.parametrize("family", harness.FAMILIES)
def test_just_the_cases_are_recorded(family):
    assert list(recorded(family)) == list(harness.cases_of(family))

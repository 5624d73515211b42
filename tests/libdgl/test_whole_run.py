"""Nothing goes untested. `conftest.py` puts this last, and skips it when only some tests are selected."""

from .binding import SYMBOLS, USED
from .signatures import SIGNATURES


def test_the_other_tests_used_every_symbol_and_registered_function():
    assert {*SYMBOLS, *SIGNATURES} - USED == set()

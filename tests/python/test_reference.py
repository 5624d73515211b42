import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_reference_is_up_to_date():
    made = subprocess.check_output([sys.executable, "-X", "utf8", ROOT / "python/tools/reference.py"], encoding="utf-8")
    assert made == (ROOT / "docs/python-reference.md").read_text(encoding="utf-8")

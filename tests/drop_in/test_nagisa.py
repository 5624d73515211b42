"""nagisa, as it comes from PyPI, with our packages in the same folder as dynet38's modules."""

import json
from pathlib import Path

import pytest

from .support import HERE, our_packages, run


@pytest.fixture(scope="module")
def ours(dynet38_python, tmp_path_factory):
    installed = Path(run(dynet38_python, "-c", "import site; print(site.getsitepackages()[0])").stdout.strip())
    folder, packages = tmp_path_factory.mktemp("site"), ["dynet", "_dynet", "dynet_config", "dyngrad"]
    for entry in [*installed.iterdir(), *(our_packages() / name for name in packages)]:
        (folder / entry.name).symlink_to(entry)
    assert (folder / "dynet.py").exists() and any(folder.glob("_dynet.*.so"))
    done = run(dynet38_python, "-S", HERE / "nagisa_run.py", 4, path=[folder], cwd=tmp_path_factory.mktemp("work"))
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def theirs(dynet38_python):
    return json.loads(run(dynet38_python, HERE / "nagisa_run.py", 1).stdout)


def test_our_packages_win_over_the_modules_of_dynet38(ours, theirs):
    assert [Path(file).name for file in ours["files"]] == ["__init__.py"] * 3
    assert Path(theirs["files"][0]).name == "dynet.py"


def test_the_same_words_and_tags(ours, theirs):
    assert ours["alone"] == theirs["alone"]


def test_the_same_from_four_threads(ours, theirs):
    assert ours["in threads"] == theirs["alone"] * 4


def test_fit_trains(ours):
    assert ours["losses"][-1] < ours["losses"][0] / 5
    assert ours["scores"][-1] > 90
    assert ours["trained"] == ["唯一", "の", "趣味", "は", "料理"]

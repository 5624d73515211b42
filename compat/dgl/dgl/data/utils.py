"""Helpers for data sets: downloads, archives, caches and splits."""

import gzip
import hashlib
import os
import pickle
import shutil
import ssl
import tarfile
import urllib.request
import zipfile
from collections.abc import Iterable, Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..base import DGLError
from ._files import FileName, replacing
from .graph_serialize import load_graphs, load_labels, save_graphs
from .tensor_serialize import load_tensors, save_tensors

__all__ = [
    "Subset", "check_sha1", "download", "extract_archive", "generate_mask_tensor", "get_download_dir", "idx2mask",
    "load_graphs", "load_info", "load_labels", "load_tensors", "loadtxt", "makedirs", "save_graphs", "save_info",
    "save_tensors", "split_dataset",
]  # fmt: skip

_SILENT_SECONDS = 60


def _get_dgl_url(file_url: str) -> str:
    """A file's address on DGL's own server, or on the one in `DGL_REPO`."""
    return f"{os.environ.get('DGL_REPO', 'https://data.dgl.ai').removesuffix('/')}/{file_url}"


def get_download_dir() -> str:
    """`DGL_DOWNLOAD_DIR`, or else `~/.dgl`. It is made if need be."""
    makedirs(folder := os.environ.get("DGL_DOWNLOAD_DIR", os.path.expanduser("~/.dgl")))
    return folder


def makedirs(path: FileName) -> None:
    os.makedirs(os.path.expanduser(path), exist_ok=True)


def check_sha1(filename: FileName, sha1_hash: str) -> bool:
    with open(filename, "rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest() == sha1_hash


def download(
    url: str,
    path: FileName | None = None,
    overwrite: bool = True,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
    log: bool = True,
) -> str:
    """Fetches a file into `path`, which may be a folder, and gives its name. A failure leaves any old one as it was."""
    name = url.rpartition("/")[2]
    target = name if path is None else os.path.expanduser(path)
    target = os.path.join(target, name) if os.path.isdir(target) else target
    if not overwrite and os.path.exists(target) and (not sha1_hash or check_sha1(target, sha1_hash)):
        return target
    if not url.startswith(("http://", "https://")):
        raise DGLError(f"download: the address is {url!r}; expected one of HTTP or HTTPS")
    if log:
        print(f"Downloading {target} from {url}")
    for left in reversed(range(max(retries, 0) + 1)):
        try:
            _fetch(url, target, sha1_hash, None if verify_ssl else ssl._create_unverified_context())
            break
        except (OSError, HTTPException) as error:
            if not left:
                raise RuntimeError(f"download: {url}: {error}") from error
    return target


def _fetch(url: str, target: str, sha1_hash: str | None, context: ssl.SSLContext | None) -> None:
    with urllib.request.urlopen(url, timeout=_SILENT_SECONDS, context=context) as response, replacing(target) as file:
        shutil.copyfileobj(response, file)
        file.flush()
        if response.length:
            raise OSError(f"it ended {response.length} bytes early")
        if sha1_hash and not check_sha1(file.name, sha1_hash):
            raise OSError("its SHA-1 is not the one that was given")


def extract_archive(file: FileName, target_dir: FileName, overwrite: bool = True) -> None:
    """Unpacks a tar, zip or gzip file. Nothing is written outside `target_dir`."""
    if os.path.exists(target_dir) and not overwrite:
        return
    if (name := Path(file).name).endswith((".tar", ".tar.gz", ".tgz")):
        with tarfile.open(file) as archive:
            archive.extractall(target_dir, filter="data")
    elif name.endswith(".zip"):
        with zipfile.ZipFile(file) as zipped:
            zipped.extractall(target_dir)
    elif name.endswith(".gz"):
        with gzip.open(file) as packed, replacing(Path(target_dir, name.removesuffix(".gz"))) as plain:
            shutil.copyfileobj(packed, plain)
    else:
        raise DGLError(f"extract_archive: {file} should end in .tar, .tar.gz, .tgz, .zip or .gz")


def save_info(path: FileName, info: object) -> None:
    with replacing(path) as file:
        pickle.dump(info, file)


def load_info(path: FileName) -> Any:
    """It unpickles the file, which can run code."""
    return pickle.loads(Path(path).read_bytes())


def loadtxt(path: FileName, delimiter: str, dtype: Any = None) -> NDArray[Any]:
    """A table of numbers, which are integers if they all are whole."""
    table = np.loadtxt(path, dtype or float, delimiter=delimiter, ndmin=2, encoding="utf-8-sig")
    return table.astype(np.int64) if dtype is None and np.array_equal(table, table.round()) else table


def idx2mask(idx: Any, len: int) -> NDArray[Any]:
    mask = np.zeros(len)
    mask[idx] = 1
    return mask


def generate_mask_tensor(mask: NDArray[Any]) -> Tensor:
    return torch.tensor(mask, dtype=torch.bool)


class Subset:
    """The items of a data set at some `indices`."""

    def __init__(self, dataset: Any, indices: Any) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, item: Any) -> Any:
        return self.dataset[self.indices[item]]

    def __len__(self) -> int:
        return len(self.indices)


def split_dataset(
    dataset: Sequence[Any], frac_list: Iterable[float] | None = None, shuffle: bool = False, random_state: Any = None
) -> list[Subset]:
    """Parts with these shares, by default 0.8, 0.1 and 0.1. The last gets what rounding leaves."""
    shares = np.array([0.8, 0.1, 0.1] if frac_list is None else list(frac_list))
    if not np.isclose(shares.sum(), 1) or (shares < 0).any():
        raise DGLError(f"split_dataset: the shares are {shares.tolist()}; expected some that add up to 1")
    order = np.random.RandomState(random_state).permutation(len(dataset)) if shuffle else np.arange(len(dataset))
    return [Subset(dataset, part) for part in np.split(order, np.cumsum((len(dataset) * shares[:-1]).astype(int)))]

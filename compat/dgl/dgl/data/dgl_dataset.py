"""The bases of data sets."""

import abc
import hashlib
import os
import traceback
from collections.abc import Callable
from typing import Any

from .utils import download, extract_archive, get_download_dir, makedirs


def _short_hash(text: str) -> str:
    return hashlib.sha1(text.encode()).hexdigest()[:8]


class DGLDataset:
    """Subclasses give `process`, `__getitem__` and `__len__`, and perhaps `download`, `save`, `load` and `has_cache`.

    Making one loads its cache if it has one. Otherwise it downloads, unless `raw_path` exists, processes and saves.
    """

    def __init__(
        self,
        name: str,
        url: str | None = None,
        raw_dir: str | None = None,
        save_dir: str | None = None,
        hash_key: Any = (),
        force_reload: bool = False,
        verbose: bool = False,
        transform: Callable[..., Any] | None = None,
    ) -> None:
        # Subclasses read these under DGL's names.
        self._name, self._url, self._hash_key, self._transform = name, url, hash_key, transform
        self._force_reload, self._verbose, self._hash = force_reload, verbose, _short_hash(str(hash_key))
        self._raw_dir = get_download_dir() if raw_dir is None else raw_dir
        self._save_dir = self._raw_dir if save_dir is None else save_dir
        self._load()

    def download(self) -> None:
        """Fetches the raw files into `raw_dir`."""

    def save(self) -> None:
        """Writes a cache of what `process` has made."""

    def load(self) -> None:
        """Reads that cache."""

    def has_cache(self) -> bool:
        return False

    @abc.abstractmethod
    def process(self) -> None:
        """Makes the items from the raw files."""

    @abc.abstractmethod
    def __getitem__(self, idx: Any) -> Any: ...

    @abc.abstractmethod
    def __len__(self) -> int: ...

    def _download(self) -> None:
        if not os.path.exists(self.raw_path):
            makedirs(self.raw_dir)
            self.download()

    def _load(self) -> None:
        if not self._force_reload and self.has_cache():
            try:
                return self.load()
            except Exception:  # The cache is made again.
                if self.verbose:
                    traceback.print_exc()
        self._download()
        self.process()
        self.save()

    def _folder_name(self) -> str:
        return self.name if self._url is None else f"{self.name}_{_short_hash(self._url)}"

    @property
    def name(self) -> str:
        return self._name

    @property
    def url(self) -> str | None:
        return self._url

    @property
    def raw_dir(self) -> str:
        return self._raw_dir

    @property
    def raw_path(self) -> str:
        return os.path.join(self.raw_dir, self._folder_name())

    @property
    def save_dir(self) -> str:
        return self._save_dir

    @property
    def save_path(self) -> str:
        return os.path.join(self.save_dir, self._folder_name())

    @property
    def verbose(self) -> bool:
        return self._verbose

    @property
    def hash(self) -> str:
        return self._hash

    def __repr__(self) -> str:
        return f'Dataset("{self.name}", num_graphs={len(self)}, save_path={self.save_path})'


class DGLBuiltinDataset(DGLDataset):
    """A data set whose `url` is that of a zip file."""

    def __init__(
        self,
        name: str,
        url: str | None,
        raw_dir: str | None = None,
        hash_key: Any = (),
        force_reload: bool = False,
        verbose: bool = False,
        transform: Callable[..., Any] | None = None,
    ) -> None:
        super().__init__(name, url, raw_dir, None, hash_key, force_reload, verbose, transform)

    def download(self) -> None:
        if self.url is not None:
            extract_archive(download(self.url, os.path.join(self.raw_dir, f"{self.name}.zip")), self.raw_path)

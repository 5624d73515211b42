"""PyTorch's loader, for samples of one graph and for batches of many."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils import data
from torch.utils.data._utils.collate import collate, default_collate_fn_map

from .._ids import Ids, as_count
from ..base import DGLError
from ..batch import batch
from ..heterograph import DGLGraph
from ..random import next_seed, seeded
from ..sampling.blocks import typed_topology
from ._transfer import restored, stripped, without_gradients


class _Batches:
    """Each batch's places among the indices, and its seed, which makes it the same with any number of workers."""

    def __init__(self, count: int, size: int, shuffle: bool, drop_last: bool, ddp_seed: int | None) -> None:
        self.count, self.size, self.shuffle, self.drop_last, self.ddp_seed = count, size, shuffle, drop_last, ddp_seed
        self.rank, self.ranks, self.epoch = 0, 1, 0
        if ddp_seed is not None:
            self.rank, self.ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()

    def _share(self) -> int:
        return self.count // self.ranks if self.drop_last else -(-self.count // self.ranks)

    def __len__(self) -> int:
        return self._share() // self.size if self.drop_last else -(-self._share() // self.size)

    def __iter__(self) -> Iterator[tuple[Ids, int]]:
        shared = None if self.ddp_seed is None else torch.Generator().manual_seed(self.ddp_seed + self.epoch)
        order = torch.randperm(self.count, generator=shared).numpy() if self.shuffle else np.arange(self.count)
        # Some come twice, so that every rank has as many.
        own = np.resize(order, (self.ranks, self._share()))[self.rank]
        self.epoch, seed = self.epoch + 1, next_seed() + (self.rank << 40)
        for at in range(len(self)):
            yield own[at * self.size : (at + 1) * self.size], seed + at


class _Samples(data.Dataset[Any]):
    def __init__(self, graph: DGLGraph, indices: Any, sampler: Any, batching: tuple[Any, ...]) -> None:
        self.graph, self.sampler, self.is_typed = graph, sampler, isinstance(indices, Mapping)
        given = indices if self.is_typed else {None: indices}
        self.lists = {key: torch.as_tensor(each, device=graph.device) for key, each in given.items()}
        self.bounds = np.cumsum([0, *map(len, self.lists.values())])
        self.batches = _Batches(int(self.bounds[-1]), *batching)

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Any]:
        """As in DGL, the indices of each batch."""
        return (self._indices(places) for places, _ in self.batches)

    def _indices(self, places: Ids) -> Any:
        chosen = {}
        for (key, ids), first, end in zip(self.lists.items(), self.bounds, self.bounds[1:], strict=False):
            if len(own := places[(first <= places) & (places < end)]):
                chosen[key] = ids[torch.from_numpy(own - first).to(ids.device)]
        return chosen if self.is_typed else chosen[None]

    def __getitem__(self, index: tuple[Ids, int]) -> Any:
        with seeded(index[1]):
            sample = self.sampler.sample(self.graph, self._indices(index[0]))
        return stripped(sample, self.graph) if data.get_worker_info() else sample


def _as_it_is(sample: Any) -> Any:
    return sample


class DataLoader(data.DataLoader[Any]):
    """Gives `graph_sampler.sample(graph, batch)` for each batch of the `indices`, on the `device`.

    The indices may be a dict by type. With `use_ddp`, each rank takes its share, in an order that follows `ddp_seed`.
    Sampling is always on the CPU, so the options for pinned memory, streams and caches change nothing.
    """

    def __init__(
        self,
        graph: DGLGraph,
        indices: Any,
        graph_sampler: Any,
        device: Any = None,
        use_ddp: bool = False,
        ddp_seed: int = 0,
        batch_size: int = 1,
        drop_last: bool = False,
        shuffle: bool = False,
        use_prefetch_thread: Any = None,
        use_alternate_streams: Any = None,
        pin_prefetcher: Any = None,
        use_uva: bool = False,
        gpu_cache: Any = None,
        **kwargs: Any,
    ) -> None:
        if not as_count(batch_size, "batch_size"):
            raise DGLError("batch_size is 0; expected 1 or more")
        self.graph, self.indices, self.graph_sampler, self.use_ddp = graph, indices, graph_sampler, use_ddp
        self.device = torch.device(device if device is not None else "cuda" if use_uva else graph.device)
        batching = batch_size, shuffle, drop_last, ddp_seed if use_ddp else None
        self._samples = _Samples(graph, indices, graph_sampler, batching)
        kwargs.update(batch_size=None, sampler=self._samples.batches, collate_fn=_as_it_is, pin_memory=False)
        super().__init__(self._samples, **kwargs)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if self.num_workers:
            self._samples.graph = without_gradients(self.graph)
            # The workers then share the indexes.
            typed = typed_topology(self.graph)
            for own in (typed[key] for key in typed.relations if typed[key].edge_count):
                own.in_degree(0)
        return (restored(sample, self.graph, self.device) for sample in super().__iter__())

    def set_epoch(self, epoch: int) -> None:
        """It counts the epochs itself otherwise."""
        self._samples.batches.epoch = epoch

    def enable_cpu_affinity(self, *args: Any, **keywords: Any) -> contextlib.AbstractContextManager[None]:
        """It leaves the cores to the system."""
        return contextlib.nullcontext()


class NodeCollator:
    """The same samples, for a loader of PyTorch's own over its `dataset`."""

    def __init__(self, g: DGLGraph, nids: Any, graph_sampler: Any) -> None:
        self.g, self.nids, self.graph_sampler = g, nids, graph_sampler
        is_typed = isinstance(nids, Mapping)
        self.dataset = [(key, int(node)) for key, ids in nids.items() for node in ids] if is_typed else nids

    def collate(self, items: list[Any]) -> Any:
        by_type: dict[str | None, list[int]] = {}
        for key, node in (item if isinstance(item, tuple) else (None, item) for item in items):
            by_type.setdefault(key, []).append(int(node))
        seeds: dict[Any, Tensor] = {key: self.g._tensor(np.array(nodes)) for key, nodes in by_type.items()}
        return self.graph_sampler.sample_blocks(self.g, seeds.get(None, seeds))


class GraphCollator:
    """PyTorch's default, with `dgl.batch` for graphs."""

    def collate(self, items: list[Any]) -> Any:
        return collate(items, collate_fn_map=default_collate_fn_map | {DGLGraph: lambda graphs, **_: batch(graphs)})


class GraphDataLoader(data.DataLoader[Any]):
    """Batches of a data set whose items hold graphs. With `use_ddp`, each rank takes its share."""

    def __init__(
        self, dataset: Any, collate_fn: Any = None, use_ddp: bool = False, ddp_seed: int = 0, **kwargs: Any
    ) -> None:
        self.use_ddp, self.ddp_seed = use_ddp, ddp_seed
        if use_ddp and kwargs.get("sampler") is None:
            shuffle, drop_last = kwargs.pop("shuffle", False), kwargs.get("drop_last", False)
            kwargs["sampler"] = data.DistributedSampler(dataset, shuffle=shuffle, seed=ddp_seed, drop_last=drop_last)
        super().__init__(dataset, collate_fn=collate_fn or GraphCollator().collate, **kwargs)

    def set_epoch(self, epoch: int) -> None:
        """Changes the order that the ranks share."""
        if not isinstance(self.sampler, data.DistributedSampler):
            raise DGLError("set_epoch: the loader was made without use_ddp")
        self.sampler.set_epoch(epoch)

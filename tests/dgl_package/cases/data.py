"""Files, data sets and the back end's names."""

import argparse
import gzip
import os
import tarfile
import tempfile
import zipfile
from pathlib import Path

import dgl
import dgl.backend as F
import numpy as np
import torch
from dgl.data import utils
from harness import case, integers, normal, outcome, random_graph, typed_graph


def stored_graphs():
    """DGL's own release has written these to `files`, and `record.py` has it read ours."""
    plain = random_graph()
    plain.ndata.update({name: integers(2, (7, 1, 2)).to(getattr(torch, name)) for name in DTYPES})
    graphs = [
        plain,
        typed_graph(idtype=torch.int32),
        dgl.graph(([], [])),
        dgl.batch([random_graph(2, 0), random_graph()]),
    ]
    return graphs, {"größe": normal(4, 2), "none": normal(0, 3), "turned": normal(2, 3).T}


DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float64".split()


@case()
def files():
    graphs, labels = stored_graphs()
    with tempfile.TemporaryDirectory() as folder:
        dgl.save_graphs(path := f"{folder}/new/graphs.bin", graphs, labels)
        found = [dgl.load_graphs(path), dgl.load_graphs(path, [3, 0]), utils.load_labels(path)]
        dgl.save_graphs(path, graphs[1])
        utils.save_tensors(f"{folder}/tensors", labels)
        utils.save_info(f"{folder}/info", {"classes": 3})
        others = [utils.load_tensors(f"{folder}/tensors"), utils.load_info(f"{folder}/info")]
        return found, dgl.load_graphs(path), others, outcome(dgl.load_graphs, f"{folder}/absent")


@case()
def splits():
    parts = [utils.split_dataset(range(17)), utils.split_dataset(range(9), [0.5, 0.5], shuffle=True, random_state=1)]
    mask = utils.idx2mask([1], 3)
    return (
        [[(list(each), each.indices) for each in own] for own in parts],
        list(utils.Subset("abc", [2, 0])),
        mask,
        utils.generate_mask_tensor(mask),
    )


@case()
def archives():
    with tempfile.TemporaryDirectory() as name:
        (plain := (folder := Path(name)) / "a.txt").write_text("1,2\n3,4\n")
        (folder / "b.txt.gz").write_bytes(gzip.compress(b"text"))
        with zipfile.ZipFile(folder / "c.zip", "w") as zipped, tarfile.open(folder / "d.tar.gz", "w:gz") as tar:
            zipped.write(plain, "inner/c.txt")
            tar.add(plain, "d.txt")
        (folder / "out").mkdir()
        for archive in "b.txt.gz", "c.zip", "d.tar.gz":
            utils.extract_archive(str(folder / archive), str(folder / "out"))
        kept = utils.download("https://example.invalid/a.txt", name, overwrite=False)
        found = sorted(path.relative_to(folder).as_posix() for path in folder.glob("out/**/*.txt"))
        return found, kept == str(plain), utils.check_sha1(plain, "0"), utils._get_dgl_url("a/b.zip")


@case(None, "https://example.invalid/set.zip")
def data_sets(url):
    calls = []

    class Own(dgl.data.DGLDataset):
        def download(self):
            calls.append("download")
            os.mkdir(self.raw_path)

        def process(self):
            calls.append("process")
            self.graphs = [random_graph()]

        def save(self):
            dgl.save_graphs(f"{self.save_path}/graphs.bin", self.graphs)

        def load(self):
            calls.append("load")
            self.graphs, _ = dgl.load_graphs(f"{self.save_path}/graphs.bin")

        def has_cache(self):
            return os.path.exists(f"{self.save_path}/graphs.bin")

        def __getitem__(self, idx):
            return self.graphs[idx]

        def __len__(self):
            return len(self.graphs)

    with tempfile.TemporaryDirectory() as folder:
        os.environ["DGL_DOWNLOAD_DIR"] = folder
        try:
            sets = [Own("own", url, hash_key=(1, "a"), force_reload=again) for again in (False, False, True)]
            is_there = utils.get_download_dir() == folder == sets[0].raw_dir == sets[0].save_dir
        finally:
            del os.environ["DGL_DOWNLOAD_DIR"]
        texts = [text.replace(folder, "") for text in (sets[0].raw_path, sets[0].save_path, repr(sets[0]))]
    dgl.data.register_data_args(parser := argparse.ArgumentParser())
    is_base = issubclass(dgl.data.DGLBuiltinDataset, dgl.data.DGLDataset)
    return calls, [each[0] for each in sets], is_there, texts, sets[0].hash, vars(parser.parse_args([])), is_base


@case()
def backend():
    x = normal(2, 3)
    return [
        [F.tensor([1, 2]), F.tensor(3.0), F.tensor([[1]], F.float32), F.tensor([x[0, 0], x[1, 1]]), F.int64],
        [F.zerocopy_from_numpy(np.arange(3)), F.asnumpy(x), F.astype(x, F.int32), F.reshape(x, (3, -1))],
        [F.cat([x, x], 1), F.stack([x, x], dim=1), F.sum(x, 0), F.sum(x, dim=1, keepdims=True), F.max(x, 0)],
        [
            F.arange(1, 4),
            F.full_1d(2, 7, F.int64, F.cpu()),
            F.zeros((2,), F.float32, F.context(x)),
            F.nonzero_1d(x[0] > 0),
        ],
        dgl.__version__.partition("+")[0],
    ]

"""Files that DGL wrote, files that it reads, damaged ones, pickles and downloads."""

import hashlib
import http.server
import io
import pickle
import random
import resource
import subprocess
import sys
import tarfile
import threading

import dgl
import harness
import pytest
import torch
from cases.data import stored_graphs
from dgl.data import utils

FILES = harness.HERE / "files"


@pytest.mark.parametrize("formats", ["coo", "csr", "csc", "all"])
def test_it_reads_what_dgl_wrote(formats):
    found = harness.described(dgl.load_graphs(FILES / f"dgl-{formats}.bin"))
    harness.assert_agrees(found, harness.recorded("data")["files"][0][0])


def test_it_writes_the_file_that_dgl_has_read(tmp_path):
    harness.run(lambda: dgl.save_graphs(tmp_path / "ours.bin", *stored_graphs()), ())
    assert (tmp_path / "ours.bin").read_bytes() == (FILES / "ours.bin").read_bytes()


def test_a_stored_pickle_opens():
    expected = harness.run(lambda: [*stored_graphs()[0], dgl.create_block(([0, 2], [1, 0]))], ())
    harness.assert_agrees(harness.described(pickle.loads((FILES / "graphs-1.pickle").read_bytes())), expected)


def test_a_save_that_fails_leaves_the_old_file(tmp_path):
    (path := tmp_path / "graphs.bin").write_text("old")
    g = dgl.graph(([0], [1]))
    g.ndata["z"] = torch.zeros(2, dtype=torch.complex64)
    for graphs, cause in (g, "'z' is of torch.complex64"), ([dgl.create_block(([0], [1]))], "not blocks"):
        with pytest.raises(dgl.DGLError, match=cause):
            dgl.save_graphs(path, graphs)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def damage(path, trials):
    whole, draws, refused = (FILES / "dgl-all.bin").read_bytes(), random.Random(1), 0
    with open("/proc/self/statm") as sizes:
        resource.setrlimit(resource.RLIMIT_AS, (int(sizes.read().split()[0]) * resource.getpagesize() + 2**28,) * 2)
    for trial in range(trials):
        at, bytes_ = draws.choice([draws.randrange(32), *draws.sample(range(4096, len(whole)), 9)]), bytearray(whole)
        if trial % 10 == 0:
            del bytes_[at:]
        else:
            patch = draws.choice([b"\x01", b"\xff", b"\xff\xff\xff\x7f", b"\xff" * 8, bytes(8), draws.randbytes(1)])
            bytes_[at : at + len(patch)] = patch
        with open(path, "wb") as file:
            file.write(bytes_)
        try:
            assert all(g.num_edges() < 100 for g in dgl.load_graphs(path)[0]) and trial % 10
        except dgl.DGLError as error:
            assert str(error).startswith(path)
            refused += 1
    assert refused > trials / 4


@pytest.mark.skipif(sys.platform != "linux", reason="it caps the memory as Linux does")
def test_a_damaged_file_is_refused_under_a_memory_cap(tmp_path):
    code = f"import conftest, test_graph_files as own; own.damage({str(tmp_path / 'damaged')!r}, 1500)"
    outcome = subprocess.run([sys.executable, "-c", code], cwd=harness.HERE, capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr


@pytest.fixture
def server(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404 if self.path == "/absent" else 200)
            self.send_header("Content-Length", "9" if self.path == "/cut" else "4")
            self.end_headers()
            self.wfile.write(b"data")

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as own:
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{own.server_port}"
        own.shutdown()


def test_a_download_is_whole_or_changes_nothing(server, tmp_path):
    path = utils.download(f"{server}/set", tmp_path, sha1_hash=hashlib.sha1(b"data").hexdigest())
    (tmp_path / "set").write_text("old")
    for name, sha1_hash, cause in ("absent", None, "404"), ("cut", None, "early"), ("set", "0", "SHA-1"):
        with pytest.raises(RuntimeError, match=cause):
            utils.download(f"{server}/{name}", path, sha1_hash=sha1_hash, retries=1)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"set": "old"}


def test_an_archive_stays_in_its_folder(tmp_path):
    with tarfile.open(tmp_path / "set.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../outside"), io.BytesIO())
    with pytest.raises(tarfile.TarError):
        utils.extract_archive(tmp_path / "set.tar", tmp_path / "out")
    assert not (tmp_path / "outside").exists()

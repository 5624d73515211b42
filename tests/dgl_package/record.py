"""Records what DGL 2.1 gives for the cases. Run it in an environment of its own, with any families as arguments:

pip install -r requirements-dgl.txt && python record.py
"""

import gzip
import json
import sys

import dgl
import harness

if dgl.__version__ != "2.1.0":
    sys.exit(f"this needs DGL's own 2.1.0, but `import dgl` gives {dgl.__version__}")
for family in sys.argv[1:] or harness.FAMILIES:
    results = {}
    for name, call in harness.cases_of(family).items():
        try:
            results[name] = harness.run(*call)
        except Exception as error:
            error.add_note(f"in the case {name}")
            raise
    text = json.dumps(results, separators=(",", ":"))
    harness.recorded_path(family).write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{family}: {len(results)} cases")

if "data" in (sys.argv[1:] or harness.FAMILIES):
    from cases.data import stored_graphs

    def save(name, formats):
        dgl.save_graphs(str(harness.HERE / f"files/dgl-{name}.bin"), *stored_graphs(), formats=formats)

    expected = harness.recorded("data")["files"][0][0]
    for formats in {"coo": "coo", "csr": "csr", "csc": "csc", "all": ["coo", "csr", "csc"]}.items():
        harness.run(save, formats)
    # Our tests check that we still write these very bytes.
    harness.assert_agrees(harness.described(dgl.load_graphs(str(harness.HERE / "files/ours.bin"))), expected)

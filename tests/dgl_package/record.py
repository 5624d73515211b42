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

"""A valid value for each role in `signatures.py`. Together they make a valid call of any function."""

import numpy as np

from .binding import FULL_NAMES, api, pointers
from .dlpack import CPU
from .flows import unwrap
from .graphs import Graph
from .kernels import EDGE, SOURCE, unwritten
from .signatures import SIGNATURES
from .support import LOOPBACK, unused_name, unused_port

ROLES = {name: SIGNATURES[full_name] for name, full_name in FULL_NAMES.items()}
# These need a peer, or wait for one.
NEEDS_PEER = {"SenderConnect", "SenderSendSubgraph", "SenderSendEndSignal", "ReceiverWait", "ReceiverRecvSubgraph"}

# It has no cycle, and splits into two equal parts.
PAIRS = Graph(4, [(0, 1), (0, 1), (2, 3), (2, 3)])

INTEGERS = {"zero": 0, "one": 1, "count": 2, "size": 4, "node": 1, "bool": 0, "flag": 0, "bits": 32}
INTEGERS |= {"device": CPU, "source": SOURCE, "edge": EDGE}
TEXTS = {"direction": "in", "order": "eid", "format": "csr", "reducer": "sum", "operator": "mul", "address": LOOPBACK}
ID_LISTS = {"ids": [0, 1], "offsets": [0, 1, 2], "sizes": [2, 2]}
# For each role of a handle: how to make one, and the function that frees it.
HANDLES = {
    "graph": (PAIRS.build, "GraphFree"),
    "readonly": (PAIRS.build, "GraphFree"),
    "mutable": (lambda: PAIRS.build("mutable"), "GraphFree"),
    "flows": (lambda: api.UniformSampling(PAIRS.build(), [1], 0, 1, 1, 2, 1, "in", False), "FreeVectorWrapper"),
    "flow": (lambda: unwrap(valid("flows"))[0], "NodeFlowFree"),
    "sender": (api.SenderCreate, "FinalizeSender"),
    "receiver": (api.ReceiverCreate, "FinalizeReceiver"),
}
OTHERS = {
    "chance": lambda: 0.5,
    "port": unused_port,
    "new_name": unused_name,
    "shared_name": unused_name,
    "members": lambda: pointers([PAIRS.build(), PAIRS.build()]),
    "shaped": lambda: np.ones((4, 2), np.float32),
    "data": lambda: np.ones((4, 2), np.float32),
    "out": lambda: unwritten(4, 2),
    "map": lambda: np.arange(4),
}


def valid(role):
    """A fresh value. A `shared_name` is valid once a caller has put `PAIRS` there."""
    if role in HANDLES:
        return HANDLES[role][0]()
    if role in ID_LISTS:
        return np.array(ID_LISTS[role])
    return OTHERS[role]() if role in OTHERS else (INTEGERS | TEXTS)[role]

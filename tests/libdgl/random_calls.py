"""A client that calls random functions with small random arguments. It runs in a process of its own."""

import random

import numpy as np

from .arguments import HANDLES, ID_LISTS, INTEGERS, PAIRS, ROLES, TEXTS, valid
from .binding import Failure, Handle, api, call, plain, pointers
from .flows import unwrap
from .graphs import KINDS, random_graph
from .kernels import OPERATORS, REDUCERS, UNMAPPED
from .layouts import LAYOUTS, LaidOut
from .support import unused_name

# Without a connection, the two functions that send fail at once and are safe to call.
NAMES = sorted(set(ROLES) - {"SenderConnect", "ReceiverWait", "ReceiverRecvSubgraph"})
WORDS = {
    "direction": ["in", "out"],
    "order": ["", "eid", "srcdst"],
    "format": ["csr", "coo"],
    "reducer": REDUCERS,
    "operator": list(OPERATORS),
}
MOST_ITEMS = 300


class Client:
    def __init__(self, seed):
        self.rng, self.handles, self.succeeded = random.Random(seed), {role: [] for role in HANDLES}, set()
        self.shared_name = unused_name()

    def number(self):
        return self.rng.choice([0, 0, 1, 1, 2, 2, 3, 4, 5, 9, -1, -(2**63)])

    def array(self, values):
        return LaidOut(values, self.rng.choice(list(LAYOUTS))).array if values.size and values.ndim else values

    def ids(self):
        rng = self.rng
        values = rng.choices(range(4), k=rng.choice([0, 1, 2, 2, 4, 4, 9]))
        if values and rng.random() < 0.15:
            values[rng.randrange(len(values))] = rng.choice([-1, 4, 99, -(2**31)])
        return self.array(np.array(values, rng.choice([np.int32, np.int64, np.int64])))

    def data(self):
        rng = self.rng
        shape = [rng.choice([0, 1, 4, 9, 9]), *rng.choice([[], [0], [1], [2], [2], [2], [1, 2], [3, 1]])]
        values = rng.choices([0, 1, -2, 0.5, 3e38, np.inf, np.nan], k=int(np.prod(shape)))
        return self.array(np.array(values, np.float32).reshape(shape))

    def handle(self, role):
        rng, earlier = self.rng, self.handles[role]
        if earlier and rng.random() < 0.6:
            return rng.choice(earlier[-8:])
        if role in ("flow", "flows", "sender", "receiver"):
            earlier.append(valid(role))
        else:
            size = rng.randrange(7)
            kinds = {"graph": KINDS, "mutable": KINDS[:1], "readonly": KINDS[1:]}[role]
            earlier.append(random_graph(rng, size, size and rng.randrange(9)).build(rng.choice(kinds)))
        return earlier[-1]

    def argument(self, role):
        rng = self.rng
        # Addresses, names and the pointer to a union's members stay the client's own.
        if role in ("address", "port", "new_name"):
            return valid(role)
        if role == "shared_name":
            return self.shared_name
        if role == "members":
            return pointers([self.handle(rng.choice(["readonly"] * 9 + ["graph"])) for _ in range(9)])
        if rng.random() < 0.02:
            return rng.choice([None, 2.5, "word", self.number(), self.ids(), self.handle(rng.choice(list(HANDLES)))])
        if role in HANDLES:
            return self.handle(role) if rng.random() < 0.7 else valid(role)
        if rng.random() < 0.6:
            return UNMAPPED if role == "map" and rng.random() < 0.7 else valid(role)
        if role in INTEGERS:
            return self.number()
        if role in TEXTS:
            return rng.choice(WORDS[role])
        if role == "chance":
            return rng.choice([0.0, 0.1, 1.0, 2.0, np.nan])
        return self.ids() if role in ID_LISTS or role == "map" else self.data()

    def keep(self, name, result):
        """Lets later calls use the handles in a result."""
        if "new_name" in ROLES[name]:
            api.GraphFree(result)
        elif name.endswith("Sampling"):
            self.handles["flow"] += unwrap(result)
        elif name.endswith("Subgraph"):
            self.keep_graph(result[0])
        elif "Partition" in name:
            for part in result:
                self.keep_graph(Handle(part))
        elif isinstance(result, Handle) and name not in ("GetVectorWrapperData", "SenderCreate", "ReceiverCreate"):
            self.keep_graph(result)

    def keep_graph(self, graph):
        # Unions and line graphs of each other would grow without bound.
        if api.GraphNumVertices(graph) + api.GraphNumEdges(graph) <= MOST_ITEMS:
            self.handles["graph"].append(graph)
            self.handles["readonly" if api.GraphIsReadonly(graph) else "mutable"].append(graph)

    def step(self):
        name = self.rng.choice(NAMES)
        arguments = list(map(self.argument, ROLES[name]))
        # After a crash, the last line tells which call it was.
        print(name, flush=True)
        try:
            result = plain(call(name, *arguments))
        except Failure as failure:
            assert name in str(failure) and "internal error" not in str(failure), (failure, arguments)
        else:
            self.succeeded.add(name)
            self.keep(name, result)


def run(seed, steps):
    """Prints, as its last line, the functions that never succeeded."""
    client = Client(seed)
    shared = api.ImmutableGraphCopyToSharedMem(PAIRS.build(), "in", client.shared_name)
    try:
        for _ in range(steps):
            client.step()
    finally:
        api.GraphFree(shared)
    print("never:", *sorted(set(NAMES) - client.succeeded))

"""The frames that pass between a sender and a receiver."""

import struct
import zlib

from .flows import Flow
from .graphs import VEE, Graph

FLOW_KIND, END_KIND = 0, 1
HEADER_SIZE = 24

SMALL_FLOW = Flow(VEE, [7, 8, 9], [5, -1], [0, 2, 3], [0, 2])
# Peers of other releases rely on these bytes, so a new layout needs a new version.
SMALL_FRAME = bytes.fromhex(
    "44474e46 0100 0000 a000000000000000 051f989d a9d938eb"
    "0300000000000000 0700000000000000 0800000000000000 0900000000000000"
    "0200000000000000 0500000000000000 ffffffffffffffff"
    "0300000000000000 0000000000000000 0200000000000000 0300000000000000"
    "0200000000000000 0000000000000000 0200000000000000"
    "0200000000000000 0000000000000000 0100000000000000"
    "0200000000000000 0200000000000000 0200000000000000"
)
END_FRAME = bytes.fromhex("44474e46 0100 0100 0000000000000000 00000000 53774319")

# Flows whose parts disagree.
BROKEN_FLOWS = {
    "too few parent nodes": {"node_mapping": [7, 8]},
    "too many parent nodes": {"node_mapping": [7, 8, 9, 10]},
    "too few parent edges": {"edge_mapping": [5]},
    "too many parent edges": {"edge_mapping": [5, 6, 7]},
    "no layer offsets": {"layer_offsets": [], "block_offsets": []},
    "layers that start late": {"layer_offsets": [1, 2, 3]},
    "layers that end early": {"layer_offsets": [0, 2, 2]},
    "falling layer offsets": {"layer_offsets": [0, 4, 3]},
    "negative layer offset": {"layer_offsets": [0, -1, 3]},
    "too many blocks": {"block_offsets": [0, 2, 2]},
    "blocks that start late": {"block_offsets": [1, 2]},
    "blocks that end late": {"block_offsets": [0, 3]},
}


def frame(payload, *, magic=b"DGNF", version=1, kind=FLOW_KIND, length=None):
    header = struct.pack(
        "<4sHHQI", magic, version, kind, len(payload) if length is None else length, zlib.crc32(payload)
    )
    return header + struct.pack("<I", zlib.crc32(header)) + payload


def sections(*lists):
    return b"".join(struct.pack(f"<Q{len(values)}q", len(values), *values) for values in lists)


def flow_frame(flow):
    sources, destinations, _ = flow.graph.listed(flow.graph.edge_ids)
    return frame(sections(*flow.lists, sources, destinations))


def numbered_flow(number, edge_count=1):
    """A flow that can be told from others."""
    return Flow(Graph(2, [(0, 1)] * edge_count), [number, 0], [0] * edge_count, [0, 1, 2], [0, edge_count])

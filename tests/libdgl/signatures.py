"""The registered functions, each with the roles of its parameters. `arguments.py` has values for the roles."""

BINARY = "reducer operator readonly source edge"
RESTARTS = "graph ids chance count count count"
BATCHES = "readonly ids zero count count"

GROUPS = {
    "_": {
        "GetVectorWrapperSize GetVectorWrapperData FreeVectorWrapper": "flows",
        "GetDeviceAttr": "device zero zero",
    },
    "graph_index._CAPI_DGLGraph": {
        "CreateMutable": "bool",
        "Create": "ids ids flag size bool",
        "CSRCreate": "offsets ids new_name flag direction",
        "CSRCreateMMap": "shared_name size size bool direction",
        "Free IsMultigraph IsReadonly NumVertices NumEdges Context NumBits": "graph",
        "AddVertices": "mutable count",
        "AddEdge": "mutable node node",
        "AddEdges": "mutable ids ids",
        "Clear": "mutable",
        "HasVertex InEdges_1 OutEdges_1 InDegree OutDegree": "graph node",
        "HasVertices FindEdges InEdges_2 OutEdges_2 InDegrees OutDegrees VertexSubgraph": "graph ids",
        "HasEdgeBetween EdgeId": "graph node node",
        "HasEdgesBetween EdgeIds": "graph ids ids",
        "Predecessors Successors": "graph node one",
        "Edges": "graph order",
        "EdgeSubgraph": "graph ids bool",
        "LineGraph": "mutable bool",
        "GetAdj": "graph bool format",
    },
    "graph_index._CAPI_DGL": {
        "MapSubgraphNID": "ids ids",
        "DisjointUnion": "members count",
        "DisjointPartitionBySizes": "graph sizes",
        "DisjointPartitionByNum": "graph count",
        "ToImmutable": "graph",
        "ImmutableGraphAsNumBits": "readonly bits",
        "ImmutableGraphCopyTo": "readonly device zero",
        "ImmutableGraphCopyToSharedMem": "readonly direction new_name",
    },
    "transform._CAPI_DGL": {"ToSimpleGraph ToBidirectedMutableGraph ToBidirectedImmutableGraph": "graph"},
    "traversal._CAPI_DGL": {
        "BFSNodes BFSEdges DFSEdges": "graph ids bool",
        "TopologicalNodes": "graph bool",
        "DFSLabeledEdges": "graph ids bool bool bool bool",
    },
    "runtime.degree_bucketing._CAPI_DGL": {"DegreeBucketing GroupEdgeByNodeDegree": "ids ids ids"},
    "kernel._CAPI_DGLKernel": {
        "InferBinaryFeatureShape": "shaped shaped",
        "BinaryOpReduce": f"{BINARY} data data out map map map",
        "BackwardLhsBinaryOpReduce BackwardRhsBinaryOpReduce": f"{BINARY} map map map data data data data out",
        "CopyReduce": "reducer readonly source data out map map",
        "BackwardCopyReduce": "reducer readonly source data data data out map map",
    },
    "sampling._CAPI_": {
        "UniformSampling": f"{BATCHES} count count direction bool",
        "LayerSampling": f"{BATCHES} sizes direction",
    },
    "nodeflow._CAPI_NodeFlow": {
        "GetGraph GetNodeMapping GetEdgeMapping GetLayerOffsets GetBlockOffsets Free": "flow",
        "GetBlockAdj": "readonly format one one count bool",
    },
    "randomwalk._CAPI_DGL": {
        "RandomWalk": "graph ids count count",
        "RandomWalkWithRestart BipartiteSingleSidedRandomWalkWithRestart": RESTARTS,
    },
    "network._CAPI_": {
        "DGLSenderCreate DGLReceiverCreate": "",
        "DGLSenderAddReceiver": "sender address port zero",
        "DGLSenderConnect DGLFinalizeSender": "sender",
        "SenderSendSubgraph": "sender zero readonly ids ids ids ids",
        "SenderSendEndSignal": "sender zero",
        "DGLReceiverWait": "receiver address port one",
        "ReceiverRecvSubgraph DGLFinalizeReceiver": "receiver",
    },
    "dyngrad.": {"set_seed": "count", "version": ""},
}

SIGNATURES = {
    prefix + name: roles.split()
    for prefix, group in GROUPS.items()
    for names, roles in group.items()
    for name in names.split()
}

"""Senders and receivers together, and the settings that they share."""

import pytest

from .binding import api
from .flows import Flow, by_layers, by_neighbors
from .frames import SMALL_FLOW, numbered_flow
from .graphs import TANGLE, Graph
from .network import BRIEF, END, receive, send
from .support import LOOPBACK, PATIENCE, fails, in_background, in_fresh_process, on_another_thread, unused_port


def connected(network, count):
    """A receiver, then its senders."""
    receiver, port = network.receiver(), unused_port()
    waiting = in_background(api.ReceiverWait, receiver, LOOPBACK, port, count)
    senders = [network.sender(port) for _ in range(count)]
    for sender in senders:
        on_another_thread(api.SenderConnect, sender)
    waiting.result(PATIENCE)
    return receiver, *senders


def test_flows_arrive_unchanged_over_two_epochs(network):
    receiver, sender = connected(network, 1)
    graph, flows = TANGLE.build(), [Flow(Graph(0, []), [], [], [0, 0], [0]), numbered_flow(2**40, 20_000)]
    for direction in ["in", "out"]:
        flows += by_neighbors(graph, TANGLE.nodes, size=2, fanout=9, direction=direction, loops=True)
        flows += by_layers(graph, TANGLE.nodes, size=2, direction=direction)
    flows += by_neighbors(graph, [4]) + by_neighbors(graph, [3], hops=0)
    for _ in range(2):
        for flow in flows:
            send(sender, flow)
        api.SenderSendEndSignal(sender, 0)
        assert [receive(receiver) for _ in [*flows, END]] == [*flows, END]


def test_each_sender_keeps_its_order_and_threads_that_share_one_do_not_mix_frames(network):
    receiver, alone, shared = connected(network, 2)

    def stream(sender, numbers):
        for number in numbers:
            send(sender, numbered_flow(number, 200))

    shares = [(alone, range(0, 20)), (shared, range(20, 40)), (shared, range(40, 60))]
    streams = [in_background(stream, *share) for share in shares]
    arrived = [receive(receiver).node_mapping[0] for _ in range(60)]
    for streaming, (_, numbers) in zip(streams, shares, strict=True):
        streaming.result(PATIENCE)
        assert [number for number in arrived if number in numbers] == list(numbers)


def test_a_sender_in_another_process_that_dies_within_an_epoch(network):
    receiver, port = network.receiver(), unused_port()
    waiting = in_background(api.ReceiverWait, receiver, LOOPBACK, port, 1)
    in_fresh_process(f"""
        from libdgl.frames import SMALL_FLOW
        from libdgl.network import send
        sender = api.SenderCreate()
        api.SenderAddReceiver(sender, {LOOPBACK!r}, {port}, 0)
        api.SenderConnect(sender)
        send(sender, SMALL_FLOW)
        os._exit(0)
    """)
    waiting.result(PATIENCE)
    assert receive(receiver) == SMALL_FLOW
    with fails("RecvSubgraph"):
        receive(receiver)


def test_sending_to_a_finalized_receiver(network):
    receiver, sender = connected(network, 1)
    api.FinalizeReceiver(receiver)
    with fails("SendSubgraph"):
        send(sender, SMALL_FLOW)


def test_addresses_are_numeric_and_ports_have_16_bits(network):
    own = unused_port()
    for address, port, named in [
        ("localhost", own, "localhost"),
        *((LOOPBACK, p, p) for p in (0, own + 2**16, own - 2**16)),
    ]:
        with fails(named):
            api.SenderAddReceiver(network.sender(), address, port, 0)
        with fails(named):
            api.ReceiverWait(network.receiver(BRIEF), address, port, 1)


@pytest.mark.parametrize("timeout", ["soon", "5s", "0", "-1", "nan", "inf", "1e300"])
def test_a_bad_time_out(network, timeout):
    for create in (network.sender, network.receiver):
        with fails("DYNGRAD_DGL_TIMEOUT", timeout):
            create(timeout=timeout)

"""What a sender writes, and how it fails."""

import select
from dataclasses import replace

import numpy as np
import pytest

from .binding import api
from .frames import BROKEN_FLOWS, END_FRAME, SMALL_FLOW, SMALL_FRAME
from .graphs import READONLY_KINDS
from .network import BRIEF, read_to_end, send
from .support import LOOPBACK, PATIENCE, fails, in_background, on_another_thread


@pytest.mark.parametrize("kind", READONLY_KINDS)
def test_the_bytes_of_version_one_and_nothing_at_the_close(network, kind):
    sender, peer = network.sender_with_peer()
    send(sender, SMALL_FLOW, kind=kind)
    api.SenderSendEndSignal(sender, 0)
    send(sender, SMALL_FLOW, kind=kind)
    api.FinalizeSender(sender)
    assert read_to_end(peer) == SMALL_FRAME + END_FRAME + SMALL_FRAME


def test_each_id_has_its_own_connection_to_the_address_given_last(network):
    (first, first_port), (second, second_port), (_, replaced_port) = (network.bound_socket() for _ in range(3))
    first.listen(), second.listen()
    sender = network.sender(first_port)
    api.SenderAddReceiver(sender, LOOPBACK, replaced_port, 40)
    api.SenderAddReceiver(sender, LOOPBACK, second_port, 40)
    on_another_thread(api.SenderConnect, sender)
    send(sender, SMALL_FLOW, 40)
    api.SenderSendEndSignal(sender, 0)
    api.FinalizeSender(sender)
    peers = [network.enter_context(listener.accept()[0]) for listener in (first, second)]
    assert list(map(read_to_end, peers)) == [END_FRAME, SMALL_FRAME]


def test_connecting_waits_for_a_receiver_that_starts_late(network):
    listener, port = network.bound_socket()
    connecting = in_background(api.SenderConnect, network.sender(port))
    with pytest.raises(TimeoutError):
        connecting.result(0.05)
    listener.listen()
    assert connecting.result(PATIENCE) is None


def test_connecting_gives_up_after_the_time_out(network):
    _, port = network.bound_socket()
    with fails(LOOPBACK, port):
        on_another_thread(api.SenderConnect, network.sender(port, timeout=BRIEF))


def test_only_a_connected_receiver_can_be_sent_to(network):
    (connected, peer), (_, port) = network.sender_with_peer(), network.bound_socket()
    for sender, receiver_id in [(connected, 7), (connected, -1), (connected, 2**32), (network.sender(port), 0)]:
        with fails(receiver_id):
            send(sender, SMALL_FLOW, receiver_id)
        with fails(receiver_id):
            api.SenderSendEndSignal(sender, receiver_id)
    api.FinalizeSender(connected)
    assert read_to_end(peer) == b""


@pytest.mark.parametrize("name", BROKEN_FLOWS)
def test_a_flow_whose_parts_disagree_is_not_sent(network, name):
    sender, peer = network.sender_with_peer()
    with fails("SendSubgraph"):
        send(sender, replace(SMALL_FLOW, **BROKEN_FLOWS[name]))
    send(sender, SMALL_FLOW)
    api.FinalizeSender(sender)
    assert read_to_end(peer) == SMALL_FRAME


@pytest.mark.parametrize("has_unread_frame", [False, True])
def test_sending_to_a_receiver_that_has_closed(network, has_unread_frame):
    sender, peer = network.sender_with_peer()
    if has_unread_frame:
        send(sender, SMALL_FLOW)
        select.select([peer], [], [], PATIENCE)
    peer.close()
    with fails("SendSubgraph"):
        send(sender, SMALL_FLOW)
    with fails("SendEndSignal"):
        api.SenderSendEndSignal(sender, 0)


def test_a_write_that_stays_blocked_fails_and_no_frame_follows_the_broken_one(network):
    sender, _ = network.sender_with_peer(BRIEF)
    nodes = np.arange(100_000)
    flow = (api.GraphCreate([], [], 0, len(nodes), True), nodes, [], [0, len(nodes)], [0])
    with fails("SendSubgraph", "time"):
        for _ in range(200):
            on_another_thread(api.SenderSendSubgraph, sender, 0, *flow)
    with fails("SendEndSignal"):
        api.SenderSendEndSignal(sender, 0)

"""What a receiver makes of good frames, bad frames and senders that go away."""

import socket
import struct
import sys
from dataclasses import replace

import pytest

from .binding import Failure, api
from .frames import (
    BROKEN_FLOWS,
    END_FRAME,
    END_KIND,
    HEADER_SIZE,
    SMALL_FLOW,
    SMALL_FRAME,
    flow_frame,
    frame,
    numbered_flow,
    sections,
)
from .network import BRIEF, END, receive
from .support import LOOPBACK, PATIENCE, fails, in_background, on_another_thread, unused_port

PAYLOAD = SMALL_FRAME[HEADER_SIZE:]


def flipped(position):
    return SMALL_FRAME[:position] + bytes([SMALL_FRAME[position] ^ 1]) + SMALL_FRAME[position + 1 :]


BAD_FRAMES = {
    "text": b"this is no frame, only a line of text\n",
    "other magic": frame(PAYLOAD, magic=b"DGNX"),
    "later version": frame(PAYLOAD, version=2),
    "unknown kind": frame(PAYLOAD, kind=2),
    "end signal with a payload": frame(PAYLOAD, kind=END_KIND),
    "just over the limit": frame(b"", length=2**30 + 8),
    "far over the limit": frame(b"", length=2**64 - 1),
    **{
        f"bit flipped in byte {position}": flipped(position) for position in (0, 6, 9, 16, 20, 32, len(SMALL_FRAME) - 8)
    },
    "no payload": frame(b""),
    "five sections": frame(PAYLOAD[:-24]),
    "half a value": frame(PAYLOAD[:-4]),
    "a byte too many": frame(PAYLOAD + b"\0"),
    "seven sections": frame(PAYLOAD + sections([])),
    "count past the end": frame(struct.pack("<Q", 1000) + PAYLOAD[8:]),
    "count that wraps": frame(struct.pack("<Q", 2**61 + 3) + PAYLOAD[8:]),
    "more sources than destinations": frame(sections(*SMALL_FLOW.lists, [0, 1], [2])),
    "missing node": frame(sections(*SMALL_FLOW.lists, [0, 1], [2, 3])),
    "negative node": frame(sections(*SMALL_FLOW.lists, [0, -1], [2, 2])),
    "node that fits only in 32 bits": frame(sections(*SMALL_FLOW.lists, [0, 2**32 + 1], [2, 2])),
    **{name: flow_frame(replace(SMALL_FLOW, **changes)) for name, changes in BROKEN_FLOWS.items()},
}


def test_the_bytes_of_version_one(network):
    assert (flow_frame(SMALL_FLOW), frame(b"", kind=END_KIND)) == (SMALL_FRAME, END_FRAME)
    receiver, peer = network.receiver_with_peers()
    peer.sendall(SMALL_FRAME + END_FRAME + SMALL_FRAME)
    assert [receive(receiver) for _ in range(3)] == [SMALL_FLOW, END, SMALL_FLOW]


def test_a_frame_may_come_a_byte_at_a_time(network):
    receiver, peer = network.receiver_with_peers()
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in SMALL_FRAME:
        peer.sendall(bytes([byte]))
    assert receive(receiver) == SMALL_FLOW


def check_one_fault_after_the_earlier_frames(receiver, healthy_peer):
    assert receive(receiver) == SMALL_FLOW
    with fails("RecvSubgraph"):
        receive(receiver)
    healthy_peer.sendall(flow_frame(numbered_flow(1)))
    assert receive(receiver) == numbered_flow(1)


@pytest.mark.parametrize("name", BAD_FRAMES)
def test_a_bad_frame_is_one_error_and_ends_only_its_sender(network, name):
    receiver, faulty, healthy = network.receiver_with_peers(2)
    faulty.sendall(SMALL_FRAME + BAD_FRAMES[name] + END_FRAME)
    check_one_fault_after_the_earlier_frames(receiver, healthy)


@pytest.mark.parametrize("length", [0, 1, HEADER_SIZE - 1, HEADER_SIZE, len(SMALL_FRAME) - 1])
def test_a_sender_that_closes_within_an_epoch_is_one_error(network, length):
    receiver, dying, healthy = network.receiver_with_peers(2)
    dying.sendall(SMALL_FRAME + SMALL_FRAME[:length])
    dying.close()
    check_one_fault_after_the_earlier_frames(receiver, healthy)


@pytest.mark.parametrize("is_reset", [False, True])
def test_a_sender_that_goes_without_a_frame_is_one_error(network, is_reset):
    receiver, dying, healthy = network.receiver_with_peers(2)
    dying.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", is_reset, 0))
    dying.close()
    with fails("RecvSubgraph"):
        receive(receiver)
    healthy.sendall(END_FRAME)
    assert receive(receiver) == END


def test_a_sender_that_closes_after_an_end_signal_is_no_error(network):
    receiver, finished, working = network.receiver_with_peers(2)
    finished.sendall(END_FRAME)
    finished.close()
    assert receive(receiver) == END
    for _ in range(20):
        working.sendall(SMALL_FRAME)
        assert receive(receiver) == SMALL_FLOW


@pytest.mark.parametrize("last_bytes", [b"", END_FRAME[:5], frame(b"", length=2**30)], ids=["clean", "short", "huge"])
def test_once_all_senders_are_gone_receiving_fails_without_waiting(network, last_bytes):
    receiver, peer = network.receiver_with_peers()
    peer.sendall(SMALL_FRAME + END_FRAME + last_bytes)
    peer.close()
    assert [receive(receiver), receive(receiver)] == [SMALL_FLOW, END]
    for _ in range(3):
        with fails("RecvSubgraph"):
            receive(receiver)


def test_waiting_for_a_frame_times_out_and_the_sender_may_still_come(network):
    receiver, peer = network.receiver_with_peers(timeout=BRIEF)
    with fails("time"):
        receive(receiver)
    peer.sendall(SMALL_FRAME)
    # On a busy machine the brief time-out can pass again before the frame is read.
    outcomes = (in_background(receive, receiver) for _ in range(20))
    assert next(each.result() for each in outcomes if not isinstance(each.exception(), Failure)) == SMALL_FLOW


@pytest.mark.parametrize("length", [5, HEADER_SIZE + 5])
def test_a_sender_that_stalls_within_a_frame_is_dropped(network, length):
    receiver, peer = network.receiver_with_peers(timeout=BRIEF)
    peer.sendall(SMALL_FRAME[:length])
    assert peer.recv(1) == b""
    with fails("RecvSubgraph"):
        receive(receiver)


def test_waiting_for_senders_times_out(network):
    with fails("ReceiverWait", "time"):
        on_another_thread(api.ReceiverWait, network.receiver(BRIEF), LOOPBACK, unused_port(), 1)


@pytest.mark.parametrize("count", [0, -1])
def test_there_must_be_a_sender_to_wait_for(network, count):
    with fails(count):
        on_another_thread(api.ReceiverWait, network.receiver(), LOOPBACK, unused_port(), count)


def test_a_port_that_is_taken(network):
    listener, port = network.bound_socket()
    listener.listen()
    with fails(port):
        on_another_thread(api.ReceiverWait, network.receiver(), LOOPBACK, port, 1)


def test_receiving_before_waiting(network):
    with fails("RecvSubgraph"):
        receive(network.receiver())


def test_finalizing_wakes_a_thread_that_waits_for_senders_and_frees_the_port(network):
    receiver, port = network.receiver(), unused_port()
    waiting = in_background(api.ReceiverWait, receiver, LOOPBACK, port, 2)
    assert network.connect(port, waiting)
    on_another_thread(api.FinalizeReceiver, receiver)
    with fails("ReceiverWait"):
        waiting.result(PATIENCE)
    socket.create_server((LOOPBACK, port)).close()


def test_finalizing_wakes_a_thread_that_waits_for_a_frame_and_closes_the_connections(network):
    receiver, peer = network.receiver_with_peers()
    receiving = in_background(api.ReceiverRecvSubgraph, receiver)
    with pytest.raises(TimeoutError):
        receiving.result(0.05)
    on_another_thread(api.FinalizeReceiver, receiver)
    with fails("RecvSubgraph"):
        receiving.result(PATIENCE)
    assert peer.recv(1) == b""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_a_receiver_binds_only_the_address_that_it_is_given(network):
    # Binding every address would collide with this listener.
    with socket.create_server(("127.0.0.2", unused_port())) as neighbor:
        port = neighbor.getsockname()[1]
        waiting = in_background(api.ReceiverWait, network.receiver(), LOOPBACK, port, 1)
        assert network.connect(port, waiting) and waiting.exception(PATIENCE) is None

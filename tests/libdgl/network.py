"""Senders and receivers on loopback, with plain sockets to play the other side."""

import contextlib
import socket
import time

from .binding import Failure, Handle, api
from .flows import take_all
from .support import LOOPBACK, PATIENCE, in_background, on_another_thread, unused_port

END = 1
# A time-out in seconds for tests that wait for it to pass.
BRIEF = "0.2"


class Network(contextlib.ExitStack):
    """Makes the ends of connections, and closes them all on exit."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.monkeypatch = monkeypatch

    def create(self, create, finalize, timeout):
        with self.monkeypatch.context() as patch:
            patch.delenv("DYNGRAD_DGL_TIMEOUT", raising=False)
            if timeout is not None:
                patch.setenv("DYNGRAD_DGL_TIMEOUT", timeout)
            handle = create()
        self.callback(finalize_if_open, finalize, handle)
        return handle

    def sender(self, *ports, timeout=None):
        """Its receivers have the ids 0, 1 and so on. It is not connected yet."""
        sender = self.create(api.SenderCreate, api.FinalizeSender, timeout)
        for receiver_id, port in enumerate(ports):
            api.SenderAddReceiver(sender, LOOPBACK, port, receiver_id)
        return sender

    def receiver(self, timeout=None):
        return self.create(api.ReceiverCreate, api.FinalizeReceiver, timeout)

    def bound_socket(self):
        """A socket that holds a port but does not listen yet, and that port."""
        bound = self.enter_context(socket.socket())
        bound.settimeout(PATIENCE)
        bound.bind((LOOPBACK, 0))
        return bound, bound.getsockname()[1]

    def sender_with_peer(self, timeout=None):
        """A connected sender, and the socket that gets its frames."""
        listener, port = self.bound_socket()
        listener.listen()
        sender = self.sender(port, timeout=timeout)
        api.SenderConnect(sender)
        peer = self.enter_context(listener.accept()[0])
        peer.settimeout(PATIENCE)
        return sender, peer

    def connect(self, port, waiting):
        """A socket connected to a receiver as soon as it listens, or None if it has stopped `waiting`."""
        while not waiting.done():
            with contextlib.suppress(ConnectionError):
                return self.enter_context(socket.create_connection((LOOPBACK, port), PATIENCE))
            time.sleep(0.001)

    def receiver_with_peers(self, count=1, timeout=None):
        """A receiver, then the sockets that it takes for its senders."""
        # On a busy machine a brief time-out can pass before the peers connect.
        for _ in range(20):
            receiver, port = self.receiver(timeout), unused_port()
            waiting = in_background(api.ReceiverWait, receiver, LOOPBACK, port, count)
            peers = [self.connect(port, waiting) for _ in range(count)]
            if waiting.exception(PATIENCE) is None:
                return receiver, *peers
        raise waiting.exception()


def finalize_if_open(finalize, handle):
    with contextlib.suppress(Failure):
        on_another_thread(finalize, handle)


def send(sender, flow, receiver_id=0, kind="readonly"):
    graph = flow.graph.build(kind)
    api.SenderSendSubgraph(sender, receiver_id, graph, *flow.lists)
    api.GraphFree(graph)


def receive(receiver):
    """The next flow, or END."""
    result = on_another_thread(api.ReceiverRecvSubgraph, receiver)
    if not isinstance(result, Handle):
        return result
    [flow] = take_all(result)
    return flow


def read_to_end(peer):
    with peer.makefile("rb") as stream:
        return stream.read()

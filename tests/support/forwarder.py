"""Passes connections from one socket to another, until it is stopped.

As a program, `forwarder.py PORT PATH` leads from a TCP port to a Unix socket.
"""

import socket
import sys
import threading
from contextlib import suppress


def unix_listener(path):
    return socket.create_server(str(path), family=socket.AF_UNIX)


def connect(address):
    """To a (host, port) pair or a Unix socket's path."""
    if isinstance(address, tuple):
        return socket.create_connection(address)
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(address))
    return connection


class Forwarder:
    def __init__(self, listener, target):
        self._listener, self._target = listener, target
        self._open = {listener}

    def __enter__(self):
        threading.Thread(target=self.serve, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def serve(self):
        with suppress(OSError), self._listener:
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._join, args=[client], daemon=True).start()

    def stop(self):
        """Refuse new connections, and cut those that are open."""
        for each in (self._listener, *self._open.copy()):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _join(self, client):
        with client, connect(self._target) as server:
            self._open |= {client, server}
            back = threading.Thread(target=_copy, args=[server, client], daemon=True)
            back.start()
            _copy(client, server)
            back.join()
            self._open -= {client, server}


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    forwarder = Forwarder(socket.create_server(("", int(sys.argv[1]))), sys.argv[2])
    print("listening", flush=True)
    forwarder.serve()

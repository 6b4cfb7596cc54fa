"""The soak's socket programs. Each ends with an error that says "is wrong" if its data is.

    peer.py tcp-server PORT      sends back what it gets
    peer.py tcp-client PORT      sends h0 random bytes
    peer.py echo-client PORT     sends h0 random datagrams, each until it comes back
"""

import contextlib
import random
import socket
import sys

PIECES = 40


def tcp_server(port):
    with socket.create_server(("", port)) as listener:
        print("ready", flush=True)
        connection, _ = listener.accept()
        while data := connection.recv(1 << 16):
            connection.sendall(data)


def tcp_client(port):
    with socket.create_connection(("h0", port)) as connection:
        for _ in range(PIECES):
            sent = random.randbytes(random.randint(1, 20_000))
            connection.sendall(sent)
            received = connection.recv(len(sent), socket.MSG_WAITALL)
            assert sent.startswith(received), "the stream is wrong"
            assert received == sent, "the stream has ended early"


def echo_client(port):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.connect(("h0", port))
        link.settimeout(0.2)
        sent = set()
        for _ in range(PIECES):
            datagram, answer = random.randbytes(random.randint(8, 8000)), None
            sent.add(datagram)
            while answer != datagram:
                link.send(datagram)
                with contextlib.suppress(TimeoutError):
                    while (answer := link.recv(1 << 16)) != datagram:
                        assert answer in sent, "an echo is wrong"


if __name__ == "__main__":
    roles = {"tcp-server": tcp_server, "tcp-client": tcp_client, "echo-client": echo_client}
    roles[sys.argv[1]](int(sys.argv[2]))

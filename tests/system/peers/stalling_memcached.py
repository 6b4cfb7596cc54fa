"""A memcached with one value, whose threads stall on request, and which has newer commands.

Each descriptor stands for a thread. One that reads a `set` stalls, and another takes over until
`version` lets the first go on. A datagram that it does not otherwise know is a write.
"""

import socket
import sys


def reply(thread, request, text):
    datagram, sender = request
    thread.sendmsg([datagram[:6], bytes(2), text, b"\r\n"], [], 0, sender)


thread = socket.socket(type=socket.SOCK_DGRAM)
thread.bind(("0.0.0.0", int(sys.argv[sys.argv.index("-U") + 1])))
value, gets = b"old", 0
while True:
    request = thread.recvfrom(65536)
    text = request[0][8:]
    if text == b"get k\r\n":
        gets += 1
        reply(thread, request, b"VALUE k 0 3\r\n%s\r\nEND" % value)
    elif text == b"stats\r\n":
        reply(thread, request, b"STAT cmd_get %d\r\nEND" % gets)
    elif text == b"mn\r\n":
        reply(thread, request, b"MN")
    elif text.startswith(b"set k "):
        stalled, write, thread = thread, request, thread.dup()
    elif text == b"version\r\n":
        value = b"new"
        if b"noreply" not in write[0]:
            reply(stalled, write, b"STORED")
        reply(thread, request, b"VERSION 9")
        thread.close()
        thread = stalled
    else:
        value = b"new"
        reply(thread, request, b"OK")

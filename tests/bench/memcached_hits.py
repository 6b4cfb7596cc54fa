"""Measures, in simulated time, how much of a link the memcached ikernel's hits fill.

A thousand values are cached, and then gets for them arrive in random order, just often enough for
their replies to fill the link. The share is that of the replies which leave, on the wire.
"""

import random
import struct
import sys
import tempfile
from pathlib import Path

from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether

from feeding import Feed
from frames import RECORDING_STARTS, inbound, outbound, pcap

KEYS = 1000
GETS = 20_000
WIRE_OVERHEAD_BYTES = 24  # preamble, FCS and gap
HEADER = struct.pack(">4H", 1, 0, 1, 0)
GOAL = 0.99

# Key bytes, value bytes, Gb/s. The first is the figure that NICA published.
LOADS = [(16, 16, 40), (16, 16, 100), (16, 100, 100), (64, 16, 100), (64, 1024, 100)]


def wire_bits(frame):
    return 8 * (len(frame) + WIRE_OVERHEAD_BYTES)


def measure(feed, key_bytes, value_bytes, gbps):
    chance = random.Random(1)
    keys = [b"key%0*d" % (key_bytes - 3, number) for number in range(KEYS)]
    values = {key: HEADER + b"VALUE %s 0 %d\r\n%s\r\nEND\r\n"
              % (key, value_bytes, chance.randbytes(value_bytes)) for key in keys}
    gets = {key: inbound(HEADER + b"get %s\r\n" % key) for key in keys}
    bits = wire_bits(outbound(values[keys[0]]))
    asked = chance.choices(keys, k=GETS)
    requests = [(RECORDING_STARTS + number * bits // gbps, gets[key])
                for number, key in enumerate(asked)]

    result = feed("memcached", "--host-first", "--dram", "1GiB",
                  host=[outbound(value) for value in values.values()], net=pcap(requests))
    replies, times = result.to_net[KEYS:], result.times("to-net.pcap")[KEYS:]
    known = set(values.values())
    if not all(bytes(Ether(frame)[UDP].payload) in known for frame in set(replies)):
        sys.exit("a reply is not one of the cached values")
    achieved = (len(replies) - 1) * bits / (times[-1] - times[0])
    return achieved, 1000 * achieved / bits, len(replies)


def main():
    print("key  value  link Gb/s  hits Gb/s  of the link  million hits/s  gets answered")
    shares = []
    for key_bytes, value_bytes, gbps in LOADS:
        with tempfile.TemporaryDirectory() as folder:
            achieved, rate, answered = measure(Feed(Path(folder)), key_bytes, value_bytes, gbps)
        shares.append(achieved / gbps)
        print(f"{key_bytes:3}  {value_bytes:5}  {gbps:9}  {achieved:9.2f}  {shares[-1]:11.1%}  "
              f"{rate:14.1f}  {answered / GETS:13.1%}", flush=True)
    if shares[0] < GOAL:
        sys.exit(f"hits fill less than {GOAL:.0%} of a {LOADS[0][2]} Gb/s link")


if __name__ == "__main__":
    main()

"""The cms ikernel, as a program and `nicasim feed` meet it."""

import random
import uuid
from collections import Counter

from frames import inbound, measurement, normalised, outbound
from hosts import Host
from launcher import python
from support import ON_PATH

CMS = uuid.UUID("e805b0d0-79ba-4c5d-b975-45316e452672")
READ_OUT, NEXT = 0, 1


def test_feed_counts_every_datagram_and_forwards_the_hosts(feed):
    inputs = [inbound(payload) for payload in (b"", measurement(5), measurement(5, 1400))]
    result = feed("cms", "--get", "k", "--get", "packets", net=inputs, host=[outbound()])
    assert result.registers == {"k": 256, "packets": 3}
    assert (result.to_host, normalised(result.to_net)) == ([], normalised([outbound()]))


def test_listing_the_registers_takes_nothing_from_the_read_out(up):
    with Host(up("--ikernel", "cms"), "h0") as h0:
        client = h0.client()
        instance = client.create(CMS.bytes)
        client.write(instance, READ_OUT, 0)
        values = {row["register"]: row["value"] for row in h0.rows("registers", "cms")}
        assert [client.read(instance, NEXT) for _ in range(2 * values["k"])] == [0] * 512


def test_the_server_finds_the_most_frequent_values(nicasim):
    chance = random.Random(1)
    values = [int(chance.paretovariate(0.6)) % 2**32 for _ in range(2000)]
    sender = python(f"""
import socket
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for value in {values}:
    sender.sendto(bytes(14) + value.to_bytes(4, "big"), ("h0", 1111))
""")
    result = nicasim.run("--on", "h0", "exec nica-cms-server --count 2000 --top 5 --seed 1",
                         "--ready", "output:ready", "--on", "h1", sender, env=ON_PATH)

    _, packets, *lines = result.stdout.replace("nica-cms-server: ", "").splitlines()
    assert packets == "packets=2000"
    for line, (value, count) in zip(lines, Counter(values).most_common(5), strict=True):
        found = {name: int(text) for name, text in (word.split("=") for word in line.split())}
        assert found["value"] == value
        assert count <= found["count"] <= count + len(values) // 100

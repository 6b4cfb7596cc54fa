"""The memcached ikernel: on NICA's captures, and in front of the stock server."""

import collections
import contextlib
import itertools
import random
import shlex
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from decoders import assert_checksums_valid, read_frames, ring_message
from frames import PEER_PORT, inbound, normalised, outbound
from hosts import Host
from launcher import PATIENCE, PYTHON, wait_for
from support import ROOT, program, require_tool, third_party_capture

CACHED_PORT, PLAIN_PORT, TIMER_PORT = 11211, 11212, 11213
HEADER = struct.Struct(">4H")
SERVER_OPTIONS = ["-u", "root"]  # ignored unless the tests run as root


def capture(name):
    return third_party_capture(f"nica/memcached-{name}-16.pcap")


def test_nicas_gets_are_answered_from_one_reply(feed):
    result = feed("memcached", "--fix-checksums", "--get", "0x10", "--get", "0x11", "--get", "0x15",
                  host=capture("responses"), net=capture("requests"))
    assert normalised(result.to_net) == normalised(read_frames(capture("all-responses")))
    assert result.to_host == []
    assert list(result.registers.values()) == [90, 90, 1]
    assert_checksums_valid(result.out / "to-net.pcap")


def test_nicas_set_reaches_the_host(feed):
    result = feed("memcached", "--get", "0x13", net=capture("set"))
    assert normalised(result.to_host) == normalised(read_frames(capture("set")))
    assert (result.to_net, list(result.registers.values())) == ([], [1])


def test_a_ring_gets_the_sender_and_the_request(feed):
    small, large = (HEADER.pack(1, 0, 1, 0) + b"x" * size for size in (984, 985))
    message, datagram = feed("memcached", "--ring", net=[inbound(small), inbound(large)]).to_host
    assert ring_message(message) == struct.pack(">H4B26x", PEER_PORT, 192, 0, 2, 2) + small
    assert normalised([datagram]) == normalised([inbound(large)])


def test_a_link_full_of_gets_is_answered_until_the_replies_fill_it(feed):
    key = b"k" * 16
    reply = HEADER.pack(1, 0, 1, 0) + b"VALUE %s 0 16\r\n%s\r\nEND\r\n" % (key, key)
    get = inbound(HEADER.pack(1, 0, 1, 0) + b"get %s\r\n" % key)
    result = feed("memcached", "--host-first", "--line-rate",
                  host=[outbound(reply)], net=[get] * 300)
    times = result.times("to-net.pcap")[1:]
    reply_bits = 8 * (len(outbound(reply)) + 24)
    assert len(times) == 300
    assert 299 * reply_bits / (times[-1] - times[0]) > 99


class Client:
    ids = itertools.count(1)

    def __init__(self, host, port, address="192.0.2.1"):
        self.socket = host.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        self.socket.connect((address, port))

    def send(self, text):
        request = next(self.ids) % 65536
        self.socket.send(HEADER.pack(request, 0, 1, 0) + text)
        return request

    def receive(self):
        datagram = self.socket.recv(65536)
        return HEADER.unpack_from(datagram)[0], datagram[2:]

    def ask(self, text):
        """The reply to a request that gets exactly one."""
        request = self.send(text)
        answered, reply = self.receive()
        assert answered == request
        return reply[HEADER.size - 2:]

    def replies(self, text):
        """All that comes of a request, which a server with one thread sends before it goes on."""
        request, end = self.send(text), self.send(b"mn\r\n")
        received = list(itertools.takewhile(lambda got: got[0] != end, iter(self.receive, None)))
        assert all(answered == request for answered, _ in received)
        return [reply for _, reply in received]

    def gets_served(self):
        lines = b"".join(reply[HEADER.size - 2:] for reply in self.replies(b"stats\r\n"))
        return int(lines.split(b"STAT cmd_get ")[1].split()[0])


def exchange(stream, request, awaited):
    stream.sendall(request)
    received = b""
    while awaited not in received:
        received += stream.recv(4096) or pytest.fail(f"the server hung up after {received}")
    return received


@pytest.fixture
def site(up, request):
    """Starts servers on h0, and gives clients on h1."""
    memcached = require_tool("memcached")
    testbed = up("--ikernel", "memcached", *getattr(request, "param", ()))

    with contextlib.ExitStack() as stack:
        clients = stack.enter_context(Host(testbed, "h1"))

        def serve(*command):
            server = stack.enter_context(testbed.start("h0", *command, *SERVER_OPTIONS))
            stack.callback(server.terminate)
            return server

        class Site:
            def cached(self, *options, threads=1, server_options=(), port=CACHED_PORT,
                       server_program=memcached):
                server = serve(program("nica-memcached"), "--server", server_program, "-p", port,
                               *options, "--", "-t", threads, *server_options)
                assert any("is attached" in line for line in server.stderr)
                return lambda: Client(clients, port)

            def plain(self):
                serve(memcached, "-U", PLAIN_PORT, "-p", 0, "-l", "0.0.0.0", "-t", 1)
                wait_for(lambda: f":{PLAIN_PORT:04X} " in
                         testbed.exec("h0", "cat", "/proc/net/udp").stdout)
                return lambda: Client(clients, PLAIN_PORT)

            def client(self, host, address):
                return Client(stack.enter_context(Host(testbed, host)), CACHED_PORT, address)

            def tcp(self):
                stream = clients.socket(kind=socket.SOCK_STREAM)
                wait_for(lambda: stream.connect_ex(("192.0.2.1", CACHED_PORT)) == 0)
                return stream

        yield Site()


def command(chance, keys):
    key, other = chance.choices(keys, k=2)
    data = chance.choice([b"%d" % chance.randrange(1000), b"delete %s" % other,
                          chance.randbytes(chance.choice([0, 16, 100, 1024, 1025, 2000]))])
    expiry = chance.choice([0, 0, 0, 3600, -1])
    quiet = b" noreply" if chance.random() < 0.05 else b""
    stored = b"%s %d %d %d" % (key, chance.getrandbits(32), expiry, len(data))
    verb = chance.choice([b"add", b"replace", b"append", b"prepend"])
    return chance.choice([
        *[b"set %s%s\r\n%s\r\n" % (stored, quiet, data)] * 6,
        *[b"%s %s%s\r\n%s\r\n" % (verb, stored, quiet, data)] * 4,
        b"cas %s %d%s\r\n%s\r\n" % (stored, chance.randrange(400), quiet, data),
        b"delete %s%s\r\n" % (key, quiet),
        b"incr %s 7%s\r\n" % (key, quiet),
        b"decr %s 2%s\r\n" % (key, quiet),
        b"touch %s %d%s\r\n" % (key, expiry, quiet),
        b"gat %d %s\r\n" % (expiry, key),
        b"gats %d %s %s\r\n" % (expiry, key, other),
        b"gets %s\r\n" % key,
        b"get %s %s\r\n" % (key, other),
        b"ms %s %d F5\r\n%s\r\n" % (key, len(data), data),
        b"md %s\r\n" % key,
        b"ma %s N0 J5\r\n" % key,
        b"mg %s v f%s\r\n" % (key, chance.choice([b"", b" T-1"])),
        chance.choice([b"flush_all\r\n", b"version\r\n", b"bogus\r\n",
                       b"set %s bad 0 9\r\ndelete %s\r\n" % (key, other)]),
    ])


def test_a_mix_of_all_commands_gets_the_answers_of_the_server_alone(site):
    cached, plain = site.cached("--hold-off", 20), site.plain()
    pairs = [(cached(), plain()) for _ in range(3)]
    chance = random.Random(1)
    keys = [bytes([letter]) * size for letter, size in zip(b"abcdefg", (1, 5, 16, 17, 51, 64, 65))]
    for step in range(1000):
        text = b"get %s\r\n" % chance.choice(keys)
        if chance.random() < 0.25:
            text = b"".join(command(chance, keys) for _ in range(chance.choice([1] * 9 + [3])))
        ours, theirs = chance.choice(pairs)
        assert ours.replies(text) == theirs.replies(text), (step, text)
    assert pairs[0][0].gets_served() < pairs[0][1].gets_served()


def test_repeated_gets_never_reach_the_server(site):
    client = site.cached("--max-age", 1000 * PATIENCE)()
    values = {b"key%d" % size: bytes([size % 256]) * size for size in (0, 16, 100, 1024)}
    for key, value in values.items():
        assert client.ask(b"set %s 77 0 %d\r\n%s\r\n" % (key, len(value), value)) == b"STORED\r\n"
    for key, value in list(values.items()) * 20:
        assert client.ask(b"get %s\r\n" % key) == (
            b"VALUE %s 77 %d\r\n%s\r\nEND\r\n" % (key, len(value), value))
    assert client.gets_served() == len(values)


def test_clients_that_race_never_see_a_counter_go_back(site):
    connect = site.cached("--hold-off", 1000 * PATIENCE, threads=4)
    clients = [connect() for _ in range(4)]
    keys = [b"a", b"b", b"c"]
    for key in keys:
        clients[0].ask(b"set %s 0 0 1\r\n0\r\n" % key)
    seen = collections.defaultdict(list)

    def race(seed):
        chance = random.Random(seed)
        for _ in range(300):
            key = chance.choice(keys)
            floor = max(seen[key], default=0)
            if chance.random() < 0.15:
                value = int(clients[seed].ask(b"incr %s 1\r\n" % key))
            else:
                value = int(clients[seed].ask(b"get %s\r\n" % key).split(b"\r\n")[1])
            assert value >= floor
            seen[key].append(value)

    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(race, range(len(clients))))


def wait_for_hit(client, value=b"old"):
    def is_hit():
        before = client.gets_served()
        assert value in client.ask(b"get k\r\n")
        return client.gets_served() == before
    wait_for(is_hit)


@pytest.fixture
def caching(site):
    """A client on h1. The cache has its key `k`, and would keep it to the end of the test."""
    client = site.cached("--max-age", 1000 * PATIENCE,
                         server_options=["-p", CACHED_PORT, "-l", "0.0.0.0,::"])()
    client.ask(b"set k 0 0 3\r\nold\r\n")
    wait_for_hit(client)
    return client


SET_NEW = b"set k 0 0 3\r\nnew\r\n"


@pytest.mark.parametrize("host, address", [
    ("h0", "127.0.0.1"), ("h0", "192.0.2.1"), ("h0", "::1"), ("h1", "2001:db8::1")])
def test_a_datagram_that_passes_no_ikernel_leaves_nothing_stale(site, caching, host, address):
    assert site.client(host, address).ask(SET_NEW) == b"STORED\r\n"
    assert b"new" in caching.ask(b"get k\r\n")


@pytest.mark.parametrize("quiet", [b"", b" noreply"])
def test_a_write_in_fragments_leaves_nothing_stale(caching, quiet):
    caching.replies(b"set k 0 0 10000%s\r\n%s\r\n" % (quiet, bytes(10000)))
    assert caching.replies(b"get k\r\n")[0][HEADER.size - 2:].startswith(b"VALUE k 0 10000\r\n")


@pytest.mark.parametrize("request_, answer, value", [
    (SET_NEW, b"STORED", b"new"),
    (b"get k\r\nset k 0 0 3 noreply\r\nnew\r\nmn\r\n", b"MN\r\n", b"new"),
    (b"ms k 3 MA\r\nnew\r\n", b"HD", b"oldnew"),
    (b"delete k\r\n", b"DELETED", None),
    (b"mg k T-1\r\n", b"HD", None),
    (b"flush_all\r\n", b"OK", None),
    (struct.pack(">2BH2BHI12x8x", 0x80, 1, 1, 8, 0, 0, 12) + b"knew", b"\x81\x01", b"new"),
], ids=["set", "noreply", "meta", "delete", "touch", "flush", "binary"])
def test_a_write_over_tcp_leaves_nothing_stale(site, caching, request_, answer, value):
    exchange(site.tcp(), request_, answer)
    assert caching.ask(b"get k\r\n") == (
        b"VALUE k 0 %d\r\n%s\r\nEND\r\n" % (len(value), value) if value else b"END\r\n")


def test_a_write_whose_data_comes_after_the_hold_off_leaves_nothing_stale(site, caching):
    stream = site.tcp()
    exchange(stream, b"mn\r\n" + SET_NEW[:-4], b"MN")
    wait_for_hit(caching)
    exchange(stream, SET_NEW[-4:], b"STORED")
    assert b"new" in caching.ask(b"get k\r\n")


def test_an_expiry_that_was_given_over_tcp_is_kept(site, caching):
    stream = site.tcp()
    exchange(stream, b"touch k 3\r\n", b"TOUCHED")

    def has_expired():
        at_the_server = exchange(stream, b"get k\r\n", b"END\r\n") == b"END\r\n"
        assert caching.ask(b"get k\r\n") == b"END\r\n" or not at_the_server
        return at_the_server
    wait_for(has_expired)


def test_nothing_is_cached_once_a_client_has_begun_a_tls_handshake(site, caching):
    exchange(site.tcp(), b"\x16\r\n", b"ERROR")
    before = caching.gets_served()
    for _ in range(3):
        assert b"old" in caching.ask(b"get k\r\n")
    assert caching.gets_served() == before + 3


def test_reads_by_other_paths_leave_the_cache_alone(site, caching):
    stream = site.tcp()
    exchange(stream, b"set other 0 0 1\r\nx\r\n", b"STORED")
    exchange(stream, b"get other\r\n", b"END")
    wait_for_hit(caching)
    assert b"old" in exchange(stream, b"get k\r\n", b"END")
    assert b"old" in site.client("h0", "127.0.0.1").ask(b"get k\r\n")
    before = caching.gets_served()
    assert b"old" in caching.ask(b"get k\r\n")
    assert caching.gets_served() == before


def test_a_reply_to_a_request_in_fragments_empties_the_cache(caching):
    """The ikernel could take it for the reply to a later request with the same id."""
    caching.replies(b"get k" + b" absent" * 2000 + b"\r\n")
    before = caching.gets_served()
    assert b"old" in caching.ask(b"get k\r\n")
    assert caching.gets_served() == before + 1


def test_a_value_that_looks_like_an_unknown_command_leaves_the_cache_alone(caching):
    assert caching.ask(b"set a\tb 0 0 12\r\nswap k\r\nswap\r\n") == b"STORED\r\n"
    before = caching.gets_served()
    assert b"old" in caching.ask(b"get k\r\n")
    assert caching.gets_served() == before


@pytest.mark.parametrize("site", [(), ("--clock", "sim")], ids=["wall", "sim"], indirect=True)
def test_caching_resumes_after_a_write_without_a_reply(site):
    client = site.cached("--hold-off", 100, server_options=["-p", CACHED_PORT])()
    site.tcp().sendall(b"set k 0 0 3 noreply\r\nold\r\n")
    wait_for(lambda: b"old" in client.ask(b"get k\r\n"))
    wait_for_hit(client)


@pytest.fixture
def stalling(site, tmp_path):
    """Like `caching`, in front of peers/stalling_memcached.py."""
    server = tmp_path / "memcached"
    words = [str(PYTHON), str(ROOT / "tests/system/peers/stalling_memcached.py")]
    server.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    server.chmod(0o755)
    client = site.cached("--max-age", 1000 * PATIENCE, server_program=server)()
    wait_for_hit(client)
    return client


def wait_out_a_hold_off(site):
    """By the card's clock, which another instance shows."""
    timer = site.cached(port=TIMER_PORT)()
    timer.replies(b"set k 0 0 3 noreply\r\nold\r\n")
    wait_for_hit(timer)


@pytest.mark.parametrize("host, address", [("h1", "192.0.2.1"), ("h0", "127.0.0.1")])
@pytest.mark.parametrize("quiet", [b"", b" noreply"])
def test_a_write_that_stalls_for_the_hold_off_leaves_nothing_stale(site, stalling, host, address,
                                                                   quiet):
    site.client(host, address).replies(b"set k 0 0 3%s\r\nnew\r\n" % quiet)
    wait_out_a_hold_off(site)
    before = stalling.gets_served()
    for _ in range(2):
        assert b"old" in stalling.ask(b"get k\r\n")
    assert stalling.gets_served() == before + 2
    stalling.ask(b"version\r\n")
    wait_for_hit(stalling, b"new")


@pytest.mark.parametrize("text", [
    b"swap k\r\n", b"mg k Z\r\n", b"md other Z\r\n", b"get k\r\nswap k\r\n", b"\x16\r\n",
    b"set other 0 0 12\r\nset a 0 0 99\r\nswap k\r\n"])
def test_a_command_or_flag_that_is_unknown_counts_as_a_write(stalling, text):
    assert stalling.ask(text) == b"OK\r\n"
    wait_for_hit(stalling, b"new")


@pytest.mark.parametrize("options, complaint", [
    (["--server", "absent"], "cannot run absent: No such file"),
    (["--log-dram", "11"], "--log-dram must be from 12 to 31"),
])
def test_the_launcher_names_mistakes(options, complaint):
    result = subprocess.run([program("nica-memcached"), *options], capture_output=True, text=True)
    assert result.returncode != 0 and complaint in result.stderr


def test_the_server_does_not_start_without_its_cache(nicasim):
    result = nicasim.run("--ikernel", "echo", "--on", "h0",
                         f"'{program('nica-memcached')}' --server {require_tool('memcached')} "
                         "-- -u root", status=None)
    assert result.returncode != 0
    assert "cannot create the memcached ikernel on eth0" in result.stderr

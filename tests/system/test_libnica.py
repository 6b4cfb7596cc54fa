"""libnica, and custom rings from end to end."""

import ctypes
import errno
import json
import os
import signal
import socket
import subprocess
import threading

import pytest

import nica_protocol as nica
from launcher import PATIENCE, PYTHON, named_drops, read_stats
from support import BUILD, ON_PATH, require_tool

LIBRARY = BUILD / "lib/libnica.so"


def test_only_the_api_is_exported():
    listing = subprocess.check_output(
        [require_tool("nm"), "-D", "--defined-only", "--format=just-symbols", LIBRARY], text=True)
    assert set(listing.split()) == {
        *(f"ik_{name}"
          for name in "create_attrs destroy attach detach write read axi_read".split()),
        *(f"custom_ring_{name}"
          for name in "create destroy handle reg_mr post_recv post_recv_attr poll_cq".split())}


@pytest.mark.parametrize("language, standard", [("c", "c99"), ("c", "c17"), ("c++", "c++11")])
@pytest.mark.parametrize("header", ["nica.h", "nica-compat/infiniband/driver.h"])
def test_the_headers_stand_alone(language, standard, header):
    subprocess.run([require_tool("cc"), "-x", language, f"-std={standard}", "-Wall", "-Wextra",
                    "-Wshadow", "-pedantic", "-Werror", "-fsyntax-only", f"-I{BUILD}/include", "-"],
                   input=f"#include <{header}>\n", text=True, check=True)


def test_the_api_on_a_card(nicasim, tmp_path):
    nicasim.run("--out", tmp_path, "--on", "h0", "libnica-checks", env=ON_PATH)
    assert read_stats(tmp_path)["hosts"]["h0"]["hca"]["open_objects"] == 0


@pytest.fixture
def library(monkeypatch, tmp_path):
    monkeypatch.setenv("NICA_MANAGER_SOCKET", str(tmp_path / "manager"))
    library = ctypes.CDLL(LIBRARY, use_errno=True)
    library.ik_create_attrs.restype = ctypes.c_void_p
    return library


def create(library):
    return ctypes.c_void_p(library.ik_create_attrs(b"eth0", nica.THRESHOLD, None))


def test_no_manager_is_an_errno(library):
    assert (create(library).value, ctypes.get_errno()) == (None, errno.ECONNREFUSED)


@pytest.mark.parametrize("answer, expected", [
    (None, errno.ETIMEDOUT),
    (b"", errno.ENOTCONN),
    (nica.HEADER.pack(nica.RPC, 4, 0, 0) + b"\0", errno.ENOTCONN),
    (nica.request(nica.DESTROY, bytes(4), flags=0), errno.EPROTO),
    (nica.request(nica.RPC, bytes(4), flags=1), errno.EPROTO),
    (nica.request(nica.RPC, bytes(8), flags=0), errno.EPROTO),
], ids=["silent", "gone", "cut-short", "opcode", "flag", "length"])
def test_a_failing_manager_is_an_errno(library, monkeypatch, tmp_path, answer, expected):
    if answer is None:
        monkeypatch.setenv("NICA_TIMEOUT_MS", "2000")
    requests = []

    def manager():
        with listener.accept()[0] as connection:
            requests.append(nica.receive_message(connection))
            connection.sendall(nica.request(nica.CREATE_ATTRS, nica.words(8, 5), flags=0))
            requests.append(nica.receive_message(connection))
            if answer is None:
                connection.recv(1)
            else:
                connection.sendall(answer)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "manager"))
        listener.listen()
        thread = threading.Thread(target=manager, daemon=True)
        thread.start()
        ik = create(library)
        assert (library.ik_write(ik, 0x24, 7), ctypes.get_errno()) == (-1, expected)
        assert (library.ik_write(ik, 0x24, 7), ctypes.get_errno()) == (-1, errno.ENOTCONN)
        assert library.ik_destroy(ik) == 0
        thread.join()
    assert requests == [(9, 40, 1, 0, nica.creation(nica.THRESHOLD)),
                        (3, 16, 1, 0, nica.words(5, 0x24, 7, 1))]


def test_a_ring_carries_200000_messages_of_every_length_in_order(nicasim, tmp_path):
    result = nicasim.run("--out", tmp_path,
                         "--on", "h0", "ring-stream receive 200000", "--ready", "output:ready",
                         "--on", "h1", "ring-stream send 200000", env=ON_PATH)
    assert "received 200000\n" in result.stdout
    assert named_drops(read_stats(tmp_path)) == {}


@pytest.mark.parametrize("credits", [0, 100])
@pytest.mark.parametrize("ignore_credits, drop", [(0, "drops.may_not_send"),
                                                  (1, "n2h.drops.ring_no_credit")])
def test_messages_without_credit_are_named_drops(nicasim, tmp_path, credits, ignore_credits, drop):
    result = nicasim.run(
        "--out", tmp_path,
        "--serve", "h0", f"exec ring-stream starve {credits}", "--ready", "output:ready",
        "--on", "h0", f"nicactl write passthrough ignore_credits {ignore_credits} && echo set",
        "--ready", "output:set",
        "--on", "h1", "nica-load h0 --count 1000", env=ON_PATH)
    assert f"received {credits}\n" in result.stdout
    name = f"hosts.h0.fpga.slots.passthrough.{drop}"
    assert named_drops(read_stats(tmp_path)) == {name: 1000 - credits}


def test_under_a_flood_sent_equals_delivered_plus_named_drops(nicasim, tmp_path):
    server = "exec nica-threshold-server --ring --ring-size 16 --json server.json"
    nicasim.run("--out", "out", "--serve", "h0", server, "--ready", "output:ready",
                "--on", "h1", "nica-load h0 --count 50000", cwd=tmp_path, env=ON_PATH)
    delivered = json.loads((tmp_path / "server.json").read_text())["received"]
    assert 16 <= delivered < 50000
    assert delivered + sum(named_drops(read_stats(tmp_path / "out")).values()) == 50000


# Outlives the testbed, to see what a program sees.
SURVIVOR = """
import ctypes, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
nica = ctypes.CDLL(sys.argv[1], use_errno=True)
nica.ik_create_attrs.restype = nica.custom_ring_create.restype = ctypes.c_void_p
ik = ctypes.c_void_p(nica.ik_create_attrs(b"eth0", bytes.fromhex(sys.argv[2]), None))
ring = ctypes.c_void_p(nica.custom_ring_create(ik, 8))
completion = ctypes.create_string_buffer(256)
print(nica.custom_ring_poll_cq(ring, 1, completion), flush=True)
while nica.custom_ring_poll_cq(ring, 1, completion) == 0:
    pass
print(ctypes.get_errno(), nica.ik_write(ik, 0x24, 1), ctypes.get_errno(),
      nica.custom_ring_destroy(ring), nica.ik_destroy(ik))
"""


def test_a_dead_simulator_gives_errors(nicasim, up):
    with up().start("h0", PYTHON, "-c", SURVIVOR, LIBRARY, nica.THRESHOLD.hex()) as client:
        assert client.stdout.readline() == "0\n"
        (simulator,) = nicasim.pids("nicasim-sim")
        os.kill(simulator, signal.SIGKILL)
        assert client.communicate(timeout=PATIENCE)[0] == f"{errno.EIO} -1 {errno.ENOTCONN} 0 0\n"

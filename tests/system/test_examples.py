"""The example programs and nicactl."""

import json
import subprocess

import pytest

from launcher import read_stats
from support import ON_PATH, program


@pytest.mark.parametrize("mode, count", [("--ring", 3000), ("", 100)], ids=["ring", "socket"])
@pytest.mark.parametrize("role", ["--on", "--serve"])
def test_the_threshold_server_agrees_with_the_client(nicasim, tmp_path, role, mode, count):
    end = f"--count {count}" if role == "--on" else ""
    nicasim.run(role, "h0", f"exec nica-threshold-server {mode} {end} -v 600 --json server.json",
                "--ready", "output:ready",
                "--on", "h1", f"nica-load h0 --count {count} --threshold 600 --json client.json",
                cwd=tmp_path, env=ON_PATH)
    server, client = (json.loads((tmp_path / f"{name}.json").read_text())
                      for name in ("server", "client"))
    assert 0 < client["passing"] < client["sent"] == count
    assert server == {
        "received": client["passing"], "received_sum": client["passing_sum"], "socket_drops": 0,
        "seen": count, "sum": client["sum"], "min": client["min"], "max": client["max"],
        "below_threshold": count - client["passing"], "backpressure_drops": 0}


def test_the_passthrough_server_prints_what_its_ring_gets(nicasim, tmp_path):
    result = nicasim.run("--out", tmp_path,
                         "--serve", "h0", "exec nica-passthrough-server", "--ready", "output:ready",
                         "--on", "h1", "echo hello | nc -u -q0 h0 1111", env=ON_PATH)
    assert result.stdout.split() == ["ready", "hello"]
    assert read_stats(tmp_path)["hosts"]["h0"]["hca"]["messages_received"] == 1


def test_the_echo_server_answers_from_the_card(nicasim):
    result = nicasim.run("--serve", "h0", "exec nica-echo-server -p 7777",
                         "--ready", "output:ready",
                         "--on", "h1", "nica-load h0 -p 7777 --echo --size 1400 --count 500",
                         env=ON_PATH)
    assert " echoed=500\n" in result.stdout


def test_the_client_notices_a_missing_echo(nicasim):
    result = nicasim.run("--serve", "h0", "exec nica-echo-server --sockperf",
                         "--ready", "output:ready",
                         "--on", "h1", "nica-load h0 --echo --timeout 1", env=ON_PATH, status=1)
    assert "datagram 0 got no answer" in result.stderr


@pytest.mark.parametrize("command, status, complaint", [
    ("nica-load", 2, "HOST is missing"),
    ("nica-load 127.0.0.1 --count=-1", 2, "--count must be from 0 to"),
    ("nica-load 127.0.0.1 --size 17", 2, "--size must be from 18 to"),
    ("nica-echo-server --port 65536", 2, "--port must be from 1 to 65535"),
    ("nica-threshold-server", 1, "cannot create the threshold ikernel on eth0: Connection refused"),
    ("nicactl", 2, "no command given"),
    ("nicactl list", 2, "no command 'list'"),
    ("nicactl read 0", 2, "usage: nicactl read INSTANCE REGISTER"),
    ("nicactl flows", 1, "the manager at absent: Connection refused"),
])
def test_mistakes_are_named(tmp_path, command, status, complaint):
    name, *arguments = command.split()
    result = subprocess.run([program(name), *arguments], env={"NICA_MANAGER_SOCKET": "absent"},
                            cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, complaint in result.stderr) == (status, True), result.stderr


def test_nicactl_shows_and_changes_a_running_server(up):
    testbed = up()

    def nicactl(*arguments, status=0):
        return testbed.exec("h0", program("nicactl"), *arguments, status=status)

    def rows(*arguments):
        return json.loads(nicactl("--json", *arguments).stdout)

    with testbed.start("h0", program("nica-threshold-server"), "-v", "7", "--ring", "--ring-size",
                       "500", "--count", "20") as server:
        assert server.stdout.readline() == "ready\n"
        assert {"ikernel": "threshold", "in_use": 1, "instances": 64} in rows("slots")
        (instance,), (flow,), (ring,) = rows("ikernels"), rows("flows"), rows("rings")
        assert instance["ikernel"] == "threshold"
        assert (flow["address"], flow["port"], ring["credit_limit"]) == ("192.0.2.1", 1111, 500)
        assert instance["instance"] == flow["instance"] == ring["instance"]
        assert nicactl("flows").stdout.splitlines()[1].startswith("192.0.2.1  1111  ")

        assert nicactl("read", "threshold", "threshold").stdout == "7\n"
        nicactl("write", instance["instance"], "0x24", "0xffffffff")
        values = {row["register"]: row["value"] for row in rows("registers", "threshold")}
        assert (values["threshold"], values["ring_id"]) == (0xffffffff, ring["ring"])

        assert "sum_low" in nicactl("read", "threshold", "sum", status=1).stderr
        assert "no register 0x99" in nicactl("read", "threshold", "0x99", status=1).stderr
        assert "no instance 'echo'" in nicactl("read", "echo", "0", status=1).stderr
        assert "'1e3' is not a number" in nicactl("write", "threshold", "0", "1e3", status=2).stderr

        testbed.exec("h1", program("nica-load"), "h0", "--count", "20")
        assert " below_threshold=20 " in server.stdout.read()

    counters = {row["counter"]: row["value"] for row in rows("counters")}
    assert counters["n2h.steered"] == counters["slots.threshold.drops.below_threshold"] == 20
    assert 0 not in counters.values()
    assert rows("counters", "n2h.drops.overflow") == [{"counter": "n2h.drops.overflow", "value": 0}]


def test_nicactl_lists_the_registers_although_one_refuses_a_read(nicasim):
    result = nicasim.run("--ikernel", "cms", "--serve", "h0", "exec nica-cms-server >&2",
                         "--ready", "output:ready", "--on", "h0", "nicactl --json registers cms",
                         env=ON_PATH)
    values = {row["register"]: row["value"] for row in json.loads(result.stdout)}
    assert values["next"] is None and values["packets"] == 0

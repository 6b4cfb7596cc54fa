"""up, exec and down, and every way in which a testbed can end."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import rogue
from launcher import PATIENCE, WITHOUT_IPV6, ping, python, read_stats, time_out, wait_for
from support import BUILD, program, require_tool

RESULTS = ["stats.json", "waves.fst", "wire.pcapng"]


def tool_output(name, *arguments):
    command = [require_tool(name), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def assert_capture_has_the_ping(directory):
    assert "Echo (ping) reply" in tool_output("tshark", "-r", directory / "wire.pcapng")


def assert_results_are_readable(directory):
    assert sorted(os.listdir(directory)) == RESULTS
    assert read_stats(directory)["cycles_evaluated"] > 0
    assert_capture_has_the_ping(directory)
    waves = tool_output("fst2vcd", directory / "waves.fst")
    assert "$scope module h0" in waves and "$scope module h1" in waves
    assert waves.count("\n#") > 100


@pytest.fixture
def traced_run(nicasim, tmp_path):
    """A run in full swing, with a server and a process that has left its session."""
    run = nicasim.start(
        "run", "--out", tmp_path, "--waves", "--pcap", "--ikernel", "echo",
        "--serve", "h0", "(setsid sleep 999 &); sleep 999",
        "--on", "h1", f"{ping('h0')} >&2; echo pinged; sleep 999")
    assert run.stdout.readline() == "pinged\n", run.stderr.read()
    return run


def finish(run):
    stderr = run.communicate(timeout=PATIENCE)[1]
    return run.returncode, stderr


@pytest.mark.parametrize("send, number", [
    (os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.killpg, signal.SIGHUP),
    (os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL),
], ids=["ctrl-c", "term", "hangup", "kill", "kill-job"])
def test_a_signalled_run_leaves_readable_results(nicasim, traced_run, tmp_path, send, number):
    send(traced_run.pid, number)
    assert finish(traced_run)[0] == -number
    if number == signal.SIGKILL:
        wait_for(lambda: not nicasim.processes())
    assert_results_are_readable(tmp_path)


@pytest.mark.parametrize("name, number, message", [
    ("nicasim", signal.SIGKILL, "the supervising process was ended by SIGKILL"),
    ("nica-manager", signal.SIGKILL, "was ended by SIGKILL"),
    ("nicasim-sim", signal.SIGTERM, "the simulator received SIGTERM"),
])
def test_losing_a_part_is_a_fault(nicasim, traced_run, tmp_path, name, number, message):
    os.kill(next(pid for pid in nicasim.pids(name) if pid != traced_run.pid), number)
    status, stderr = finish(traced_run)
    assert status == 125 and message in stderr
    assert_results_are_readable(tmp_path)


def test_a_run_that_is_taken_down_does_not_pass_for_a_success(nicasim, traced_run, tmp_path):
    nicasim("down", tmp_path, status=128 + signal.SIGTERM)
    assert finish(traced_run)[0] == 128 + signal.SIGTERM
    assert_results_are_readable(tmp_path)


def test_a_killed_simulator_leaves_the_capture_so_far(nicasim, traced_run, tmp_path):
    (simulator,) = nicasim.pids("nicasim-sim")
    wait_for(lambda: ") S " in Path(f"/proc/{simulator}/stat").read_text())
    os.kill(simulator, signal.SIGKILL)
    status, stderr = finish(traced_run)
    assert status == 125 and "the simulator was ended by SIGKILL" in stderr
    assert_capture_has_the_ping(tmp_path)
    assert os.listdir(tmp_path) == ["wire.pcapng"]


def test_a_timeout_gives_124_and_ends_even_a_stubborn_command(nicasim, tmp_path):
    stubborn = f"trap '' TERM; {ping('h0')} && echo pinged; sleep 999"
    result = time_out(nicasim.run, "--out", tmp_path, "--waves", "--pcap", "--ikernel", "echo",
                      "--on", "h1", stubborn, once=lambda result: "pinged" in result.stdout)
    assert "outlived SIGTERM" in result.stderr
    assert_results_are_readable(tmp_path)


def test_a_failed_rtl_assertion_gives_125_and_readable_results(nicasim, tmp_path):
    break_stream = python(f"""
import ctypes, signal, struct
nica = ctypes.CDLL({str(BUILD / "lib/libnica.so")!r})
nica.ik_create_attrs.restype = ctypes.c_void_p
ikernel = nica.ik_create_attrs(b"eth0", {rogue.UUID.bytes!r}, struct.pack("II", 8, 0))
nica.ik_write(ctypes.c_void_p(ikernel), 9, 1)
signal.pause()
""")
    result = nicasim.run("--ikernel", rogue.PLUGIN, "--out", tmp_path, "--waves", "--pcap",
                         "--on", "h1", f"{ping('h0')} && echo pinged",
                         "--ready", "output:pinged", "--on", "h0", break_stream, status=125)
    assert "port to_host breaks the rule only_the_last_beat_is_short" in result.stderr
    assert_results_are_readable(tmp_path)


def test_a_full_disk_is_a_fault_that_names_the_file(nicasim, tmp_path):
    (tmp_path / "wire.pcapng").symlink_to("/dev/full")
    result = nicasim.run("--out", tmp_path, "--pcap", "--on", "h0", "true", status=125)
    assert "wire.pcapng: No space left on device" in result.stderr


def test_an_unknown_ikernel_stops_run_and_up_before_any_command(nicasim, tmp_path):
    result = nicasim.run("--ikernel", "nonesuch", "--on", "h0", "echo ran", status=2)
    assert "nonesuch" in result.stderr and result.stdout == ""
    result = nicasim("up", "--ikernel", "nonesuch", "--out", tmp_path, status=2)
    assert "nonesuch" in result.stderr
    assert os.listdir(tmp_path) == []


def test_exec_stands_for_its_program(up, tmp_path):
    testbed = up()
    script = 'hostname; pwd -P; umask; echo "$WORD" "$@"; cat; exit 5'
    result = testbed.exec("h1", "sh", "-c", script, "sh", "", "$x; y", status=5, cwd=tmp_path,
                          umask=0o077, env={"WORD": "w" * 100_000}, input="typed")
    assert result.stdout.splitlines() == [
        "h1", str(tmp_path), "0077", "w" * 100_000 + "  $x; y", "typed"]
    assert "No such file" in testbed.exec("h0", "no-such-program", status=127).stderr
    assert "no host 'h7'" in testbed.exec("h7", "true", status=125).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_to_exec_reaches_its_program(nicasim, up, number):
    client = up().start("h0", "sleep", "999")
    wait_for(lambda: nicasim.pids("sleep"))
    client.send_signal(number)
    assert finish(client)[0] == -number
    wait_for(lambda: not nicasim.pids("sleep"))


def test_a_command_can_reach_another_host_through_exec(unprivileged):
    hop = '"$NICASIM" exec "$NICASIM_DIR" h1 -- hostname'
    result = unprivileged.run("--on", "h0", hop, env={"NICASIM": str(unprivileged.command[-1])})
    assert result.stdout == "h1\n"


def test_down_ends_everything_and_frees_the_directory(nicasim, up):
    testbed = up()
    assert "is running in" in nicasim("up", "--out", testbed.directory, status=125).stderr
    testbed.exec("h0", "sh", "-c", "setsid sleep 999 >&- 2>&- &")
    waiting = testbed.start("h1", "sh", "-c", "echo started; exec sleep 999")
    assert waiting.stdout.readline() == "started\n"
    testbed.exec("h1", "sh", "-c", ping("h0"))

    assert testbed.down()["hosts"]["h0"]["kernel"]["rx"]["delivered"] >= 1
    assert finish(waiting)[0] == 128 + signal.SIGTERM
    nicasim.assert_clean()
    assert sorted(os.listdir(testbed.directory)) == ["nicasim.log", "stats.json"]
    assert "no testbed is running" in testbed.exec("h0", "true", status=125).stderr
    nicasim.run("--out", testbed.directory, "--on", "h0", "true")


def test_a_directory_may_have_a_long_name(nicasim, tmp_path):
    hop = f'"{program("nicasim")}" exec "$NICASIM_DIR" h1 -- hostname'
    assert nicasim.run("--out", tmp_path / ("d" * 200), "--on", "h0", hop).stdout == "h1\n"


def test_deleting_its_directory_ends_a_background_testbed(nicasim, up):
    shutil.rmtree(up().directory)
    wait_for(lambda: not nicasim.processes())


def test_deleting_only_its_sockets_keeps_the_results(nicasim, up):
    directory = up().directory
    shutil.rmtree(directory / ".nicasim-sockets")
    wait_for(lambda: not nicasim.processes())
    assert "h0" in read_stats(directory)["hosts"]


def test_an_idle_testbed_is_never_woken(nicasim, up):
    testbed = up(*WITHOUT_IPV6)
    testbed.exec("h1", "sh", "-c", ping("h0"))

    def activity():
        return [thread.read_text() for pid in nicasim.processes()
                for thread in Path(f"/proc/{pid}").glob("task/*/schedstat")]

    def sleeps_for_a_second():
        before = activity()
        time.sleep(1)
        return activity() == before != []

    assert any(sleeps_for_a_second() for _ in range(10))

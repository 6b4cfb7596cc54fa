"""A run's time limits: --timeout, CTest's, and how long the simulator may take to end."""

import contextlib
import os
import signal
import subprocess
import time

import pytest

from launcher import PATIENCE, ping, read_stats, time_out, wait_for
from support import BUILD, require_tool

FLOW = ('format_version = 1\n[[host]]\ncount = 2\nfpga = "none"\n'
        '[[flow]]\nfrom = "h1"\nto = "h0"\nduration = "1h"\n')
LONGER_THAN_A_STUCK_ONE_GETS = 32  # seconds


@pytest.fixture
def endless(tmp_path):
    (tmp_path / "flow.toml").write_text(FLOW)
    return "--testbed", tmp_path / "flow.toml"


@contextlib.contextmanager
def pipe_at(path):
    """A result that takes no more than the test reads of it."""
    path.parent.mkdir(exist_ok=True)
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        yield pipe


@pytest.mark.parametrize("line", [
    ["run", "--on", "h0", "echo ran"], ["up"], ["run", "--testbed", "flow.toml"]])
def test_the_timeout_covers_the_start(nicasim, endless, tmp_path, line):
    out = tmp_path / "out"
    out.mkdir()
    (out / "stats.json").write_text("earlier")
    result = nicasim(*line, "--hosts", 200, "--timeout", "1ms", "--out", out, cwd=tmp_path,
                     status=124)
    assert "timed out after 1ms" in result.stderr and result.stdout == ""
    assert os.listdir(out) == ["stats.json"] and (out / "stats.json").read_text() == "earlier"


def test_the_timeout_covers_the_build_of_a_nic(nicasim, tmp_path):
    (tmp_path / "top.sv").touch()
    (tmp_path / "cmake").write_text("#!/bin/sh\nsleep 999\n")
    (tmp_path / "cmake").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tmp_path)}
    result = nicasim.run("--nic", tmp_path / "top.sv", "--timeout", "1s", "--on", "h0", "true",
                         env=env, status=124)
    assert "timed out after 1s" in result.stderr


def test_a_stopped_simulator_still_writes_its_results(nicasim, tmp_path):
    def run(*options, status):
        process = nicasim.start("run", *options)
        if started := process.stdout.readline():
            for simulator in nicasim.pids("nicasim-sim"):
                os.kill(simulator, signal.SIGSTOP)
        stderr = process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(options, status, started, stderr)

    time_out(run, "--fpga", "none", "--out", tmp_path, "--on", "h0", "echo started; sleep 999",
             once=lambda result: result.stdout)
    assert "h0" in read_stats(tmp_path)["hosts"]


def test_a_stuck_simulator_does_not_outlast_the_timeout(nicasim, endless, tmp_path):
    """With commands and without, side by side, since each takes its time."""
    with pipe_at(tmp_path / "a/wire.pcapng"), pipe_at(tmp_path / "b/wire.pcapng"):
        runs = [nicasim.start("run", *endless, "--pcap", "--timeout", "5s", "--out", tmp_path / out,
                              *commands)
                for out, commands in (("a", []), ("b", ["--on", "h0", "sleep 999"]))]
        for run in runs:
            stderr = run.communicate(timeout=PATIENCE)[1]
            assert run.returncode == 124 and "has been stuck" in stderr, stderr


def test_a_simulator_that_writes_slowly_is_waited_for(nicasim, tmp_path):
    with pipe_at(tmp_path / "waves.vcd") as pipe:
        run = nicasim.start("run", "--ikernel", "echo", "--waves-format", "vcd", "--out", tmp_path,
                            "--on", "h1", ping("h0", "-s60000"))
        wait_for(lambda: pipe.read(1) or run.poll() is not None)
        os.set_blocking(pipe.fileno(), True)
        for _ in range(LONGER_THAN_A_STUCK_ONE_GETS):
            time.sleep(1)
            assert pipe.read(8192)
        assert run.poll() is None
        pipe.read()
    stderr = run.communicate(timeout=PATIENCE)[1]
    assert run.returncode == 0, stderr
    assert read_stats(tmp_path)["cycles_evaluated"] > 0


def test_a_timeout_saves_the_state_of_the_flows(nicasim, endless, tmp_path):
    state = tmp_path / "out/queue-pairs.txt"
    time_out(nicasim.run, *endless, "--out", tmp_path / "out", once=lambda _: state.exists())
    assert "flow1" in state.read_text()


@pytest.fixture
def ctest(nicasim, tmp_path):
    """Runs one nicasim_add_test() that is expected to fail, and gives CTest's output."""
    def run(words, *options):
        (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.22)
            project(user NONE)
            find_package(nicasim REQUIRED COMPONENTS testbed)
            enable_testing()
            nicasim_add_test(it {words})""")
        subprocess.run(["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={BUILD}", "-G", "Ninja"],
                       cwd=tmp_path, check=True, capture_output=True)
        done = subprocess.run(["ctest", "--output-on-failure", *options], cwd=tmp_path / "build",
                              env={**os.environ, "TMPDIR": str(nicasim.temporary)}, text=True,
                              capture_output=True, timeout=PATIENCE)
        assert done.returncode != 0, done.stdout
        wait_for(lambda: not nicasim.processes())
        return done.stdout
    return run


def test_a_test_that_ctest_ends_leaves_its_results(ctest, tmp_path):
    server = require_tool("ibv_rc_pingpong")
    out = tmp_path / "build/nicasim-results/it"
    for limit in ("2", "10", "50"):
        output = ctest(f"ON h0 {server} -g1 OPTIONS --fpga none", "--timeout", limit)
        assert "Timeout" in output
        if (out / "queue-pairs.txt").exists():
            break
    assert "INIT" in (out / "queue-pairs.txt").read_text()
    assert "h0" in read_stats(out)["hosts"]


def test_tests_without_namespaces_never_run_together(ctest, tmp_path):
    ctest("ON h0 false OPTIONS --no-namespaces --fpga none")
    plan = subprocess.check_output(["ctest", "--show-only=json-v1"], cwd=tmp_path / "build")
    assert b"RESOURCE_LOCK" in plan


def test_a_failed_test_shows_its_command(ctest):
    output = ctest('ON h1 sh -c "exit 3" OPTIONS --fpga none')
    assert """'sh -c "exit 3"' on h1 ended with status 3""" in output

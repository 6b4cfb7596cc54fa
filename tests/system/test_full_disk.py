"""Each kind of result, written to a disk that fills up: a small tmpfs in a mount namespace."""

import os
import random
import subprocess

import pytest

from frames import inbound, measurement
from launcher import PATIENCE, ping, wait_for
from support import require_tool

FULL = "No space left on device"


def on_small_disk(folder, size):
    """Goes before a command. The files that the command leaves are listed on standard output."""
    as_root = ["--map-root-user"] if os.geteuid() != 0 else []
    script = f'mount -t tmpfs -o size={size} none "$0" && "$@"; status=$?; ls "$0"; exit $status'
    return ["unshare", *as_root, "--mount", "sh", "-c", script, folder]


@pytest.mark.parametrize("options, file", [
    (["--pcap"], "wire.pcapng"),
    (["--record"], ".journal"),
    (["--waves"], "waves.fst"),
    ([], "stats.json"),
])
def test_a_run_fails_and_names_the_file(nicasim, tmp_path, options, file):
    nicasim.command[:0] = on_small_disk(tmp_path, "4m")
    fill_the_disk = 'cat /dev/zero >"$NICASIM_DIR/filler"'
    result = nicasim.run("--out", tmp_path, "--ikernel", "echo", *options, "--on", "h0",
                         f"{fill_the_disk}; {ping('h1', '-s8000')}", status=125)
    assert f"{file}: {FULL}" in result.stderr


def test_a_timeline_that_does_not_fit(nicasim, tmp_path):
    nicasim.command[:0] = on_small_disk(tmp_path, "128k")
    result = nicasim.run("--out", tmp_path, "--timeline", "--on", "h0",
                         f"{require_tool('ping')} -qfc300 -w200 h1", status=125)
    assert f"timeline.json: {FULL}" in result.stderr


# The writer fails among the names of the signals, or among their values.
@pytest.mark.parametrize("size", ["8k", "128k"])
@pytest.mark.parametrize("options", [[], ["--waves-on", "packet:1", "--waves-around", "1ms"]])
def test_a_waveform_that_does_not_fit_is_removed(feed, tmp_path, size, options):
    out = tmp_path / "out"
    out.mkdir()
    # The ikernel drops them all, so the captures take no room.
    frames = [inbound(measurement(0) + random.Random(n).randbytes(1000)) for n in range(150)]
    command = feed.command("threshold", "--set", "threshold=1", "--waves", *options, out=out,
                           net=frames)
    result = subprocess.run([*on_small_disk(out, size), *command], capture_output=True, text=True,
                            timeout=PATIENCE)
    assert result.returncode == 1 and f"waves.fst: {FULL}" in result.stderr, result.stderr
    assert "waves" not in result.stdout


def first_message(stderr):
    return next(line for line in stderr.splitlines() if line.startswith("nicasim:"))


def test_it_is_named_before_the_command_that_it_made_fail(nicasim, tmp_path):
    nicasim.command[:0] = on_small_disk(tmp_path, "4m")
    result = nicasim.run("--out", tmp_path, "--fpga", "none",
                         "--on", "h0", 'cat /dev/zero >"$NICASIM_DIR/filler" 2>&-', status=125)
    assert FULL in first_message(result.stderr)


@pytest.mark.parametrize("script", [
    '{fill}; "$0" up --out "$1"',
    '"$0" up --out "$1" && {fill}; "$0" down "$1"',
    '"$0" up --out "$1" --pcap && {fill}; "$0" exec "$1" h0 -- {ping} >&- 2>&-; "$0" down "$1"',
], ids=["up", "down", "ended-by-itself"])
def test_up_and_down_name_it_first(nicasim, tmp_path, script):
    script = script.format(fill='cat /dev/zero >"$1/filler" 2>&-', ping=ping("h1", "-s8000"))
    nicasim.command[:0] = [*on_small_disk(tmp_path, "4m"), "sh", "-c", script]
    assert FULL in nicasim(tmp_path, status=125).stderr.splitlines()[0]
    wait_for(lambda: not nicasim.processes())

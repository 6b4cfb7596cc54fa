"""scripts/demo, and the waveform and the capture that it leaves."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from decoders import tshark
from launcher import PATIENCE, PYTHON
from support import ROOT
from waveform import Waveform


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("demo") / "it's a $folder"


@pytest.fixture(scope="module")
def demo(out):
    """The lines it printed."""
    done = subprocess.run([ROOT / "scripts/demo", out], cwd="/", capture_output=True, text=True,
                          timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


@pytest.fixture(scope="module")
def waves(demo, out):
    return Waveform(out / "waves.fst")


def test_some_values_are_filtered_and_the_rest_arrive_by_ring(demo, out):
    client, server = (json.loads((out / f"{who}.json").read_text()) for who in ("client", "server"))
    assert 0 < server["received"] == client["passing"] < client["sent"] == server["seen"]
    rows = tshark(out / "wire.pcapng", "frame.interface_name", "infiniband.bth.psn")
    assert [row for row in rows if row[1]] == [
        ("h0.to_host", str(psn)) for psn in range(server["received"])]


def test_the_last_lines_open_the_results(demo, out):
    gtkwave, wireshark = ([Path("/", word) for word in shlex.split(line)[1:]]
                          for line in demo[-2:])
    assert gtkwave == [out / "waves.fst", ROOT / "waveforms/ring.gtkw"]
    assert wireshark == [out / "wire.pcapng"]


def test_counts_that_disagree_fail_the_demo(demo, out, tmp_path):
    for name in ("client.json", "stats.json"):
        shutil.copy(out / name, tmp_path)
    server = json.loads((out / "server.json").read_text())
    (tmp_path / "server.json").write_text(json.dumps({**server, "received": 1}))
    done = subprocess.run([PYTHON, ROOT / "scripts/check_demo.py", tmp_path], capture_output=True)
    assert done.returncode == 1 and done.stdout.count(b"MISMATCH") == 1


def test_a_packet_id_leads_from_the_capture_to_the_waveform(waves, out):
    assert waves.timescale == "1ps"
    entered = {int(bits, 2): time for time, bits in waves.changes("h0.fpga.from_net.user[31:0]")}
    rows = tshark(out / "wire.pcapng", "frame.interface_name", "frame.packet_id",
                  "frame.time_epoch")
    arrivals = [(int(number), float(time) * 1e12) for at, number, time in rows if at == "h1.to_net"]
    assert len(arrivals) >= 1000
    for number, picoseconds in arrivals:
        assert 0 <= entered[number] - picoseconds < 20_000

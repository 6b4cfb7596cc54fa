"""The event monitor, through nicactl and the manager."""

import errno
import struct
import subprocess
from collections import Counter

import pytest

from frames import measurement
from nica_protocol import THRESHOLD, refusal, words
from support import require_tool
from waveform import Waveform, ask_gtkwave

ARM, STATUS, READ = 71, 72, 73
THRESHOLD_REGISTER = 0x24
DROP = "slots.threshold.drops.below_threshold"
CYCLE = 3200
TELL_MARKER = 'puts "marker [gtkwave::getMarker], [gtkwave::getTotalNumTraces] signals"'


class Scene:
    """h0 has a socket behind a threshold of 5, and h1 sends to it."""

    def __init__(self, testbed, h0, h1):
        self.testbed, self.h0 = testbed, h0
        self.client, self.socket, self.sender = h0.client(), h0.bound(1111), h1.socket()
        instance = self.client.create(THRESHOLD)
        self.client.write(instance, THRESHOLD_REGISTER, 5)
        self.client.attach(instance, self.socket)

    def monitor(self, *arguments, **options):
        return self.h0.nicactl("monitor", *arguments, **options)

    def table(self, action):
        return self.h0.rows("monitor", action)

    def send(self, *values):
        """The last must pass, and then all have been through the FPGA."""
        for value in values:
            self.sender.sendto(measurement(value), ("192.0.2.1", 1111))
        for value in values:
            assert value < 5 or self.socket.recv(100) == measurement(value)


@pytest.fixture
def testbed(up):
    return up("--waves", "--ikernel", "threshold")


@pytest.fixture
def scene(testbed, h0, h1):
    return Scene(testbed, h0, h1)


def pulses(waves, signal, tick=1):
    return [time * tick for time, bits in waves.changes(signal) if bits == "1"]


def test_a_trigger_keeps_the_events_around_it(scene):
    scene.monitor("arm", "--only", "n2h.emitted", "--trigger", "below", "--after", 2)
    scene.send(9, 9, 9)
    assert scene.table("status") == [{"recording": "yes", "triggered": "no", "entries": 3}]
    scene.send(1, 9)  # apart from the rest, whose drop could overtake this packet's emission
    scene.send(1, 9, 9)
    assert scene.table("status") == [{"recording": "no", "triggered": "yes", "entries": 6}]

    passed = ("slots.threshold.n2h.emitted.udp", "")
    assert [(row["event"], row["note"]) for row in scene.table("read")] == [
        passed, passed, passed, (DROP, "trigger"), passed, (DROP, "")]
    assert [row["event"] for row in scene.table("events") if row["triggers"] == "yes"] == [DROP]


def test_the_saved_waveform_agrees_with_the_simulations_own(scene, tmp_path):
    vcd, view = tmp_path / "events.vcd", tmp_path / "events.gtkw"
    scene.monitor("arm", "--trigger", DROP)
    for value in [9, 1, 2] * 10:
        scene.send(value, 9)
    scene.monitor("save", vcd, view)
    rows = scene.table("read")
    counts = Counter(row["event"] for row in rows)
    assert (counts["n2h.steered"], counts[DROP], counts["n2h.sent.class0.frames"]) == (60, 20, 40)

    scene.testbed.down()
    subprocess.run([require_tool("vcd2fst"), vcd, tmp_path / "events.fst"], check=True)
    saved, own = Waveform(tmp_path / "events.fst"), Waveform(scene.testbed.directory / "waves.fst")
    assert saved.timescale == "100ps"
    drops = pulses(saved, f"monitor.{DROP}", 100)
    assert drops == [time for time, bits in own.changes("h0.threshold.slot.status.events[7:0]")
                     if bits == "00000001"]
    assert drops == [(row["cycle"] - 1) * CYCLE for row in rows if row["event"] == DROP]
    assert pulses(saved, "monitor.trigger", 100) == drops[:1]

    shown = ask_gtkwave(TELL_MARKER, vcd, view)
    assert f"marker {drops[0]}, {1 + len(counts)} signals" in shown


def test_mistakes_are_named_and_leave_a_recording_alone(scene, tmp_path):
    assert "recorded nothing" in scene.monitor("save", tmp_path / "a.vcd", status=1).stderr
    scene.monitor("arm", "--only", "n2h.steered")
    scene.send(9)
    for arguments, complaint in [
        (["arm", "--trigger", "nonsense"], "no event has 'nonsense'"),
        (["arm", "--trigger"], "--trigger needs a value"),
        (["arm", "--after", "1"], "--after needs --trigger"),
        (["arm", "--trigger", "drops", "--after", "4096"], "from 0 to 4095"),
        (["arm", "drops"], "no option 'drops'"),
        (["save"], "usage"),
    ]:
        assert complaint in scene.monitor(*arguments, status=2).stderr

    call, nothing, everything = scene.client.call, [0] * 9, [2**32 - 1] * 9
    assert refusal(call, READ, words(0), None) == errno.EBUSY
    assert refusal(call, ARM, words(*everything, *nothing, 4096), None) == errno.EINVAL
    assert refusal(call, ARM, words(*nothing, *everything, 0), None) == errno.EINVAL
    assert refusal(call, STATUS, struct.pack("B", 1), None) == errno.EINVAL

    assert "cannot write" in scene.monitor("save", tmp_path / "absent/a.vcd", status=1).stderr
    assert call(READ, words(2**32 - 1), None)[0] == 0
    assert [row["event"] for row in scene.table("read")] == ["n2h.steered"]

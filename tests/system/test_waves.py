"""Waveforms on demand: by window, by scope, and around a trigger."""

import re
import subprocess

import pytest

import rogue
from decoders import tshark
from feeding import Feed
from frames import inbound, measurement
from launcher import WITHOUT_IPV6, ping, read_stats, wait_for
from support import program, require_tool
from waveform import Waveform

CYCLE, MICROSECOND = 3200, 10**6
FRAMES = [inbound(measurement(value)) for value in (200, 201, 202, 203, 5, 204, 6, 205, 206)]
DROPPED = 4
IKERNEL = "h0.threshold.slot.u_ikernel"
PACKET_IN = "h0.fpga.from_net.user[31:0]"


def play(feed, *options, **more):
    return feed("threshold", "--set", "threshold=100", *options, net=FRAMES, **more)


def trigger_of(stderr):
    """What the waveform is around, and when."""
    what, time = re.search(r"the waveform is around (.*) at ([\d.]+)ns", stderr).groups()
    return what, round(float(time) * 1000)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return play(Feed(tmp_path_factory.mktemp("whole")), "--waves", "--pcap")


@pytest.fixture(scope="module")
def everything(whole):
    return Waveform(whole.out / "waves.fst")


@pytest.fixture(scope="module")
def arrivals(everything):
    """(time, packet id) for each frame."""
    return [(time, int(bits, 2)) for time, bits in everything.changes(PACKET_IN)][1:]


def assert_is_part_of(whole, waves, start, end):
    assert waves.edges("h0") == [time for time in whole.edges("h0") if start <= time <= end] != []
    for signal in (PACKET_IN, f"{IKERNEL}.current.count[31:0]", "h0.fpga.to_host.data[511:0]"):
        changes = list(whole.changes(signal))
        at_start = [bits for time, bits in changes if time <= start][-1]
        assert list(waves.changes(signal)) == [
            (start, at_start), *(change for change in changes if start < change[0] <= end)]


def test_a_packet_has_one_id_in_feeds_capture_and_waveform(whole, everything, arrivals):
    rows = tshark(whole.out / "wire.pcapng", "frame.interface_name", "frame.packet_id")
    entered, left = ([int(packet) for at, packet in rows if at == f"h0.{port}"]
                     for port in ("from_net", "to_host"))
    assert entered == [packet for _, packet in arrivals] and len(set(entered)) == len(FRAMES)
    assert left == [packet for index, packet in enumerate(entered) if index not in (4, 6)]
    inside = everything.values(f"{IKERNEL}.from_net.meta.id[31:0]")
    assert {int(bits, 2) for bits in inside} >= set(entered)


@pytest.mark.parametrize("offset", [0, 1, -1])
def test_a_window_is_that_part_of_the_whole(feed, whole, everything, arrivals, offset):
    start, end = arrivals[2][0] + 3 * CYCLE + offset, arrivals[5][0] + 5 * CYCLE + offset
    result = play(feed, "--waves-from", f"{start}ps", "--waves-to", f"{end}ps")
    assert_is_part_of(everything, Waveform(result.out / "waves.fst"), start, end)
    assert (result.times(), result.stats) == (whole.times(), whole.stats)


def test_a_window_that_is_never_reached_leaves_a_message(feed):
    result = play(feed, "--waves-from", "1s")
    assert "there is no waveform" in result.stderr and not (result.out / "waves.fst").exists()


def test_scopes_choose_modules_interfaces_and_signals(feed, everything):
    scopes = ("h0.fpga.u_shell.u_h2n", f"{IKERNEL}.from_net.meta", "h0.fpga.now_i")
    result = play(feed, *(word for scope in scopes for word in ("--waves-scope", scope)))
    waves = Waveform(result.out / "waves.fst")
    assert waves.signals.keys() == {
        signal for signal in everything.signals
        if signal.startswith(tuple(scope + end for scope in scopes for end in ".["))}
    signal = f"{IKERNEL}.from_net.meta.id[31:0]"
    assert list(waves.changes(signal)) == list(everything.changes(signal))


def test_a_mistaken_scope_is_refused_with_those_there_are(feed, nicasim, tmp_path):
    result = play(feed, "--waves-scope", "h0.treshold.slot", status=2)
    assert re.search("'h0.treshold.slot'; h0 holds fpga, .*threshold", result.stderr)
    assert not (result.out / "waves.fst").exists()
    done = nicasim.run("--waves-scope", "h2", "--waves-on", "drop", "--out", tmp_path / "live",
                       "--on", "h0", "echo started", status=2)
    assert "it holds h0, h1" in done.stderr and done.stdout == ""


def test_a_vcd_has_the_same_signals(feed, everything, tmp_path):
    out = play(feed, "--waves-format", "vcd").out
    assert not (out / "waves.fst").exists()
    subprocess.run([require_tool("vcd2fst"), out / "waves.vcd", tmp_path / "back.fst"], check=True)
    waves = Waveform(tmp_path / "back.fst")
    assert (waves.timescale, waves.signals.keys()) == ("1ps", everything.signals.keys())
    assert_is_part_of(everything, waves, 0, 10**15)


def test_a_drop_brings_the_cycles_before_and_after_it(feed, whole, everything, arrivals):
    result = play(feed, "--waves-on", "drop", "--waves-around", "1.5us")
    what, time = trigger_of(result.stderr)
    assert what == "h0.slots.threshold.drops.below_threshold"
    assert 0 < time - arrivals[DROPPED][0] < 30 * CYCLE
    waves = Waveform(result.out / "waves.fst")
    assert_is_part_of(everything, waves, time - 1_500_000, time + 1_500_000)
    assert f"{arrivals[DROPPED - 1][1]:032b}" in waves.values(PACKET_IN)
    assert (result.times(), result.stats) == (whole.times(), whole.stats)


def test_a_trigger_late_in_a_busy_run_finds_its_past(feed):
    result = play(feed, "--line-rate", "--repeat", 400, "--waves-on", "packet:3000",
                  "--waves-around", "100ns", "--waves-scope", "h0.fpga.from_net")
    packets = [int(bits, 2) for _, bits in Waveform(result.out / "waves.fst").changes(PACKET_IN)]
    assert packets == list(range(packets[0], packets[-1] + 1))
    assert packets[0] in range(2980, 2990) and packets[-1] in range(3010, 3020)


def test_a_window_says_when_triggers_count(feed, arrivals):
    result = play(feed, "--waves-on", "drop", "--waves-from", f"{arrivals[DROPPED + 1][0]}ps")
    assert 0 < trigger_of(result.stderr)[1] - arrivals[6][0] < 30 * CYCLE
    result = play(feed, "--waves-on", "drop", "--waves-to", f"{arrivals[DROPPED - 1][0]}ps")
    assert "there is no waveform" in result.stderr and not (result.out / "waves.fst").exists()


def test_a_ring_out_of_credit_is_a_trigger(feed):
    result = play(feed, "--ring", "--credits", 3, "--waves-on", "credit")
    what, time = trigger_of(result.stderr)
    assert what == "h0.slots.threshold.ring_out_of_credit"
    credit = Waveform(result.out / "waves.fst").changes("h0.threshold.slot.credit[63:0]")
    (_, before), (spent, after) = list(credit)[-2:]
    assert int(before, 2) != 0 == int(after, 2) and abs(spent - time) <= CYCLE


def test_an_assertion_is_a_trigger(feed):
    result = feed(rogue.PLUGIN, "--set", "break_stream=1", "--waves-on", "assertion",
                  "--waves-around", "32ns", net=[inbound()], status=125)
    cycle = int(re.search(r"fault in cycle (\d+)", result.stderr)[1])
    waves = Waveform(result.out / "waves.fst")
    assert waves.edges("h0")[-1] == cycle * CYCLE and waves.start == (cycle - 10) * CYCLE
    assert "1" in waves.values("h0.rogue.slot.u_to_host.moves")


def test_a_loss_on_the_link_of_a_live_run_is_a_drop(nicasim, tmp_path):
    done = nicasim.run("--loss", 0.2, *WITHOUT_IPV6, "--waves-on", "drop", "--out", tmp_path,
                       "--serve", "h0", program("nica-threshold-server"), "--ready", "output:ready",
                       "--on", "h1", f"{program('nica-load')} h0 --count 100")
    what, _ = trigger_of(done.stderr)
    host, packet = re.fullmatch(r"a drop on (h\d)\.to_net \(packet (\d+)\)", what).groups()
    assert read_stats(tmp_path)["hosts"][host]["links"]["to_net"]["drops"]["loss"] > 0
    waves = Waveform(tmp_path / "waves.fst")
    assert f"{int(packet):032b}" in waves.values(f"{host}.fpga.to_net.user[31:0]")


def test_the_waveform_of_a_window_is_whole_while_the_testbed_runs(up):
    testbed = up("--ikernel", "echo", "--waves-from", "100ns", "--waves-to", "200ns")
    testbed.exec("h1", "sh", "-c", ping("h0"))
    wait_for(lambda: not (testbed.directory / "waves.fst.hier").exists())
    waves = Waveform(testbed.directory / "waves.fst")
    assert (waves.start, waves.end) == (100_000, 200_000)


@pytest.mark.parametrize("options, cause", [
    (["--waves-from", "5"], "--waves-from: '5' is not a time"),
    (["--waves-from", "2us", "--waves-to", "1us"], "--waves-to: it is before the start"),
    (["--waves-on", "dorp"], "'dorp' is not drop, assertion, credit or packet:ID"),
    (["--waves-on", "packet:99999999999"], "is not drop"),
    (["--waves-on", "difference"], "is not drop"),
    (["--waves-around", "1us"], "it needs --waves-on"),
    (["--waves-format", "ghw"], "neither fst nor vcd"),
])
def test_mistaken_options(feed, options, cause):
    assert cause in feed("echo", *options, status=2).stderr

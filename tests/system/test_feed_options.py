"""What `feed`'s options do, and that its results depend on nothing else."""

import gzip
import random
import signal
import struct
import subprocess

import pytest
from scapy.layers.l2 import Ether

import rogue
from decoders import ring_message
from feeding import Result
from frames import (HOST_PORT, MICROSECOND, RECORDING_STARTS, inbound, measurement, normalised,
                    outbound, padded, pcap, spaced)
from launcher import PATIENCE, named_drops
from waveform import Waveform

CAPTURES = ("to-host.pcap", "to-net.pcap")


def irregular_traffic(make, seed):
    """Steered and bypassing datagrams, in bursts and after pauses of every length."""
    chance = random.Random(seed)
    time, records = RECORDING_STARTS, []
    for number in range(300):
        time += chance.choice([0, 0, chance.randrange(100), chance.randrange(3 * MICROSECOND)])
        payload = measurement(chance.randrange(100), size=chance.choice([18, 100, 1000]))
        records.append((time, make(payload, port=chance.choice([HOST_PORT, 9]), id=number)))
    return pcap(records)


def captures(result):
    return [(result.out / name).read_bytes() for name in CAPTURES]


def drops(stats):
    return sum(named_drops(stats).values())


@pytest.fixture(scope="module")
def both_ways():
    return {"host": irregular_traffic(outbound, 1), "net": irregular_traffic(inbound, 2)}


@pytest.mark.parametrize("arguments", [
    ["passthrough"],
    ["passthrough", "--stall", 0.5],
    ["passthrough", "--line-rate", "--repeat", 3, "--stall", 0.9],
    ["threshold", "--ring", "--credits", 50, "--set", "threshold=50"],
    ["echo", "--host-first"],
], ids=lambda arguments: " ".join(map(str, arguments)))
def test_skipping_idle_cycles_changes_no_output_and_no_timestamp(feed, both_ways, arguments):
    skipping = feed(*arguments, "--port", HOST_PORT, **both_ways)
    stepping = feed(*arguments, "--port", HOST_PORT, "--no-skip", **both_ways)
    assert skipping.to_host and skipping.to_net
    assert captures(skipping) == captures(stepping)

    fewer, more = skipping.stats, stepping.stats
    # Nothing needs evaluating while the last frame is on its cable.
    assert fewer.pop("cycles_evaluated") < 0.99 * more["cycles"] < more.pop("cycles_evaluated")
    assert fewer == more


def test_a_run_repeats_exactly_and_the_seed_moves_the_stalls(feed, both_ways):
    first, again, other = (feed("passthrough", "--stall", 0.5, "--seed", seed, **both_ways)
                           for seed in (1, 1, 2))
    assert captures(first) == captures(again) and first.stats == again.stats
    assert first.to_host == other.to_host and first.times() != other.times()


def test_tracing_changes_no_output(feed, both_ways):
    traced = feed("passthrough", "--waves", **both_ways)
    assert captures(traced) == captures(feed("passthrough", **both_ways))
    assert (traced.out / "waves.fst").stat().st_size > 0


def test_port_means_the_destination_inbound_and_the_source_outbound(feed):
    frames = [inbound(), inbound(), outbound()]
    counters = feed("passthrough", "--port", HOST_PORT, net=frames, host=frames).stats["fpga"]
    assert (counters["n2h"]["steered"], counters["h2n"]["steered"]) == (2, 1)


@pytest.mark.parametrize("options, order", [
    ([], [0, 1, 2, 3]),
    (["--host-first"], [1, 3, 0, 2]),
    (["--host-first", "--repeat", 2], [1, 3, 1, 3, 0, 2, 0, 2]),
])
def test_inputs_are_merged_by_time_unless_the_host_goes_first(feed, options, order):
    # Both reach the network: one through the ikernel, the other as its echo.
    records = spaced([(outbound if n % 2 else inbound)(id=n) for n in range(4)])
    result = feed("echo", *options, net=pcap(records[0::2]), host=pcap(records[1::2]))
    assert [Ether(frame).id for frame in result.to_net] == order


def test_line_rate_is_a_hundred_gigabits(feed):
    frames = [inbound(bytes(18), id=n) for n in range(10)]
    result = feed("passthrough", "--line-rate", "--repeat", 100, net=frames)
    assert normalised(result.to_host) == normalised(frames) * 100
    bits = 999 * (8 + 60 + 4 + 12) * 8
    assert result.times()[-1] - result.times()[0] == pytest.approx(bits / 100, abs=5)


def test_under_back_pressure_the_host_waits_and_the_network_drops(feed):
    frame = inbound(bytes(1400))
    options = ["passthrough", "--port", 9, "--line-rate", "--repeat", 1000, "--stall", 0.8]
    assert feed(*options, host=[frame]).to_net == padded([frame]) * 1000

    flooded = feed(*options, net=[frame])
    assert 0 < drops(flooded.stats) == 1000 - len(flooded.to_host)
    assert f"n2h.drops.overflow: {drops(flooded.stats)}" in flooded.stderr


@pytest.mark.parametrize("credits, delivered", [(0, 0), (7, 7), (66_000, 66_000), (None, 70_000)])
def test_credits_limit_a_ring(feed, credits, delivered):
    values = range(10)
    limit = [] if credits is None else ["--credits", credits]
    result = feed("threshold", "--ring", *limit, "--repeat", 7000, "--get", "dropped_backpressure",
                  net=pcap(spaced([inbound(measurement(value)) for value in values], gap=10)))
    assert result.stats["to_host"] == delivered
    assert drops(result.stats) == 70_000 - delivered
    assert [ring_message(frame) for frame in result.to_host[-3:]] == [
        struct.pack(">I", number % 10) for number in range(delivered)[-3:]]


@pytest.mark.parametrize("arguments, words", [
    (["threshold", "--set", "treshold=1"], "treshold"),
    (["threshold", "--get", "nothing"], "nothing"),
    (["threshold", "--set", "0x999=1"], "0x999"),
    (["threshold", "--set", "threshold"], "REG=VALUE"),
    (["threshold", "--set", "threshold=-1"], "from 0 to 4294967295"),
    (["threshold", "--port", 65536], "from 1 to 65535"),
    (["threshold", "--port", 4791], "RoCE"),
    (["threshold", "--repeat", 0], "--repeat"),
    (["threshold", "--stall", 1], "less than 1"),
    (["threshold", "--credits", 5], "needs --ring"),
    (["threshold", "stray.pcap"], "--net-in"),
    (["echo", "--ring"], "ring"),
    (["no-such-ikernel"], "no-such-ikernel"),
], ids=lambda value: " ".join(map(str, value)) if isinstance(value, list) else "")
def test_mistakes_are_named_before_anything_is_played(feed, arguments, words):
    result = feed(*arguments, net=[inbound()], status=2)
    assert words in result.stderr
    assert not (result.out / "to-host.pcap").exists()


def test_inputs_too_large_to_repeat_are_refused(feed):
    header = pcap([])
    nine_megabytes = pcap(spaced([inbound(bytes(8958))] * 1000))[len(header):]
    capture = gzip.compress(header) + gzip.compress(nine_megabytes) * 120
    result = feed("passthrough", "--repeat", 2, net=capture, status=2)
    assert "take more than 1024 MiB" in result.stderr
    assert result.to_host == []


def test_a_register_that_cannot_be_read_costs_no_other_result(feed):
    result = feed("threshold", "--get", "0x999", "--get", "count", net=[inbound()], status=1)
    assert "--get 0x999" in result.stderr
    assert result.registers == {"count": 1} and result.stats["to_host"] == 1


def test_packets_that_a_plug_in_never_reads_are_reported(feed):
    result = feed(rogue.PLUGIN, "--set", "stall=1", net=[inbound()] * 3)
    assert "rogue went idle with 3 packets unread in its n2h input queue" in result.stderr


def test_a_failed_assertion_is_named_and_leaves_its_waveform(feed):
    result = feed(rogue.PLUGIN, "--set", "break_stream=1", "--waves", net=[inbound()],
                  status=125)
    assert "only_the_last_beat_is_short" in result.stderr
    assert "1" in Waveform(result.out / "waves.fst").values("h0.rogue.slot.u_to_host.moves")


def test_an_input_is_never_overwritten(feed):
    first = feed("passthrough", net=[inbound()])
    again = feed("passthrough", net=first.out / "to-host.pcap", out=first.out, status=2)
    assert "would overwrite or displace the input" in again.stderr
    assert len(first.to_host) == 1


@pytest.mark.parametrize("frames", [1, 1000])
def test_a_full_disk_is_reported(feed, tmp_path, frames):
    (tmp_path / "to-host.pcap").symlink_to("/dev/full")
    result = feed("passthrough", "--repeat", frames, net=[inbound()], out=tmp_path, status=1)
    assert "to-host.pcap: No space left on device" in result.stderr


def test_input_is_streamed_and_ctrl_c_leaves_complete_files(feed, tmp_path):
    header_bytes = len(pcap([]))
    capture = pcap(spaced([inbound(bytes(1000))] * 500, gap=100))
    command = feed.command("passthrough", "--net-in", "/dev/stdin", "--waves", out=tmp_path)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # This is more than a pipe holds, so the write returns only once most has been taken.
        process.stdin.write(capture)
        process.stdin.flush()
        assert (tmp_path / "to-host.pcap").stat().st_size > 0
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(capture[header_bytes:], timeout=PATIENCE)
    assert process.returncode == 128 + signal.SIGINT and b"interrupted" in stderr
    result = Result(tmp_path, process.returncode, "", "")
    assert 0 < len(result.to_host) == result.stats["to_host"] < 1000
    assert "1" in Waveform(tmp_path / "waves.fst").values("h0.fpga.to_host_valid")

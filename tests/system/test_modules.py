"""SystemC modules of the user's own, and the two examples."""

import re
import shlex
import struct

import pytest

from decoders import captured, tshark
from frames import inbound, normalised, outbound
from launcher import PATIENCE, read_stats
from outsider import shell
from support import BUILD, ROOT, program, require_tool
from test_memcached import site  # noqa: F401
from waveform import Waveform

MODULES = BUILD / "tests/system/modules"
NOTHING = "--fpga", "none", "--on", "h0", "true"
MISTAKE, FAULT = 2, 125


def module(file, **parameters):
    return "--module", ",".join([str(MODULES / f"{file}.so"),
                                 *(f"{name}={value}" for name, value in parameters.items())])


def pair(command):
    return "--on", "h0", command, "--on", "h1", f"{command} h0"


def nanoseconds(out, link, condition="frame"):
    return [int(time.replace(".", ""))
            for time, in captured(out, link, condition, "frame.time_epoch")]


@pytest.fixture
def traffic(tmp_path):
    (tmp_path / "traffic.toml").write_text(
        "format_version = 1\n[[flow]]\nfrom = 'h0'\nto = 'h1'\nsize = '256KiB'\n")
    return "--testbed", tmp_path / "traffic.toml"


def test_the_manuals_module_sees_each_frame_at_its_exact_time(prefix, tmp_path):
    require_tool("ibv_rc_pingpong")
    blocks = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs/modules.md").read_text()))
    (tmp_path / "tap.cpp").write_text(blocks["cpp"])
    (tmp_path / "CMakeLists.txt").write_text(blocks["cmake"])
    output = shell(blocks["sh"], tmp_path, prefix)

    out = tmp_path / "out"
    seen = [(int(time), int(id_)) for id_, time in re.findall(r"frame (\d+) at (\d+) ps", output)]
    assert len(nanoseconds(out, "tap.from_host", "infiniband")) >= 20
    assert [time // 1000 for time, _ in seen] == nanoseconds(out, "tap.from_host")
    changes = Waveform(out / "waves.fst").changes("tap.frame_id[31:0]")
    assert [(time, int(bits, 2)) for time, bits in changes if "1" in bits] == seen

    # It leaves 5 ns later, takes its time on the wire, and flies for 500 ns.
    sizes = [int(size) for size, in captured(out, "h0.to_net", "frame", "frame.len")]
    assert nanoseconds(out, "h0.to_net")[0] == (
        seen[0][0] + 5000 + 80 * (max(sizes[0], 60) + 12) + 500_000) // 1000
    assert len(sizes) == len(seen)


def test_the_examples_are_a_project_of_their_own(prefix, tmp_path):
    sources = shlex.quote(str(prefix / "share/nicasim/sim/examples/modules"))
    shell(f"cmake -S {sources} -B . -G Ninja && ninja -n module-shaper module-banked_dram",
          tmp_path, prefix)


@pytest.mark.parametrize("gbps", [5, 20])
def test_perftest_measures_the_rate_of_the_shaper(nicasim, gbps):
    command = f"{require_tool('ib_write_bw')} -x1 -n50 --report_gbits"
    result = nicasim.run("--clock", "sim", "--fpga", "none",
                         *module("shaper", host="h1", gbps=gbps), *pair(command))
    average = float(re.search(r"65536 +50 +\S+ +(\S+)", result.stdout)[1])
    assert average == pytest.approx(gbps * 4096 / (4096 + 82), rel=0.02)


def test_the_adapter_repeats_what_the_shaper_drops(nicasim, traffic, tmp_path):
    nicasim.run(*traffic, "--fpga", "none", *module("shaper", buffer=150_000), "--out", tmp_path)
    shaper = read_stats(tmp_path)["modules"]["shaper"]
    assert shaper["dropped"] > 0
    assert shaper["links"]["from_host"]["delivered"] == shaper["forwarded"] + shaper["dropped"]


def test_modules_in_one_cable_follow_their_options_from_the_host(nicasim, traffic, tmp_path):
    nicasim.run(*traffic, *module("shaper", name="near", gbps=40),
                *module("shaper", name="far", gbps=10), "--pcap", "--record", "--out", tmp_path)
    spans = [times[-1] - times[0] for times in
             (nanoseconds(tmp_path, link) for link in ("far.from_host", "h0.to_net"))]
    assert spans[1] / spans[0] == pytest.approx(4, rel=0.02)
    nicasim("replay", tmp_path, "--out", tmp_path / "again")


def memcached_traffic():
    header = struct.pack(">4H", 1, 0, 1, 0)
    keys = [b"key%d" % number for number in range(20)]
    replies = [outbound(header + b"VALUE %s 0 200\r\n%s\r\nEND\r\n" % (key, key.ljust(200, b"v")))
               for key in keys]
    return dict(host=replies, net=[inbound(header + b"get %s\r\n" % key) for key in keys])


def test_memcached_answers_from_the_banked_dram(feed):
    def run(*options):
        return feed("memcached", "--host-first", "--dram", "64KiB", *options,
                    **memcached_traffic())

    built_in, banked = run(), run(*module("banked_dram", row=1024), "--waves")
    assert len(banked.to_net) > 30  # 20 from the host, and the keys that have kept their slots
    assert normalised(banked.to_net) == normalised(built_in.to_net)
    counters = banked.stats["modules"]["banked_dram"]
    assert counters["row_hits"] > counters["row_misses"] > 16

    waves = Waveform(banked.out / "waves.fst")
    first_access = min(time for bank in range(16)
                       for time, bit in waves.changes(f"banked_dram.bank_{bank}.busy")
                       if bit == "1")
    assert first_access in waves.edges("h0")


def test_memcached_waits_for_a_slower_dram(feed):
    def latency(dram):
        result = feed("memcached", "--host-first", "--dram", "64KiB", "--pcap",
                      *module("banked_dram", latency=dram), **memcached_traffic())
        return (nanoseconds(result.out, "h0.to_net")[20] -
                nanoseconds(result.out, "h0.from_net")[0])

    assert latency("400ns") >= latency("100ns") + 295


@pytest.mark.parametrize("site", [module("banked_dram")], indirect=True)
def test_the_stock_server_is_cached_in_the_banked_dram(site):  # noqa: F811
    client = site.cached("--max-age", 1000 * PATIENCE)()
    assert client.ask(b"set key 0 0 500\r\n%s\r\n" % (b"v" * 500)) == b"STORED\r\n"
    for _ in range(20):
        assert client.ask(b"get key\r\n") == b"VALUE key 0 500\r\n%s\r\nEND\r\n" % (b"v" * 500)
    assert client.gets_served() == 1


def test_a_module_reads_the_cards_registers(nicasim, tmp_path):
    nicasim.run(*module("actor", act="read", address="0x900020"), "--on", "h0", "true",
                "--out", tmp_path)
    assert read_stats(tmp_path)["modules"]["actor"] == {"value": 0xace2ce, "ended": 1}


def test_a_window_slows_the_hosts_register_accesses(feed):
    def run(*options):
        return feed("echo", *options, net=[inbound(b"x")])

    slow = run(*module("actor", act="slow_bus", at="10us"))
    counters = slow.stats["modules"]["actor"]
    assert slow.to_net == run().to_net != []
    assert counters["reads"] > 0 and counters["writes"] > 0
    assert slow.times("to-net.pcap")[0] > 10_000 * (counters["reads"] + counters["writes"])


def test_the_manager_works_through_a_window(nicasim, tmp_path):
    result = nicasim.run(*module("actor", act="slow_bus"), "--out", tmp_path,
                         "--on", "h0", f"{program('nicactl')} slots")
    assert "memcached" in result.stdout
    assert read_stats(tmp_path)["modules"]["actor"]["reads"] > 0


@pytest.mark.parametrize("kind", ["programs", "traffic", "feed"])
def test_a_run_does_not_end_over_a_pending_event(nicasim, feed, tmp_path, kind):
    options = *module("actor", act="send", at="3600s"), "--pcap"
    if kind == "feed":
        feed("echo", *options, net=[inbound(b"x")], out=tmp_path / "out")
    else:
        (tmp_path / "back.toml").write_text(
            "format_version = 1\n[[flow]]\nfrom = 'h1'\nto = 'h2'\nsize = '4KiB'\n")
        more = ("--hosts", 3, "--testbed", tmp_path / "back.toml") if kind == "traffic" else (
            "--no-namespaces", *NOTHING)
        nicasim.run(*options, *more, "--out", tmp_path / "out")
    assert nanoseconds(tmp_path / "out", "h0.to_net", "frame.len == 77") == [3600 * 10**9 + 507]


@pytest.mark.parametrize("period", ["10ns", "10ms"])
def test_a_clock_lets_every_kind_of_run_end(nicasim, feed, traffic, period):
    clock = module("actor", clock=period)
    assert feed("echo", *clock, net=[inbound(b"x")]).stats["modules"]["actor"]["ended"] == 1
    nicasim.run(*clock, *traffic)
    result = nicasim.run(*clock, "--serve", "h0", "exec sleep 1000",
                         *pair(f"{require_tool('ibv_rc_pingpong')} -g1 -n10"))
    assert "nicasim:" not in result.stderr


def test_a_lost_packet_is_repeated_beside_a_clock(nicasim, tmp_path):
    (tmp_path / "lossy.toml").write_text(
        "format_version = 1\nfault = [{action = 'drop', opcode = 'send', nth = 1}]")
    nicasim.run(*module("actor", clock="200ps"), "--testbed", tmp_path / "lossy.toml", "--fpga",
                "none", *pair(f"{require_tool('ibv_rc_pingpong')} -g1 -n3 -s64"),
                "--out", tmp_path)
    assert read_stats(tmp_path)["simulated_ps"] < 67 * 10**9


def test_signals_of_each_kind_reach_a_waveform_without_an_fpga(nicasim, tmp_path):
    nicasim.run(*module("actor", clock="1us"), *NOTHING, "--waves", "--waves-to", "4us",
                "--out", tmp_path)
    waves = Waveform(tmp_path / "waves.fst")
    assert list(waves.changes("actor.small[4:0]")) == [(0, "00000"), (3_000_000, "11101")]
    assert list(waves.changes("actor.real")) == [(0, "0"), (3_000_000, "1.5")]
    assert list(waves.changes("actor.wide[99:0]"))[-1] == (3_000_000, "1" + "0" * 99)
    assert [time for time, bit in waves.changes("actor.clock") if bit == "1"] == list(
        range(0, 4_000_001, 1_000_000))


def test_a_scope_picks_a_module(feed):
    out = feed("echo", *module("actor"), "--waves", "--waves-scope", "actor.real",
               net=[inbound(b"x")]).out
    assert list(Waveform(out / "waves.fst").signals) == ["actor.real"]


@pytest.mark.parametrize("act, message", [
    ("throw", "module actor failed at 1ms: out of luck"),
    ("report", "module actor failed at 1ms: actor/parity: bad parity"),
    ("assert", "module actor failed at 1ms: assertion failed: at_ == SC_ZERO_TIME"),
    ("send_runt", "module actor failed at 1ms: it sent a frame of 3 bytes"),
    ("stop", "a module called sc_stop() at 1ms"),
])
@pytest.mark.parametrize("kind", ["programs", "traffic", "feed"])
def test_a_failure_is_named_and_the_results_are_complete(nicasim, feed, traffic, tmp_path, kind,
                                                         act, message):
    out = tmp_path / "out"
    options = *module("actor", act=act, at="1ms"), "--pcap", "--waves"
    if kind == "feed":
        result = feed("echo", *options, net=[inbound(b"x")] * 9, out=out, status=FAULT)
    else:
        more = traffic if kind == "traffic" else ("--on", "h0", "true")
        result = nicasim.run(*options, *more, "--out", out, status=FAULT)
    assert result.stderr.count(message) == 1
    assert "actor.real" in Waveform(out / "waves.fst").signals
    assert tshark(out / "wire.pcapng", "frame.len") or kind == "programs"
    assert read_stats(out)["simulated_ps"] == 10**9


def test_a_frame_without_a_response_fails_the_run(nicasim, traffic):
    result = nicasim.run(*module("actor", act="ignore"), *traffic, status=FAULT)
    assert re.search("module actor failed at .* frame .* TLM_INCOMPLETE_RESPONSE", result.stderr)


def test_a_warning_or_a_pause_does_not_end_the_run(nicasim):
    result = nicasim.run(*module("actor", act="pause", name="first", at="1us"),
                         *module("actor", act="warn"), *NOTHING)
    assert "at 3us: warning: actor/heat: getting warm" in result.stderr


@pytest.mark.parametrize("options, complaint", [
    (module("absent"), "absent.so is not a file"),
    (("--module", __file__), "cannot load"),
    (("--module", f"{BUILD}/lib/nicasim/ikernels/echo.so"), "has no NICASIM_MODULE()"),
    (("--module", f"{MODULES}/shaper.so,fast"), "expected NAME=VALUE, not 'fast'"),
    (module("shaper", name="a.b"), "'a.b' cannot name a module"),
    (module("shaper", name="h1"), "that name is taken"),
    (module("shaper") * 2, "that name is taken"),
    (module("shaper", host="h7"), "there is no host h7"),
    (module("shaper", rate=1), "no parameter 'rate', only buffer, gbps, host, name"),
    (module("shaper", gbps="-1"), "gbps: '-1' is not a whole number"),
    (module("actor", act="refuse"), "module actor: not today"),
    (module("actor", act="leave_unbound"), "actor.nicasim_card_memory.socket"),
    ((*module("banked_dram"), "--fpga", "none"), "h0 has no FPGA"),
    (module("banked_dram") + module("banked_dram", name="b"), "already belongs to a module"),
    (module("actor", act="slow_bus") + module("actor", act="slow_bus", name="b"), "overlaps"),
    ((*module("banked_dram"), "--record"), "cannot be replayed"),
    ((*module("banked_dram"), "--waves-on", "drop"), "cannot be replayed"),
])
def test_mistakes_are_named(nicasim, tmp_path, options, complaint):
    result = nicasim.run(*options, "--on", "h0", "true", "--out", tmp_path, status=MISTAKE)
    assert complaint in result.stderr


def test_a_split_run_refuses_modules(nicasim, traffic):
    result = nicasim.run(*traffic, *module("shaper"), status=MISTAKE,
                         env={"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"})
    assert "a split run cannot load a module" in result.stderr


def test_a_testbed_that_is_up_has_its_modules(up):
    testbed = up(*module("shaper"), "--fpga", "none")
    testbed.exec("h0", require_tool("ping"), "-c1", "h1")
    assert testbed.down()["modules"]["shaper"]["forwarded"] > 0

"""The verbs driver and the adapter, as programs and packet decoders see them."""

import os
import re
import signal
import subprocess
import zlib

import pytest
from scapy.all import IP, UDP, IPv6, raw, rdpcap
from scapy.contrib.roce import BTH

from decoders import tshark
from launcher import PATIENCE, python, read_stats
from support import BUILD, current_stack, program, require_tool

ORDINARY = "--gtest_filter=-Scenario.*:Interface.*:Daemon.*:Limits.*"
RC, UC, UD, XRC = 0x00, 0x20, 0x60, 0xA0
EVERY_OPCODE = {
    *(RC + code for code in (*range(0x15), 0x16, 0x17, 0x1D)),
    *(UC + code for code in range(0x0C)),
    UD + 4, UD + 5,
    *(XRC + code for code in (0, 1, 2, 4, 0x11)),
}


def across_hosts(testbed, *arguments, gid=1):
    """The command that runs verbs_test on h0, with the far end of each connection on h1."""
    far = testbed.exec("h1", "printenv", "NICASIM_VERBS_SOCKET").stdout.strip()
    return ["h0", "env", f"VERBS_TEST_FAR_SOCKET={far}", f"VERBS_TEST_GID={gid}",
            program("verbs_test"), *arguments]


def assert_passed(output, at_least):
    assert int(re.search(r"\[  PASSED  \] (\d+) test", output)[1]) >= at_least, output


def ip_packet(frame):
    """Without Ethernet's padding, which Scapy would take for the ICRC."""
    data = raw(frame)[14:]
    return IP(data[:frame[IP].len]) if IP in frame else IPv6(data)


def independent_icrc(original):
    """Scapy computes it over IPv4 only."""
    packet = original.copy()
    if IP in packet:
        packet[BTH].icrc = None
        return raw(packet)[-4:]
    packet.tc, packet.fl, packet.hlim, packet[UDP].chksum = 0xFF, 0xFFFFF, 0xFF, 0xFFFF
    packet[BTH].fecn, packet[BTH].becn, packet[BTH].resv6 = 1, 1, 0x3F
    return zlib.crc32(b"\xff" * 8 + raw(packet)[:-4]).to_bytes(4, "little")


def test_devinfo_describes_the_port(nicasim):
    command = f"{require_tool('ibv_devinfo')} -v"
    output = nicasim.run("--mtu", "1500", "--on", "h1", command).stdout
    for pattern in (r"hca_id:\s+nica0", r"PORT_ACTIVE", r"active_mtu:\s+1024",
                    r"GID\[  1\]:\s+::ffff:192.0.2.2, RoCE v2", r"max_qp:\s+16384"):
        assert re.search(pattern, output), output


def test_the_api_through_the_rtl(up):
    testbed = up()
    assert_passed(testbed.exec(*across_hosts(testbed, ORDINARY)).stdout, 45)
    for host in testbed.down()["hosts"].values():
        assert host["hca"]["roce_received"] > 0
        assert host["hca"]["open_objects"] == 0


@pytest.mark.parametrize("gid", [0, 1, 2], ids=["link-local", "ipv4", "ipv6"])
def test_other_decoders_agree_with_every_operation(up, gid):
    testbed = up("--pcap")
    testbed.exec(*across_hosts(testbed, "--gtest_filter=Operations.*", gid=gid))
    testbed.down()
    capture = testbed.directory / "wire.pcapng"

    frames = [frame for frame in rdpcap(str(capture)) if BTH in frame]
    assert {frame[BTH].opcode for frame in frames} == EVERY_OPCODE
    for packet in map(ip_packet, frames):
        assert raw(packet)[-4:] == independent_icrc(packet)

    fields = ["bth.opcode", "reth.dmalen", "immdt", "atomiceth.swapdt", "atomiceth.cmpdt",
              "atomicacketh.origremdt", "deth.q_key", "aeth.syndrome"]
    decoded = tshark(capture, *(f"infiniband.{field}" for field in fields),
                     where="infiniband && !(ip.checksum.status != 1)", options=["-Eoccurrence=f"])
    assert len(decoded) == len(frames)
    rows = {" ".join(filter(None, row)) for row in decoded}
    assert rows >= {"5 11223344", "6 2050", "11 61 11223344", "12 2050", "17 31", "17 98",
                    "20 2 0", "18 40 31", "19 7 42", "41 11223344",
                    "101 11223344 0x0000000000001234"}, sorted(rows)


@pytest.mark.parametrize("tool", ["none", "asan", "valgrind", "gdb"])
def test_the_api_on_one_device(nicasim, tool):
    command = f"{program('verbs_test_asan' if tool == 'asan' else 'verbs_test')} {ORDINARY}"
    if tool == "valgrind":
        # Under it, polls are too far apart to count as spinning, and there is no userfaultfd.
        command = f"{require_tool(tool)} -q --error-exitcode=9 {command}:*Spinning*:StalePages.*"
    elif tool == "gdb":
        command = f"{require_tool(tool)} -nx -batch -return-child-result -ex run --args {command}"
    assert_passed(nicasim.run("--fpga", "none", "--on", "h0", command).stdout, 38)


def test_a_message_of_one_gibibyte(nicasim):
    command = f"{program('verbs_test')} --gtest_filter=Scenario.TheLargestMessage"
    assert_passed(nicasim.run("--fpga", "none", "--on", "h0", command).stdout, 1)


def test_a_thread_that_waits_for_an_event_can_be_cancelled(nicasim):
    command = f"{program('verbs_test')} --gtest_filter=Scenario.AWaitIsCancelled"
    assert_passed(nicasim.run("--fpga", "none", "--on", "h0", command).stdout, 1)


def test_one_byte_over_the_path_mtu_takes_a_second_packet(nicasim, tmp_path):
    tool = f"{require_tool('ib_write_lat')} -m 1024 -s 1025 -n 5"
    nicasim.run("--pcap", "--out", tmp_path, "--on", "h0", tool, "--on", "h1", f"{tool} h0")
    headers = [frame[BTH] for frame in rdpcap(str(tmp_path / "wire.pcapng")) if BTH in frame]
    write_first, write_last, acknowledge = (6, 0), (8, 3), (17, 0)
    assert {(bth.opcode, bth.padcount) for bth in headers} == {write_first, write_last, acknowledge}


def test_killed_programs_leave_nothing_behind(up):
    testbed = up()
    command = across_hosts(testbed, "--gtest_filter=Scenario.KilledInMidTransfer")
    for _ in range(3):
        testbed.exec(*command, status=128 + signal.SIGKILL)
    testbed.exec(*across_hosts(testbed, "--gtest_filter=Operations.Read"))
    assert [host["hca"]["open_objects"] for host in testbed.down()["hosts"].values()] == [0, 0]


def test_a_dead_simulator_gives_errors(nicasim, up):
    testbed = up("--fpga", "none")
    # Started by hand, the program is not the launcher's to stop.
    socket = testbed.exec("h0", "printenv", "NICASIM_VERBS_SOCKET").stdout.strip()
    waiter = subprocess.Popen(
        [program("verbs_test"), "--gtest_filter=Scenario.TheSimulatorDies"],
        env={"NICASIM_VERBS_SOCKET": socket, "LD_PRELOAD": BUILD / "lib/libnicasim-verbs.so"},
        stdout=subprocess.PIPE, text=True)
    assert "waiting\n" in iter(waiter.stdout.readline, "")
    os.kill(*nicasim.pids("nicasim-sim"), signal.SIGKILL)
    assert_passed(waiter.communicate(timeout=PATIENCE)[0], 1)


def test_a_refusal_says_how_to_mend_it(nicasim, tmp_path):
    pingpong = require_tool("ibv_rc_pingpong")
    result = nicasim.run("--fpga", "none", "--out", tmp_path, "--on", "h0", pingpong,
                         "--on", "h1", f"{pingpong} h0", status=1)
    assert re.search(r"h0 qp \d+: RTR refused: RoCE needs a GRH, pass a GID index", result.stderr)
    assert read_stats(tmp_path)["hosts"]["h0"]["hca"]["refusals"]["no_grh"] == 1


def test_malformed_commands_end_only_their_connection(nicasim, tmp_path):
    garbage = python("""
import os, socket
for message in (b"x", bytes(12), bytes(5000), (3).to_bytes(8, "little")):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.connect(os.environ["NICASIM_VERBS_SOCKET"])
        link.send(message)
        assert link.recv(100) == b""
""")
    nicasim.run("--fpga", "none", "--out", tmp_path, "--on", "h0",
                f"({garbage}) && {program('verbs_test')} --gtest_filter=Operations.Read")
    assert read_stats(tmp_path)["hosts"]["h0"]["hca"]["refusals"]["protocol"] == 4


def test_the_preload_replaces_only_what_libibverbs_has():
    def exports(path):
        listing = subprocess.run(["nm", "-D", "--defined-only", path], check=True,
                                 capture_output=True, text=True).stdout
        return {line.split()[2] for line in listing.splitlines() if " T " in line}

    ours = BUILD / "lib/libnicasim-verbs.so"
    needed = subprocess.run(["ldd", ours], check=True, capture_output=True, text=True).stdout
    assert "libstdc++" not in needed
    assert "libibverbs" not in needed, "it would win over the one that a program asks for"
    versioned = {name for name in exports(ours) if "@" in name}
    assert len(versioned) > 30 and versioned <= exports(current_stack() / "lib/libibverbs.so.1")
    assert not any(name.startswith("_Z") for name in exports(ours))

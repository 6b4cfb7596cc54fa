"""Scripted faults under stock programs. tshark and Scapy read what the capture shows."""

from scapy.contrib.roce import BTH
from scapy.utils import rdpcap

from decoders import captured, has_valid_icrc
from launcher import PATIENCE, read_stats
from support import require_tool

PSN = "infiniband.bth.psn"


def run_with(nicasim, directory, faults, *steps, status=0):
    """`faults` are the bodies of [[fault]] sections, with commas for line ends."""
    sections = ", ".join(f"{{{fault}}}" for fault in faults)
    (directory / "lab.toml").write_text(f"format_version = 1\nfault = [{sections}]\n")
    result = nicasim.run("--testbed", directory / "lab.toml", "--out", directory, "--pcap",
                         "--timeout", "120s", *steps, status=status)
    hosts = read_stats(directory)["hosts"]
    for host in hosts.values():
        link = host["links"]["to_net"]
        assert link["sent"] + link.get("duplicated", 0) == (
            link["delivered"] + sum(link["drops"].values()) + link["in_flight"])
    return result, hosts


def pingpong():
    """Six messages of four packets each way, whose contents the program checks."""
    command = f"{require_tool('ibv_rc_pingpong')} -g1 -n6 -s4096 -m1024 -c"
    return "--on", "h0", command, "--on", "h1", f"{command} h0"


def test_rc_recovers_from_each_kind_and_the_capture_shows_it(nicasim, tmp_path):
    sends = "from = 'h1', opcode = 'send'"
    result, hosts = run_with(nicasim, tmp_path, [
        f"name = 'third', action = 'drop', {sends}, nth = 3",
        "name = 'flip', action = 'corrupt', to = 'h1', opcode = 0x01, limit = 1",
        f"name = 'twice', action = 'duplicate', {sends}, nth = 12",
        f"name = 'swap', action = 'reorder', {sends}, nth = 16",
        "name = 'never', action = 'drop', protocol = 'roce', nth = 100_000"], *pingpong())
    assert result.stdout.count("6 iters") == 2 and "invalid data" not in result.stdout
    assert "the fault never struck no frame" in result.stderr
    assert result.stderr.count("struck no frame") == 1
    faults = hosts["h1"]["links"]["to_net"]["faults"]
    assert {name: counts["struck"] for name, counts in faults.items()} == {
        "third": 1, "twice": 1, "swap": 1, "never": 0}

    rows = captured(tmp_path, "h1.to_net", "infiniband.bth.opcode <= 4", PSN, "frame.comment")
    psns = [(int(psn) - int(rows[0][0])) % 2**24 for psn, _ in rows]
    comments = [comment for _, comment in rows]
    assert psns[:3] == [0, 1, 3] and 2 in psns[3:]
    assert captured(tmp_path, "h1.to_net.dropped", "frame", PSN, "frame.comment") == [
        (rows[psns.index(2)][0], "fault third: dropped")]
    copy = comments.index("fault twice: duplicate")
    assert psns[copy] == psns[copy - 1]
    late = comments.index("fault swap: reordered")
    assert psns[late] == psns[late - 1] - 1
    assert hosts["h0"]["hca"]["drops"]["duplicate"] >= 1

    ((number, comment),) = captured(tmp_path, "h0.to_net", "frame.comment", "frame.number",
                                    "frame.comment")
    assert comment.startswith("fault flip: corrupted, bit ")
    frames = rdpcap(str(tmp_path / "wire.pcapng"))
    damaged = {bytes(frame) for frame in frames if BTH in frame and not has_valid_icrc(frame)}
    assert damaged == {bytes(frames[int(number) - 1])}
    assert hosts["h1"]["hca"]["drops"]["bad_icrc"] == 1


def test_a_delay_is_simulated_time(nicasim, tmp_path):
    run_with(nicasim, tmp_path, ["action = 'delay', delay = '30us', from = 'h0', opcode = 'ack'"],
             "--fpga", "none", *pingpong())
    time = "frame.time_epoch"
    sent = dict(captured(tmp_path, "h1.to_net", "infiniband.bth.opcode == 2", PSN, time))
    acks = captured(tmp_path, "h0.to_net", "infiniband.bth.opcode == 17", PSN, time,
                    "frame.comment")
    assert {comment for *_, comment in acks} == {"fault fault1: delayed by 30us"}
    assert 30.5e-6 <= float(acks[0][1]) - float(sent[acks[0][0]]) < 32e-6


def test_a_port_rule_takes_the_same_datagrams_for_the_same_seed(nicasim, tmp_path):
    send = "for i in $(seq 10 49); do for p in 7000 7001; do echo $i >/dev/udp/h0/$p; done; done"

    def dropped(seed):
        run_with(nicasim, tmp_path, ["action = 'drop', port = 7000, probability = 0.5"],
                 "--seed", seed, "--fpga", "none", "--on", "h1", f"bash -c '{send}'")
        return captured(tmp_path, "h1.to_net.dropped", "udp", "udp.dstport", "udp.payload")

    first = dropped(1)
    assert 10 <= len(first) <= 30 and {port for port, _ in first} == {"7000"}
    assert dropped(1) == first != dropped(2)


def test_tcp_and_icmp_are_told_apart(nicasim, tmp_path):
    ping, nc = require_tool("ping"), require_tool("nc")
    result, hosts = run_with(
        nicasim, tmp_path, ["name = 'ping', action = 'duplicate', protocol = 'icmp', to = 'h1'",
                            "name = 'tcp', action = 'corrupt', port = 7000, to = 'h0', nth = 3"],
        "--fpga", "none", "--mtu", "1000", "--on", "h1", f"{ping} -c2 -i0.05 -W{PATIENCE} h0",
        "--on", "h0", f"{nc} -dl 7000", "--on", "h1", f"echo intact | {nc} -N h0 7000")
    assert "DUP!" in result.stdout and "intact" in result.stdout.splitlines()
    assert hosts["h0"]["links"]["to_net"]["faults"]["ping"] == {"matched": 2, "struck": 2}
    assert captured(tmp_path, "h1.to_net", "frame.comment", "tcp.checksum.status") == [("0",)]

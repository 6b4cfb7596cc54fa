"""The adapter as a part of its host: interfaces, limits, users, keys, and what the log says."""

import re
import shlex

import pytest

from launcher import python
from support import program, require_root, require_tool
from test_verbs import across_hosts, assert_passed

NUMBERS = python("""
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPInitAttr
context = Context(name="nica0")
pd, cq = PD(context), CQ(context, 1)
print(MR(pd, 8, 0).rkey, QP(pd, QPInitAttr(scq=cq, rcq=cq)).qp_num)
""")


def case(name):
    return f"{shlex.quote(str(program('verbs_test')))} --gtest_filter={name}"


def file_with(directory, text):
    (directory / "lab.toml").write_text(f"format_version = 1\n{text}")
    return "--testbed", directory / "lab.toml"


@pytest.mark.parametrize("name", [
    "DownStopsThePortAndUpBringsItBack", "AddressesKeepTheirIndexAndGapsAreFilled",
    "TheMtuBoundsThePathAndTheFrames", "AnAddressThatNobodyHasTimesOut"])
def test_the_port_follows_its_interface(up, name):
    testbed = up("--fpga", "none")
    command = across_hosts(testbed, f"--gtest_filter=Interface.{name}")
    assert_passed(testbed.exec(*command).stdout, 1)


def test_an_address_added_to_each_host_carries_a_connection(up):
    testbed = up("--fpga", "none")
    for number, host in enumerate(("h0", "h1"), 1):
        testbed.exec(host, "ip", "address", "add", f"198.51.100.{number}/24", "dev", "eth0")
    command = across_hosts(testbed, "--gtest_filter=Operations.SendAndWrite", gid=3)
    assert_passed(testbed.exec(*command).stdout, 1)


def test_a_vlans_addresses_go_with_its_interface(up, tmp_path):
    testbed = up(*file_with(tmp_path, """
[[host]]
[[host.vlan]]
id = 7
addresses = ["203.0.113.1/24"]
[[host]]"""))
    show = "h0", require_tool("ibv_devinfo"), "-v"
    assert "203.0.113.1" in testbed.exec(*show).stdout
    testbed.exec("h0", "ip", "link", "delete", "eth0.7")
    assert "203.0.113.1" not in testbed.exec(*show).stdout


def test_each_host_has_its_own_mtu(nicasim, tmp_path):
    show = f"{require_tool('ibv_devinfo')} | grep active_mtu; cat /sys/class/net/eth0/mtu"
    testbed = file_with(tmp_path, "[[host]]\nmtu = 1500\n[[host]]")
    for host, expected in ("h0", ["1024", "1500"]), ("h1", ["4096", "9000"]):
        assert re.findall(r"\d{4}", nicasim.run(*testbed, "--on", host, show).stdout) == expected


def test_a_hosts_memlock_limit_holds_and_there_is_none_by_default(nicasim, tmp_path):
    register = python("""
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
MR(PD(Context(name="nica0")), 64 << 20, 1)
""")
    testbed = file_with(tmp_path, '[[host]]\nmemlock = "8MiB"\n[[host]]')
    nicasim.run(*testbed, "--on", "h1", register)
    refused = nicasim.run(*testbed, "--on", "h0", register, status=1).stderr
    assert "over the memlock limit (ulimit -l) of 8388608 bytes" in refused


def test_keys_differ_between_hosts_and_between_runs_without_a_seed(nicasim):
    def numbers(host, *options):
        return nicasim.run("--fpga", "none", *options, "--on", host, NUMBERS).stdout.split()

    assert len({numbers("h0")[0] for _ in range(3)}) > 1
    first = numbers("h0", "--seed", 5)
    assert first == numbers("h0", "--seed", 5)
    assert not set(first) & set(numbers("h1", "--seed", 5))


def test_qp_numbers_start_at_17_when_a_fault_names_one(nicasim, tmp_path):
    testbed = file_with(tmp_path, '[[fault]]\naction = "drop"\nqp = 17')
    assert nicasim.run(*testbed, "--fpga", "none", "--on", "h1", NUMBERS).stdout.split()[1] == "17"


def test_a_daemon_that_gives_up_root(nicasim):
    require_root("only root can change its uid")
    assert_passed(nicasim.run("--on", "h0", case("Daemon.ThatGivesUpRoot")).stdout, 1)


@pytest.mark.parametrize("name", ["Daemon.ThatIsNotDumpable", "Daemon.WhoseMainThreadHasExited",
                                  "StalePages.*:Pages.*"])
def test_as_an_ordinary_user(unprivileged, name):
    copy = unprivileged.temporary.parent / "bin/verbs_test"
    copy.write_bytes(program("verbs_test").read_bytes())
    copy.chmod(0o755)
    command = shlex.join([str(copy), f"--gtest_filter={name}"])
    assert_passed(unprivileged.run("--fpga", "none", "--on", "h0", command).stdout, 1)


def test_the_advertised_cqs_can_be_made(nicasim):
    assert_passed(nicasim.run("--fpga", "none", "--on", "h0", case("Limits.*")).stdout, 1)


@pytest.mark.parametrize("name, explanation", [
    ("Slots.OfSends*", r"send queue of qp \d+ is full: 64 requests, all completed but not polled"),
    ("Slots.OfSends*", r"is full: 64 requests, none of them signalled"),
    ("Slots.OfAnSrq*", r"ibv_post_srq_recv refused: the SRQ is full"),
    ("StalePages.AfterMadvise", r"stale: the memory at \w+ was dropped by madvise"),
    ("Pages.OnDemand*", r"the page at \w+ is not writable"),
    ("Rules.AnLkeyIsNoRkey", r"is a region's lkey, and a peer needs its rkey"),
    ("Rules.ABuilder*", r"was made without WRITE in its send_ops_flags"),
    ("Library.WhatIsMissing*", r"ibv_create_wq refused: the adapter has no receive-side scaling")])
def test_the_log_explains_in_the_programs_terms(nicasim, name, explanation):
    log = nicasim.run("--fpga", "none", "--on", "h0", case(name)).stderr
    assert re.search(explanation, log), log


@pytest.mark.parametrize("start", [
    "os.execve(tool, [tool], {})",
    "os.waitpid(os.posix_spawn(tool, [tool], {'LD_PRELOAD': 'libm.so.6'}), 0)",
    "os.environ.clear(); os.system(tool)",
    "os.environ['LD_PRELOAD'] = ''; subprocess.run([tool])"])
def test_a_program_stays_on_its_host_whatever_its_environment(nicasim, start):
    source = f"import os, subprocess; tool = {require_tool('ibv_devices')!r}; {start}"
    output = nicasim.run("--fpga", "none", "--on", "h1", python(source)).stdout
    assert re.search(r"nica0\s+000000fffe000002", output), output


def test_an_empty_socket_name_leaves_the_host(nicasim):
    result = nicasim.run("--fpga", "none", "--on", "h0", "env -i NICASIM_VERBS_SOCKET= env")
    assert result.stdout == "NICASIM_VERBS_SOCKET=\n"


@pytest.mark.parametrize("options", [[], ["--no-namespaces"]], ids=["namespaces", "none"])
def test_each_host_has_its_own_boot_id(up, options):
    testbed = up("--fpga", "none", *options)
    ids = [testbed.exec(host, "cat", "/proc/sys/kernel/random/boot_id").stdout
           for host in ("h0", "h0", "h1")]
    assert ids[0] == ids[1] != ids[2]

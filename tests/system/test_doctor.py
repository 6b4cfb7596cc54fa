"""`nicasim doctor` on this machine, and behind obstacles that exist only in a test's namespaces."""

import re

import pytest

from launcher import PYTHON

# Has one system call fail with EPERM from here on, as a security policy may.
REFUSING = """
import errno, os, seccomp, sys
policy = seccomp.SyscallFilter(seccomp.ALLOW)
policy.add_rule(seccomp.ERRNO(errno.EPERM), sys.argv[1])
policy.load()
os.execv(sys.argv[2], sys.argv[2:])
"""
WITHOUT_PRIVILEGE = "setpriv", "--bounding-set=-all,+setfcap"
ESSENTIALS = "installation", "namespaces", "TAP", "hosts", "DMA"


def examine(nicasim, **options):
    """The verdict and the text of each check."""
    lines = nicasim("doctor", **options).stdout.splitlines()
    return {name: (verdict, text) for verdict, name, text in (row.split(None, 2) for row in lines)}


def pretending(setting, value):
    return (f"mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama && "
            f"echo {value} > /proc/sys/kernel/{setting}")


def test_an_ordinary_user_of_a_working_machine_needs_no_cure(unprivileged):
    checks = examine(unprivileged)
    assert {checks[name][0] for name in checks if name != "ptrace"} == {"ok"}
    assert set(ESSENTIALS) < set(checks) and "user namespace, and" in checks["namespaces"][1]


@pytest.mark.parametrize("obstacle, wrapper, check, cure", [
    ("mount -t tmpfs none /dev/net", (), "TAP", "modprobe tun"),
    ("mount -t tmpfs none /dev/net && touch /dev/net/tun && chmod 0 /dev/net/tun",
     WITHOUT_PRIVILEGE, "TAP", "chmod 666 /dev/net/tun"),
    ("echo 0 > /proc/sys/user/max_user_namespaces", WITHOUT_PRIVILEGE, "namespaces",
     "cannot create a user namespace: .*raise the sysctls"),
    (pretending("apparmor_restrict_unprivileged_userns", 1), (PYTHON, "-c", REFUSING, "mount"),
     "namespaces", 'AppArmor .* copy /.*/share/nicasim/apparmor/nicasim .* "/.*/bin/nicasim"'),
    (pretending("unprivileged_userns_clone", 0), (PYTHON, "-c", REFUSING, "unshare"), "namespaces",
     "sysctl kernel.unprivileged_userns_clone=1"),
], ids=["no-tun", "tun-forbidden", "limit", "apparmor", "debian-sysctl"])
def test_an_obstacle_to_hosts_is_told_its_cure(nicasim, obstacle, wrapper, check, cure):
    checks = examine(nicasim.behind(obstacle, *wrapper), status=1)
    assert checks[check][0] == "FAILED" and re.search(cure, checks[check][1]), checks[check]
    assert checks["hosts"][0] == "skipped" and checks["DMA"][0] == "ok"


@pytest.mark.parametrize("scope, cure", [(0, "--cap-add SYS_PTRACE"), (1, "ptrace_scope=0")])
def test_a_ptrace_policy_is_a_warning(nicasim, scope, cure):
    checks = examine(nicasim.behind(pretending("yama/ptrace_scope", scope),
                                    PYTHON, "-c", REFUSING, "ptrace"), status=None)
    assert checks["ptrace"][0] == "warning" and cure in checks["ptrace"][1]


def test_missing_old_and_broken_tools_are_named(nicasim, tmp_path):
    for tool, script in {"verilator": "echo Verilator 4.228 2022-10-01",
                         "cmake": "echo cmake version 3.9.6",
                         "python3": "echo Python 3.100.1",
                         "c++": "echo unknown option >&2; exit 1"}.items():
        (tmp_path / tool).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / tool).chmod(0o755)
    checks = examine(nicasim, env={"PATH": str(tmp_path), "CXX": ""})
    assert checks["python3"] == ("ok", "Python 3.100.1")
    for name, cure in {"verilator": "that nicasim was built with", "cmake": "not 3.22 or newer",
                       "compiler": "c++ failed: unknown option",
                       "ninja": "not on the PATH. As root, run 'apt install ninja-build'"}.items():
        assert checks[name][0] == "warning" and cure in checks[name][1]


def test_a_forbidden_userfaultfd_is_a_warning(nicasim):
    checks = examine(nicasim.behind("true", PYTHON, "-c", REFUSING, "userfaultfd"))
    assert checks["userfaultfd"][0] != "ok" and "seccomp" in checks["userfaultfd"][1]

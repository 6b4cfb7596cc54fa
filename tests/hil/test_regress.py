"""nica-regress, host/connect and host/guest on the kernel's Soft-RoCE."""

import re
import shlex
import subprocess

import pytest

from interop import Interop, Tool
from junit import tally
from support import ROOT, program


def test_the_suite_passes_and_every_difference_is_in_the_manual(guest, nicasim, tmp_path):
    simulated, real = tmp_path / "nica0.xml", tmp_path / "rxe0.xml"
    regress = program("nica-regress")
    nicasim.run("--fpga", "none", "--on", "h0", f'{shlex.quote(str(regress))} --junit "$RESULTS"',
                env={"RESULTS": str(simulated)})
    guest.run(f"nica-regress --device {guest.DEVICE} --junit {shlex.quote(str(real))}")
    assert tally(real)["passed"] == 56

    found = subprocess.run([regress, "--compare", simulated, "--against", real],
                           capture_output=True, text=True).stdout
    manual = (ROOT / "docs/regress.md").read_text()
    assert found.splitlines() == re.findall(r"^    (\w+\.\w+.* \| .*)$", manual, re.M)


@pytest.mark.parametrize("server_side, passes", [("guest", 66), ("simulator", 56)])
def test_the_suite_with_the_other_kind_of_device_as_its_peer(guest, nicasim, tmp_path, server_side,
                                                             passes):
    regress = shlex.quote(str(program("nica-regress")))
    tool = Tool(f"{regress} --serve", f"{regress} --peer", "tcp:18600")
    assert f"PASSED  ] {passes} tests" in Interop(nicasim, guest, tmp_path).run(tool, server_side)


def test_the_connect_and_guest_libraries(guest):
    # Infinity's exchange needs a LID, which a RoCE port lacks.
    output = guest.run(f"{shlex.quote(str(program('host_device_test')))} "
                       "--gtest_filter='-*/Infinity'").stdout
    assert int(re.search(r"PASSED +\] (\d+) tests", output)[1]) >= 55

"""nica-regress, host/connect and host/guest on the kernel's Soft-RoCE."""

import re
import shlex
import subprocess

from junit import tally
from support import ROOT, program


def test_the_suite_passes_and_every_difference_is_in_the_manual(guest, nicasim, tmp_path):
    simulated, real = tmp_path / "nica0.xml", tmp_path / "rxe0.xml"
    regress = program("nica-regress")
    nicasim.run("--fpga", "none", "--on", "h0", f'{shlex.quote(str(regress))} --junit "$RESULTS"',
                env={"RESULTS": str(simulated)})
    guest.run(f"nica-regress --device {guest.DEVICE} --junit {shlex.quote(str(real))}")
    assert tally(real)["passed"] == 43

    found = subprocess.run([regress, "--compare", simulated, "--against", real],
                           capture_output=True, text=True).stdout
    manual = (ROOT / "docs/regress.md").read_text()
    assert found.splitlines() == re.findall(r"^    (\w+\.\w+.* \| .*)$", manual, re.M)


def test_the_connect_and_guest_libraries(guest):
    # Infinity's exchange needs a LID, which a RoCE port lacks.
    output = guest.run(f"{shlex.quote(str(program('host_device_test')))} "
                       "--gtest_filter='-*/Infinity'").stdout
    assert int(re.search(r"PASSED +\] (\d+) tests", output)[1]) >= 55

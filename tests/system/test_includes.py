"""scripts/check_includes.py, on small trees that keep its rules or break them."""

import subprocess

import pytest

from launcher import PYTHON
from support import ROOT


@pytest.fixture
def faults(tmp_path):
    def check(includes):
        for name, header in includes.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"#pragma once\n#include {header}\n")
        done = subprocess.run([PYTHON, ROOT / "scripts/check_includes.py", *includes], cwd=tmp_path,
                              capture_output=True, text=True)
        assert done.returncode == bool(done.stderr)
        return sorted(done.stderr.splitlines())
    return check


def test_what_runs_the_right_way_passes(faults):
    assert faults({"sim/cli/a.h": '"driver/card/a.h"', "sim/systemc/a.h": "<systemc>",
                   "sim/rtl/a.h": "<verilated.h>", "sim/rtl/b.h": "<Vfpga.h>",
                   "sim/run/live/a.h": '"sim/run/assembly/a.h"', "sim/models/a.h": '"sim/rtl/a.h"',
                   "sim/run/a.h": '"sim/run/new/a.h"', "sim/run/new/a.h": '"sim/run/b.h"',
                   "host/libnica/a.h": '"driver/abi/a.h"', "tests/a.h": '"sim/cli/a.h"'}) == []


@pytest.mark.parametrize("source, header", [
    ("driver/verbs/a.h", '"sim/core/a.h"'), ("host/libnica/a.h", "<sim/core/a.h>"),
    ("host/libnica/a.h", '"../../sim/core/a.h"'), ("sim/cli/a.h", '"driver/manager/a.h"'),
    ("driver/abi/a.h", '"host/libnica/a.h"'), ("driver/base/a.h", '"driver/abi/a.h"'),
    ("hw/a.h", '"driver/base/a.h"'), ("sim/kit/a.h", '"tests/a.h"'),
    ("sim/rtl/a.h", '"sim/models/fpga/a.h"'), ("sim/config/a.h", '"sim/rtl/a.h"'),
    ("sim/models/hca/a.h", '"sim/run/live/a.h"'), ("sim/unlisted/a.h", '"sim/core/a.h"'),
    ("sim/kit/a.h", "<verilated.h>"), ("sim/models/fpga/a.h", "<Vfpga__Dpi.h>"),
    ("sim/core/b.h", "<systemc>"), ("sim/run/live/a.h", "<tlm_utils/simple_target_socket.h>")])
def test_an_include_against_the_direction_is_named(faults, source, header):
    fault, = faults({source: header, "sim/core/a.h": "<vector>"})
    assert fault.startswith(f"{source}:2: includes ") and "against the direction" in fault


def test_each_step_of_a_cycle_is_named(faults):
    found = faults({"sim/run/a/deep/x.h": '"sim/run/b/x.h"', "sim/run/b/y.h": '"sim/run/c/x.h"',
                    "sim/run/c/y.h": '"sim/run/a/y.h"', "sim/run/d/x.h": '"sim/run/a/y.h"'})
    assert [fault.split(":")[0] for fault in found] == [
        "sim/run/a/deep/x.h", "sim/run/b/y.h", "sim/run/c/y.h"]
    assert all("cycle" in fault for fault in found)

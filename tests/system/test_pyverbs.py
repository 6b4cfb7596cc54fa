"""rdma-core's own test suite, unmodified.

It skips whatever a device lacks, so the tests that must pass are listed in pyverbs_passes.txt.
"""

import gzip
import re
import shlex
from pathlib import Path

import pytest

from launcher import PYTHON
from support import unavailable

SUITE = Path("/usr/share/doc/rdma-core/tests")
PASSES = Path(__file__).with_name("pyverbs_passes.txt")
SEEDED = """
import os, random, runpy
random.seed(1)
runpy.run_path(os.path.abspath("run_tests.py"), run_name="__main__")
"""


@pytest.fixture
def suite(tmp_path):
    """A copy that can run: Debian ships it as documentation, partly compressed."""
    if not (SUITE / "run_tests.py").exists():
        unavailable(f"python3-pyverbs has not installed {SUITE}; run scripts/setup test")
    (tmp_path / "tests").mkdir()
    for file in SUITE.glob("*.py*"):
        read = gzip.open if file.suffix == ".gz" else open
        with read(file, "rb") as source:
            (tmp_path / "tests" / file.name.removesuffix(".gz")).write_bytes(source.read())
    return tmp_path / "tests"


def test_the_suite_has_no_failure_and_passes_what_it_must(nicasim, suite):
    modules = [f"tests.{file.stem}" for file in sorted(suite.glob("test_*.py"))]
    command = shlex.join([PYTHON, "-c", SEEDED, "--dev", "nica0", "-v", *modules])
    # The suite provokes refusals, which the simulator logs to standard error.
    report = nicasim.run("--on", "h0", command + " 2>&1", cwd=suite).stdout

    # A docstring, or what the test prints, may come between its name and its verdict.
    verdicts = re.findall(r"(?ms)^\w+ \(tests\.([\w.]+)\).*?(?:\.\.\. |^)(ok$|skipped )", report)
    passed = {name for name, verdict in verdicts if verdict == "ok"}
    assert sorted(set(PASSES.read_text().split()) - passed) == []

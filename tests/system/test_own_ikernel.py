"""Starting an ikernel of one's own, and what the testbed knows and says of it."""

import shutil
import subprocess
import sys

import pytest

import burglar
import rogue
from hosts import Host
from launcher import wait_for
from support import ROOT, program


@pytest.mark.parametrize("name, reason", [
    ("", "start with a letter"), ("Sieve", "lower-case"), ("9lives", "start with a letter"),
    ("a-b", "underscores"), ("../up", "start with a letter"), ("a__b", "single"),
    ("a_", "between"), ("x" * 21, "at most 20"), ("table", "reserves"), ("xor", "reserves"),
    ("meta_t", "types"), ("echo", "part of nicasim"), ("slot", "part of nicasim"),
    ("bus", "part of nicasim"), ("regs", "part of nicasim")])
def test_a_bad_name_is_refused_and_nothing_written(nicasim, tmp_path, name, reason):
    assert reason in nicasim("new-ikernel", name, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_what_exists_is_left_alone(nicasim, tmp_path):
    nicasim("new-ikernel", "one", cwd=tmp_path)
    description = tmp_path / "one/ikernel.toml"
    first = description.read_text()
    (tmp_path / "plain").write_text("mine")
    (tmp_path / "dangling").symlink_to("nowhere")
    for name in ("one", "plain", "dangling"):
        assert "exists already" in nicasim("new-ikernel", name, cwd=tmp_path, status=1).stderr
    assert (description.read_text(), (tmp_path / "plain").read_text()) == (first, "mine")
    assert not (tmp_path / "nowhere").exists()

    shutil.rmtree(tmp_path / "one")
    nicasim("new-ikernel", "one", cwd=tmp_path)
    assert description.read_text() != first, "each project needs a UUID of its own"


@pytest.mark.parametrize("old, new, cause", [
    ('name = "one"', 'name = "two"', "the name is 'two', but the build calls it 'one'"),
    ("passed =", "events =", "'events' is too like a generated constant"),
    ("passed =", "min__bytes =", "'min__bytes' is too like 'min_bytes'"),
    ("at = 0x01", "at = 0", "'min_bytes' and 'passed' are both at 0x0")])
def test_a_mistake_in_a_description_is_named(nicasim, tmp_path, old, new, cause):
    nicasim("new-ikernel", "one", cwd=tmp_path)
    description = tmp_path / "one/ikernel.toml"
    description.write_text(description.read_text().replace(old, new))
    result = subprocess.run([sys.executable, "-B", ROOT / "scripts/generate_registers.py",
                             "ikernel-sv", tmp_path / "one_pkg.sv", description],
                            capture_output=True, text=True)
    assert result.returncode == 1
    assert str(description) in result.stderr and cause in result.stderr


def test_a_damaged_catalog_stops_the_manager_with_the_cause(nicasim, tmp_path):
    whole = nicasim.run("--on", "h0", 'cat "$NICA_CATALOG"').stdout
    for text, cause in ((whole[:len(whole) - 20], "cut short"), ("hello", "not a catalog")):
        (tmp_path / "catalog").write_text(text)
        result = subprocess.run([program("nica-manager"), "--card", "none", "--socket", "socket"],
                                cwd=tmp_path, env={"NICA_CATALOG": "catalog"}, capture_output=True,
                                text=True)
        assert result.returncode == 1
        assert "cannot read $NICA_CATALOG, catalog: " in result.stderr and cause in result.stderr


def test_the_manager_tells_an_outside_ikernel_the_size_of_its_memory(up):
    testbed = up("--ikernel", burglar.PLUGIN)
    with Host(testbed, "h0") as h0:
        h0.client().create(burglar.UUID.bytes, log_dram_size=16)
        rows = testbed.exec("h0", program("nicactl"), "registers", "burglar").stdout.splitlines()
    assert rows[1].split()[:5] == ["log_words", "0x0", "10", "Only", "kept."]


def test_a_live_run_says_at_once_that_an_ikernel_has_stopped(up):
    testbed = up("--ikernel", rogue.PLUGIN)
    with Host(testbed, "h0") as h0, Host(testbed, "h1") as h1:
        client, server = h0.client(), h0.bound()
        instance = client.create(rogue.UUID.bytes)
        client.attach(instance, server)
        client.write(instance, 0, 1)  # stall
        h1.socket().sendto(b"anyone?", ("192.0.2.1", server.getsockname()[1]))
        log = testbed.directory / "nicasim.log"
        wait_for(lambda: "port from_net breaks the rule input_is_read" in log.read_text())

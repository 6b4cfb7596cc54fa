"""scripts/setup, against stand-ins for the package manager."""

import shutil
import subprocess

import pytest

from support import ROOT


@pytest.fixture
def setup(tmp_path):
    """Runs it on a system that lacks some packages, and returns the commands that change things."""
    def run(*groups, lacking=()):
        stand_ins = {
            "dpkg-query": f'[[ " {" ".join(lacking)} " != *" $3 "* ]] && echo installed',
            "apt-get": 'echo "$*" >>"$LOG"',
            "sudo": '"$@"',
        }
        for name, script in stand_ins.items():
            (tmp_path / name).write_text(f"#!{shutil.which('bash')}\n{script}\n")
            (tmp_path / name).chmod(0o755)
        log = tmp_path / "log"
        log.write_text("")
        subprocess.run([ROOT / "scripts/setup", *groups], check=True,
                       env={"PATH": f"{tmp_path}:/usr/bin:/bin", "LOG": log})
        return log.read_text().splitlines()
    return run


def test_nothing_is_run_when_nothing_is_missing(setup):
    assert setup("build", "test", "lint", "bench") == []


def test_only_what_is_missing_and_needed_is_installed(setup):
    update, install = setup(lacking=["verilator", "tshark"])
    assert update.startswith("update")
    assert [word for word in install.split() if not word.startswith("-")] == [
        "install", "verilator"]

"""ikernel.toml as people type and save it."""

import subprocess

import pytest

from launcher import PYTHON
from support import ROOT

SAMPLE = """name = "sieve"
uuid = "2b49fec3-d30c-464d-a6a1-171f9e4443f1"
ring_register = "ring"

[registers]
count = { at = 0x10, doc = "Packets" }
ring = { at = 0x14 }

[events]
"drops.odd" = "Odd ones"
"""


def generate(folder, content):
    (folder / "ikernel.toml").write_bytes(content)
    return subprocess.run([PYTHON, "-B", ROOT / "scripts/generate_registers.py", "ikernel-sv",
                           "sieve_pkg.sv", "ikernel.toml"],
                          cwd=folder, capture_output=True, text=True)


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path):
    generate(tmp_path, SAMPLE.encode()).check_returncode()
    plain = (tmp_path / "sieve_pkg.sv").read_text()
    generate(tmp_path, SAMPLE.replace("\n", "\r\n").encode("utf-8-sig")).check_returncode()
    assert (tmp_path / "sieve_pkg.sv").read_text() == plain


@pytest.mark.parametrize("right, wrong, complaint", [
    ("ring_register", "ring_reg", ":3: ring_reg: unknown key; did you mean 'ring_register'?"),
    ('"ring"', '"rings"', ":3: ring_register: 'rings' is not a register; did you mean 'ring'?"),
    ("doc =", "docs =", ":6: registers.count.docs: unknown key; did you mean 'doc'?"),
    ("at = 0x14", "", ":7: registers.ring.at: missing"),
    ("0x14", '"0x14"', ":7: registers.ring: 'at' must be a number"),
    ("0x14", "16", ":7: registers.ring: 'count' and 'ring' are both at 0x10"),
    ("-d30c", "", ":2: uuid: "),
    ('name = "sieve"', "", ":1: name: missing"),
    ('"drops.odd"', "drops.odd", ":10: events.drops: expected a text; a name with dots"),
    ("name = ", "name =\N{NO-BREAK SPACE}", "line 1, column 7); the file has a no-break space"),
])
def test_a_mistake_is_named_by_line_and_key(tmp_path, right, wrong, complaint):
    result = generate(tmp_path, SAMPLE.replace(right, wrong).encode())
    assert result.returncode == 1
    assert result.stderr.startswith("ikernel.toml:") and complaint in result.stderr

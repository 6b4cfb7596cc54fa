"""ikernel.toml as people type and save it."""

import json
import subprocess

import pytest

from launcher import PYTHON
from support import ROOT, require_tool

SAMPLE = """name = "sieve"
uuid = "2b49fec3-d30c-464d-a6a1-171f9e4443f1"
ring_register = "ring"

[registers]
count = { at = 0x10, doc = "Packets" }
ring = { at = 0x14 }

[events]
"drops.odd" = "Odd ones"
"""


def generate(folder, content, form="ikernel-sv", output="sieve_pkg.sv"):
    (folder / "ikernel.toml").write_bytes(content)
    return subprocess.run([PYTHON, "-B", ROOT / "scripts/generate_registers.py", form, output,
                           "ikernel.toml"],
                          cwd=folder, capture_output=True, text=True)


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path):
    generate(tmp_path, SAMPLE.encode()).check_returncode()
    plain = (tmp_path / "sieve_pkg.sv").read_text()
    generate(tmp_path, SAMPLE.replace("\n", "\r\n").encode("utf-8-sig")).check_returncode()
    assert (tmp_path / "sieve_pkg.sv").read_text() == plain


AWKWARD = '\N{ROCKET}7 \N{MICRO SIGN}s "a" \\u12 ??/ */ |\t\x017\nend\\'


def with_doc(text):
    return SAMPLE.replace('"Packets"', json.dumps(text, ensure_ascii=False)).encode()


def test_any_text_reaches_a_program_as_it_was_written(tmp_path):
    generate(tmp_path, with_doc(AWKWARD), "plugin-cpp", "description.h").check_returncode()
    (tmp_path / "show.cpp").write_text("""#include <iostream>
        #include "description.h"
        int main() { std::cout << nicasim::hw::plugin::kRegisters[0].doc; }""")
    subprocess.run([require_tool("c++"), "-std=c++20", "-Wall", "-Werror", "-I", ROOT, "show.cpp"],
                   cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]) == AWKWARD.encode()


def test_any_text_stays_in_its_cell_of_the_manual(tmp_path):
    generate(tmp_path, with_doc("one | two\n\N{ROCKET}"), "docs", "page.md").check_returncode()
    row = "| `count` | rw | one \\| two \N{ROCKET} |\n"
    assert row.encode() in (tmp_path / "page.md").read_bytes()


def test_a_field_may_be_named_like_a_keyword(tmp_path):
    fields = "at = 0x14, fields = { type = [0, 2], size = [4, 4] }"
    generate(tmp_path, SAMPLE.replace("at = 0x14", fields).encode()).check_returncode()
    (tmp_path / "user.sv").write_text("""module user (input sieve_pkg::reg_ring_t ring,
        output logic [3:0] size); assign size = ring.size; endmodule""")
    subprocess.run([require_tool("verilator"), "--lint-only", "sieve_pkg.sv", "user.sv"],
                   cwd=tmp_path, check=True)


@pytest.mark.parametrize("right, wrong, complaint", [
    ("ring_register", "ring_reg", ":3: ring_reg: unknown key; did you mean 'ring_register'?"),
    ('"ring"', '"rings"', ":3: ring_register: 'rings' is not a register; did you mean 'ring'?"),
    ("doc =", "docs =", ":6: registers.count.docs: unknown key; did you mean 'doc'?"),
    ("at = 0x14", "", ":7: registers.ring.at: missing"),
    ("0x14", '"0x14"', ":7: registers.ring: 'at' must be a number"),
    ("0x14", "16", ":7: registers.ring: 'count' and 'ring' are both at 0x10"),
    ('"Packets"', "7", ":6: registers.count.doc: expected a text"),
    ("0x14", "0x14, fields = { a-b = [0, 1] }", ":7: registers.ring.fields.a-b: the name"),
    ("0x14", "0x14, fields = 3", ":7: registers.ring: write 'fields' as {"),
    ("0x14", "0x14, fields = { low = 3 }", "ring.fields.low: write it as [lowest bit, width]"),
    ("0x14", "0x14, fields = { low = [30, 3] }", "ring.fields.low: it must have some of the bits"),
    ("0x14", "0x14, fields = { a = [0, 2], b = [1, 1] }", "ring.fields.b: it shares bits"),
    ("0x14 }", "0x14, fields = { id = [0, 1] } }\nring_id = { at = 1 }", "too like 'ring_id'"),
    ("ring_register", "log_dram_size = false\nring_register", ":3: log_dram_size: it is False"),
    ("-d30c", "", ":2: uuid: "),
    ('name = "sieve"', "", ":1: name: missing"),
    ('"drops.odd"', "drops.odd", ":10: events.drops: expected a text; a name with dots"),
    ("name = ", "name =\N{NO-BREAK SPACE}", "line 1, column 7); the file has a no-break space"),
])
def test_a_mistake_is_named_by_line_and_key(tmp_path, right, wrong, complaint):
    result = generate(tmp_path, SAMPLE.replace(right, wrong).encode())
    assert result.returncode == 1
    assert result.stderr.startswith("ikernel.toml:") and complaint in result.stderr

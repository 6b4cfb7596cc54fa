"""An installed package, and the commands of docs/tutorial.md against it."""

import re
import subprocess

import pytest
from scapy.all import IP, UDP, Ether, wrpcap

from outsider import shell
from support import BUILD, ON_PATH, ROOT, program, require_tool
from waveform import Waveform


def tutorial_steps():
    """Each command of the page's `console` blocks, with the lines shown after it."""
    page = (ROOT / "docs/tutorial.md").read_text()
    for block in re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, shown


@pytest.fixture(scope="module")
def followed(prefix, tmp_path_factory):
    """The project that the tutorial leaves, and what each step printed."""
    require_tool("nc")
    folder, printed = tmp_path_factory.mktemp("empty"), []
    for command, _ in tutorial_steps():
        *lines, where = shell(f"{command}\npwd", folder, prefix).splitlines()
        folder = folder / where
        printed.append(lines)
    return folder, printed


def test_the_tutorial_shows_what_its_commands_print(followed):
    steps = list(tutorial_steps())
    assert sum(len(shown) for _, shown in steps) >= 5
    for (command, shown), lines in zip(steps, followed[1]):
        remaining = (line.split() for line in lines)
        assert all(line.split() in remaining for line in shown), (command, lines)
        assert not [line for line in lines if "warning" in line.lower()], command


def test_the_view_shows_the_planted_mistake(followed):
    waves = Waveform(followed[0] / "run/waves.fst")
    view = (followed[0] / "sieve.gtkw").read_text().splitlines()
    signals = {line for line in view if line.startswith("h0.")}
    assert signals and signals <= waves.signals.keys()

    def at(time, name):
        changes = waves.changes(f"h0.sieve.slot.u_ikernel.{name}")
        return int([bits for when, bits in changes if when <= time][-1], 2)

    judged = [when for when, bits in waves.changes("h0.sieve.slot.u_ikernel.judges") if bits == "1"]
    assert [(at(time, "from_net.meta.length[15:0]"), at(time, "passes")) for time in judged] == [
        (5, 0), (6, 1)]


@pytest.mark.parametrize("plug_in, passed", [("sieve.so", 4), ("sieve.model.so", 5)])
def test_feed_knows_the_registers_by_name(followed, prefix, tmp_path, plug_in, passed):
    wrpcap(str(tmp_path / "in.pcap"),
           [Ether(src="02:00:00:00:00:02", dst="02:00:00:00:00:01")
            / IP(src="192.0.2.2", dst="192.0.2.1") / UDP() / bytes(size) for size in range(10)])
    output = shell('nicasim feed --ikernel "$PLUG_IN" --net-in in.pcap --set min_bytes=5 '
                   "--get passed --out out", tmp_path, prefix,
                   PLUG_IN=str(followed[0] / "build" / plug_in))
    assert f"passed={passed}" in output.splitlines()


def test_the_new_rtl_is_clean_under_lint(followed, prefix):
    assert "Warning" not in shell("cmake --build build --target lint-rtl", followed[0], prefix)


def test_nothing_installed_or_built_leads_back_to_the_checkout(followed, prefix):
    files = [path for path in prefix.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    texts = [path for path in files if path not in binaries and path.suffix != ".a"]
    # A binary names its sources for the debugger, so only where it looks for libraries counts.
    found = subprocess.run(["readelf", "--dynamic", *binaries], capture_output=True,
                           check=True).stdout
    assert b"libnica.so.0" in found
    for tree in (bytes(ROOT), bytes(BUILD)):
        assert tree not in found
        assert not [path for path in (*texts, followed[0] / "build/build.ninja")
                    if tree + b"/" in path.read_bytes()]


def test_no_binary_looks_for_libraries_in_the_current_folder(followed, prefix):
    def is_binary(path):
        with open(path, "rb") as file:
            return file.read(4) == b"\x7fELF"

    trees = [BUILD / "bin", BUILD / "lib", BUILD / "tests/bin", prefix, followed[0] / "build"]
    for tree in trees:
        binaries = [path for path in tree.rglob("*") if path.is_file() and is_binary(path)]
        found = subprocess.check_output(["readelf", "--dynamic", *binaries], text=True)
        paths = re.findall(r"\(R(?:UN)?PATH\).*?\[(.*)\]", found)
        assert paths, tree
        assert not [path for path in paths
                    if not all(entry.startswith(("/", "$ORIGIN")) for entry in path.split(":"))]


def test_an_edit_to_any_file_that_verilator_read_is_built(tmp_path):
    subprocess.run([program("nicasim"), "new-ikernel", "idea"], cwd=tmp_path, check=True)
    folder = tmp_path / "idea"
    found, included = folder / "found.v", tmp_path / "elsewhere/included.inc"
    included.parent.mkdir()
    texts = {found: '`include "../elsewhere/included.inc"\nmodule found; endmodule\n', included: ""}
    for path, text in texts.items():
        path.write_text(text)
    rtl = folder / "idea.sv"
    rtl.write_text(rtl.read_text().replace("endmodule", "found u_found ();\nendmodule"))

    verilate = "cmake --build build --target idea_slot.verilated/cycle.cpp"
    shell("cmake -B build -G Ninja", folder, **ON_PATH)
    for path, text in texts.items():
        assert "Verilating" in shell(verilate, folder)
        assert "Verilating" not in shell(verilate, folder)
        path.write_text("endmodule\n")
        assert re.search(f"%Error: .*{path.name}", shell(verilate, folder, status=1))
        path.write_text(text)


def test_pkg_config_and_the_host_component_build_programs(prefix, tmp_path):
    (tmp_path / "user.c").write_text("""
        #include <nica.h>
        int main(void) { return ik_create("eth0", (uuid_t){0}) != NULL; }""")
    (tmp_path / "user.cpp").write_text("""
        #include <host/connect/factory.h>
        #include <host/guest/domain.h>
        int main() {}""")
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(nicasim REQUIRED COMPONENTS host)
        add_executable(user user.c)
        target_link_libraries(user nicasim::nica)""")
    shell("""eval cc user.c $(pkg-config --cflags --libs nica)
             eval c++ -std=c++20 -MM user.cpp $(pkg-config --cflags nicasim-connect nicasim-guest)
             cmake -B build -G Ninja -DCMAKE_DISABLE_FIND_PACKAGE_verilator=ON
             cmake --build build
             build/user""", tmp_path, prefix, PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")


def test_a_model_alone_builds_against_the_build_tree(tmp_path):
    """With Make, and without nicasim on the PATH."""
    subprocess.run([program("nicasim"), "new-ikernel", "idea"], cwd=tmp_path, check=True)
    (tmp_path / "idea/idea.sv").unlink()
    model = tmp_path / "idea/model.cpp"
    model.write_text(model.read_text().replace('"drops.too_short"', '"drops.misspelt"'))
    require_tool("make")
    shell("cmake -B build && cmake --build build --target ikernel-idea-model", model.parent)

    wrpcap(str(tmp_path / "in.pcap"), Ether(src="02:00:00:00:00:02", dst="02:00:00:00:00:01")
           / IP(src="192.0.2.2", dst="192.0.2.1") / UDP())
    output = shell("nicasim feed --ikernel idea/build/idea.model.so --net-in in.pcap --out out "
                   "--set min_bytes=1 || echo failed", tmp_path, **ON_PATH)
    assert re.search(r"cycle \d+: the model of idea threw: .*no event 'drops.misspelt'", output)
    assert output.endswith("failed\n")

"""Turn register descriptions into an RTL package, a C++ header or the manual's tables."""

import argparse
import sys
from pathlib import Path

from registers import cpp, markdown, verilog
from registers.description import read_ikernel, read_shell
from registers.toml_file import DescriptionError

SHELL = Path(__file__).resolve().parent.parent / "hw" / "shell" / "registers.toml"


def render(form: str, ikernel_files: list[Path], output: Path) -> str:
    blocks = read_shell(SHELL)
    ikernels = [read_ikernel(path) for path in ikernel_files]
    if form == "shell-sv":
        return verilog.shell_package(blocks)
    if form == "ikernel-sv":
        if output.stem != f"{ikernels[0].name}_pkg":
            raise DescriptionError(f"{ikernel_files[0]}: the name is '{ikernels[0].name}', but the "
                                   f"build calls it '{output.stem.removesuffix('_pkg')}'")
        return "".join(verilog.ikernel_package(ikernel) for ikernel in ikernels)
    if form == "cpp":
        return cpp.header(blocks, ikernels)
    if form == "plugin-cpp":
        return cpp.plugin_header(ikernels[0], blocks)
    return markdown.page(blocks, ikernels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=["shell-sv", "ikernel-sv", "cpp", "plugin-cpp", "docs"])
    parser.add_argument("output", type=Path)
    parser.add_argument("ikernels", type=Path, nargs="*", help="ikernel.toml files")
    arguments = parser.parse_args()
    try:
        text = render(arguments.form, arguments.ikernels, arguments.output)
    except DescriptionError as error:
        sys.exit(str(error))
    output: Path = arguments.output
    # An unchanged file keeps its time, so that nothing is rebuilt for it.
    if not output.exists() or output.read_bytes() != text.encode():
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(text.encode())


if __name__ == "__main__":
    main()

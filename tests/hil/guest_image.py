"""The guest's kernel and initramfs, made from Debian's packages without root."""

import lzma
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import BUILD, require_tool, unavailable

# rdma_rxe needs crc32_generic, but does not say so.
MODULES = ["virtio_pci", "virtio_net", "virtio_console", "9pnet_virtio", "9p", "8021q",
           "crc32_generic", "rdma_rxe", "rdma_ucm"]
XZ_MAGIC = b"\xfd7zXZ\0"


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


def download_kernel_package(folder):
    # The machine's package lists may be missing or stale, and only root can renew them.
    (folder / "lists/partial").mkdir(parents=True)
    private = ["-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
    apt_get = [require_tool("apt-get"), *private]
    update = subprocess.run([*apt_get, "update"], capture_output=True, text=True)
    depends = subprocess.run(["apt-cache", *private, "depends", "linux-image-amd64"],
                             capture_output=True, text=True)
    package = re.search(r"linux-image-\d\S+", depends.stdout)
    if not package:
        unavailable(f"apt cannot find Debian's linux-image-amd64\n{update.stderr}")
    output_of(*apt_get, "download", package[0], cwd=folder)
    return next(folder.glob("*.deb"))


def unpack_kernel(package, tree, into):
    output_of("dpkg-deb", "--extract", package, tree)
    image = next(tree.glob("boot/vmlinuz-*"))
    version = image.name.removeprefix("vmlinuz-")

    # An emulated processor takes seconds to decompress the kernel, so it is done here.
    packed = image.read_bytes()
    (into / "vmlinux").write_bytes(
        lzma.LZMADecompressor().decompress(packed[packed.index(XZ_MAGIC):]))

    output_of(require_tool("depmod"), "--basedir", tree, version)
    plan = output_of(require_tool("modprobe"), "--dirname", tree, "--set-version", version,
                     "--config", "/dev/null", "--show-depends", "--all", *MODULES)
    (into / "modules").mkdir()
    for position, module in enumerate(dict.fromkeys(re.findall(r"(?m)^insmod (.*\.ko)", plan))):
        shutil.copy(module, into / f"modules/{position:02}-{Path(module).name}")


def kernel_folder():
    """Holds vmlinux, and modules/ named in the order of loading. It is kept between runs."""
    folder = BUILD / "hil"
    stamp = folder / "complete"
    if not stamp.exists() or stamp.read_text().split() != MODULES:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            unpack_kernel(download_kernel_package(Path(scratch)), Path(scratch) / "tree", folder)
        stamp.write_text(" ".join(MODULES))
    return folder


def write_initramfs(file, modules, shared):
    """`shared` is the folder that the guest may write to."""
    busybox = require_tool("busybox")
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        shutil.copytree(modules, tree / "modules")
        shutil.copy(busybox, tree)
        shutil.copy(Path(__file__).with_name("guest_init.sh"), tree / "init")
        (tree / "init").chmod(0o755)
        (tree / "shared_path").write_text(str(shared))
        names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
        output_of(busybox, "cpio", "-o", "-H", "newc", "-F", file, input=names, cwd=tree)

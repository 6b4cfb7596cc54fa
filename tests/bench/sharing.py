"""Runs sharing.cpp: six tenants share a port of the RTL by their weights, in simulated time."""

import subprocess
import sys

from support import program

if __name__ == "__main__":
    sys.exit(subprocess.run([program("sharing-bench")]).returncode)

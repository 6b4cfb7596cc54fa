"""Checks that the demo's client, FPGA and server tell the same story."""

import json
import sys
from pathlib import Path
from typing import Any


def agree(what: str, witnesses: dict[str, int]) -> bool:
    same = len(set(witnesses.values())) == 1
    accounts = ", ".join(f"{who} {value}" for who, value in witnesses.items())
    print(f"{'ok' if same else 'MISMATCH':8}  {what + ':':24}{accounts}")
    return same


def main(folder: Path) -> int:
    def load(name: str) -> Any:
        return json.loads((folder / f"{name}.json").read_text())

    client, server = load("client"), load("server")
    fpga = load("stats")["hosts"]["h0"]["fpga"]
    slot = fpga["slots"]["threshold"]
    verdicts = [
        agree("datagrams", {"client": client["sent"], "shell": fpga["n2h"]["steered"],
                            "ikernel": server["seen"]}),
        agree("sum of their values", {"client": client["sum"], "ikernel": server["sum"]}),
        agree("below the threshold", {"client": client["sent"] - client["passing"],
                                      "ikernel": server["below_threshold"]}),
        agree("ring messages", {"client": client["passing"],
                                "shell": slot["n2h"]["emitted"]["ring"],
                                "server": server["received"]}),
        agree("sum of their values", {"client": client["passing_sum"],
                                      "server": server["received_sum"]}),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

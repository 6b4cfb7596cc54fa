"""Reads the results of nica-regress."""

from collections import Counter
from xml.etree import ElementTree


def outcomes(path):
    """`passed`, `failed` or `skipped: REASON`, by the name of the case."""
    def outcome(case):
        if case.find("failure") is not None:
            return "failed"
        skipped = case.find("skipped")
        return "passed" if skipped is None else f"skipped: {skipped.text.splitlines()[1]}"

    return {f"{case.get('classname')}.{case.get('name')}": outcome(case)
            for case in ElementTree.parse(path).iter("testcase")}


def tally(path):
    """How many cases had each outcome."""
    return Counter(outcomes(path).values())

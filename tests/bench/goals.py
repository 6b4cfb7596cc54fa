"""Prints figures beside their goals, and ends with an error if any was missed."""

import sys


class Goals:
    def __init__(self):
        self.missed = []

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if error is None and self.missed:
            sys.exit(f"missed: {'; '.join(self.missed)}")

    def at_most(self, name, figure, limit, note=""):
        self.report(name, figure, f"at most {limit:,g}", figure <= limit, note)

    def at_least(self, name, figure, limit, note=""):
        self.report(name, figure, f"at least {limit:,g}", figure >= limit, note)

    def report(self, name, figure, goal, reached, note):
        shown = f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
        verdict = "ok" if reached else "MISSED"
        print(f"{verdict:6} {name:58} {shown:>8}  {goal:16} {note}", flush=True)
        if not reached:
            self.missed.append(name)

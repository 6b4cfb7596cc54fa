"""The manual's links, and the commands of its first page."""

import os
import re
import subprocess

from launcher import PATIENCE
from support import ON_PATH, ROOT, require_tool

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links_of(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", prose_of(page))}


def test_every_link_leads_somewhere():
    assert [f"{page.name}: {target.name}#{anchor}"
            for page in (README, *PAGES) for target, anchor in links_of(page)
            if not target.exists() or anchor and anchor not in anchors_of(target)] == []


def test_every_page_is_listed():
    lists = README, ROOT / "docs/getting-started.md"
    assert set(PAGES) - {target for page in lists for target, _ in links_of(page)} == set()


def test_getting_started_runs(tmp_path):
    for tool in ("ib_write_bw", "ibv_rc_pingpong", "ping", "tshark"):
        require_tool(tool)
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs/getting-started.md").read_text())
    done = subprocess.run(["sh", "-ec", "".join(["nicasim demo\n", *blocks])], cwd=tmp_path,
                          capture_output=True, text=True, env={**os.environ, **ON_PATH},
                          timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "dropped=896" in done.stdout.splitlines()
    assert (tmp_path / "out/lossy/report.html").exists()
    assert (tmp_path / "out/again/waves.fst").exists()

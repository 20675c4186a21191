"""The pages in a real browser."""

import html
import os
import re
import shutil
import subprocess
import tempfile
from xml.etree import ElementTree

import pytest

import evoconf

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

MARKUP = "<u id=mine>\"'</u><img src=x.png></svg></title>{{1+1}}&amp;"
PROBE = """<script>onload = () => {
    const page = document.documentElement
    document.title = `overflow ${page.scrollWidth - page.clientWidth}`
}</script>"""


def browse(page, folder):
    """The document as the browser built it, and what its console said."""
    (folder / "page.html").write_text(page, encoding="utf-8")
    command = [
        CHROMIUM,
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={tempfile.mkdtemp(dir=folder)}",
        *("--enable-logging=stderr", "--window-size=500,900", "--dump-dom"),
        (folder / "page.html").as_uri(),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    return done.stdout, [line for line in done.stderr.splitlines() if ":CONSOLE" in line]


def marked_up(**changes):
    """A recipe with markup wherever a user can put text."""

    def model(x, kind):
        if x > 0.5:
            raise ValueError(MARKUP + "\x1b[2J\x00")
        return x + len(kind)

    return {
        "name": MARKUP,
        "description": MARKUP,
        "genome": {
            "x": {"type": "real", "range": [0, 1]},
            "kind": {"type": "choice", "values": [MARKUP, "<u id=mine>\x07"]},
            "order": {"type": "permutation", "labels": [MARKUP, "b"]},
        },
        "evaluate": {"type": "python", "function": model, "outputs": ["cost"]},
        "minimize": {MARKUP: "cost"},
        "constraints": {MARKUP: "x < 0.9"},
        "start": [{"x": 0.3, "kind": MARKUP}],
        "algorithm": {"type": "ga", "population": 12},
        "termination": {"generations": 5},
    } | changes


def marked_up_tree():
    table = {"a": [1, 2, 3, 4], MARKUP: [2, 4, 6, 9]}
    return {
        "data": {"t": table},
        "genome": {"f": {"type": "tree", "table": "t", "target": MARKUP, "constants": [1]}},
        "algorithm": {"type": "ga", "population": 20},
        "termination": {"generations": 3},
    }


FRONT = {"maximize": {"<u id=mine>": "x"}, "algorithm": {"type": "nsga2", "population": 12}}
SHOWN = {
    "bits": lambda root: evoconf.run(root / "recipes/pose-search.yaml", 1, {"name": MARKUP}),
    "failing simulator": lambda root: evoconf.run(marked_up(), 1),
    "front": lambda root: evoconf.run(marked_up(**FRONT), 1),
    "tree": lambda root: evoconf.run(marked_up_tree(), 1),
    "comparison": lambda root: evoconf.compare(
        [marked_up(), marked_up(name="plain")], 3, vary={"description": [MARKUP]}, target=13
    ),
}


@pytest.mark.parametrize("kind", SHOWN)
def test_a_page_is_silent_offline_and_shows_markup_as_text(kind, root, tmp_path):
    shown = SHOWN[kind](root)
    document, console = browse(shown.to_html(), tmp_path)
    # The page's policy forbids every request, and an attempt at one is a console error.
    assert "default-src 'none'" in document
    assert console == []
    assert not re.search(r"<(u|img|script)\b", re.sub(r'="[^"]*"', "", document))
    assert html.escape(MARKUP, quote=False) in document
    for chart in shown.plots().values():
        tags = {one.tag.partition("}")[2] for one in ElementTree.fromstring(chart.svg()).iter()}
        assert not tags & {"u", "img", "script"}


@pytest.mark.parametrize("kind", ["failing simulator", "front", "comparison"])
def test_a_page_fits_a_phone(kind, root, tmp_path):
    page = re.sub("<meta http-equiv[^>]*>", PROBE, SHOWN[kind](root).to_html())
    assert "<title>overflow 0</title>" in browse(page, tmp_path)[0]


def test_a_request_would_be_noticed(root, tmp_path):
    page = SHOWN["bits"](root).to_html().replace("</main>", '<img src="other.png"></main>')
    assert any("other.png" in line for line in browse(page, tmp_path)[1])

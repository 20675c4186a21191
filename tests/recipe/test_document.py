import math
import random

import numpy as np
import pytest
import yaml

from evoconf.core.errors import Finding, Place, RecipeError
from evoconf.recipe.diagnostics import render, render_github
from evoconf.recipe.document import dump_recipe, open_document, parse_overrides


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def opened(text, overrides=None, encoding="utf-8"):
        (tmp_path / "r.yaml").write_bytes(text.encode(encoding))
        return open_document("r.yaml", overrides)

    return opened


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((word, word) for word in ("on", "off", "no", "yes", "1:30", "2024-01-15", "0101", "1_2")),
        ("1e-3", 0.001),
        ("1E5", 100000.0),
        ("-.5", -0.5),
        ("0.10", 0.1),
        ("+7", 7),
        ("0", 0),
        ("10_000_000", 10_000_000),
        ("0xFF", 255),
        ("9223372036854775807", 2**63 - 1),
        ("9" * 5000, math.inf),
        ("-.inf", -math.inf),
        ("true", True),
        ("~", None),
        ("'1e3'", "1e3"),
        ("!!str 12", "12"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_scalars(opened, text, value):
    found = opened(f"a: {text}").data["a"]
    assert (found, type(found)) == (value, type(value))


def test_pasted_no_break_spaces_indent_and_separate(opened):
    assert opened("a:\n\xa0\xa0b:\xa0[1,\xa02\xa0kg]").data == {"a": {"b": [1, "2\xa0kg"]}}


def test_keys_are_always_text(opened):
    assert opened("{1: a, true: b, 0.10: c}").data == {"1": "a", "true": "b", "0.10": "c"}


def test_anchors_and_merge_keys_mean_what_they_do_to_pyyaml(opened):
    text = "a: &a {p: 1, q: 2}\nb: &b {q: 3, r: &n 4}\nc: {p: 0, <<: [*a, *b], r: 5}\nd: [*n, *b]\n"
    assert opened(text).data == yaml.safe_load(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends(opened, encoding):
    assert opened("---\r\ngröße: 5 €\r\n...\r\n", encoding=encoding).data == {"größe": "5 €"}


@pytest.mark.parametrize(
    ("text", "formula", "where"),
    [
        ("f: a + oops", "a + oops", (1, 8)),
        ("f:   'a + ''b'' + oops'", "a + 'b' + oops", (1, 19)),
        ('f: "t[\\"é\\"] + oops"', 't["é"] + oops', (1, 16)),
        ("f: a +\n    oops", "a + oops", (2, 5)),
        ("f: >- # a note\n  a +\n  o * oops\n", "a + o * oops", (3, 7)),
        ("f: &also a + oops", "a + oops", (1, 14)),
        ("g: &g a + oops\nf: *g", "a + oops", (2, 4)),
        ("<<: {f: a + oops}", "a + oops", (1, 13)),
    ],
)
def test_an_offset_lands_inside_the_formula(opened, text, formula, where):
    document = opened(text)
    assert document.data["f"] == formula
    [finding] = document.locate([Finding("", ("f",), formula.index("oops"))])
    assert finding.place == Place("r.yaml", *where)


def test_findings_come_once_each_in_file_order_at_the_nearest_ancestor(opened):
    document = opened("a:\n  b: [1, 2]\nc: ga\n")
    paths = [("c", "population"), ("a", "b", 1), ("a", "b", 7), ("z",), ("a", "b", 1)]
    elsewhere = Finding("", place=Place("a.csv"))
    found = document.locate([elsewhere, *(Finding("", path) for path in paths)])
    expected = ["r.yaml:1:1", "r.yaml:2:3", "r.yaml:2:10", "r.yaml:3:4", "a.csv:1:1"]
    assert [str(one.place) for one in found] == expected


def test_overrides(opened):
    settings = ["algorithm.population=5e1", "b.r.1=9", "data.t.missing=drop", "new.f=max(a, b)"]
    text = "algorithm: ga\na: &a {r: [0, 1]}\nb: *a\ndata: {t: t.csv}"
    assert opened(text, parse_overrides(settings)).data == {
        "algorithm": {"type": "ga", "population": 50},
        "a": {"r": [0, 1]},
        "b": {"r": [0, 9]},
        "data": {"t": {"path": "t.csv", "missing": "drop"}},
        "new": {"f": "max(a, b)"},
    }


@pytest.mark.parametrize("setting", ["seed", "=1", "a..b=1", "n.x=1", "r.2=1", "a=[1", "a={b}"])
def test_bad_overrides(opened, setting):
    with pytest.raises(RecipeError):
        opened("n: 1\nr: [0, 1]", parse_overrides([setting]))


def test_a_mapping_is_neither_changed_nor_held_to_yamls_types():
    recipe = {"genome": {"x": {"range": (np.int64(0), np.ones(2))}}}
    document = open_document(recipe, {"genome.x.type": "real"})
    assert document.data == {"genome": {"x": {"range": [0, [1.0, 1.0]], "type": "real"}}}
    assert "type" not in recipe["genome"]["x"]


def test_any_dumped_value_reads_back_equal(opened):
    rng = random.Random(3)
    pieces = [*"01e.-_:,#(){}[]'\" \n&*!é", "<<", "true", "no", "null", "0x", ".inf", "\u2028"]

    def text():
        return "".join(rng.choices(pieces, k=rng.randint(0, 4)))

    def value(depth):
        number = rng.choice([rng.random() * 10.0 ** rng.randint(-30, 30), 1e22, -(2**63), 0])
        if depth == 0 or rng.random() < 0.4:
            return rng.choice([text(), text(), number, None, True])
        items = [value(depth - 1) for _ in range(rng.randint(0, 3))]
        return items if rng.random() < 0.5 else {text(): item for item in items}

    for _ in range(600):
        data = {"a": value(3), "b": value(1)}
        assert repr(opened(dump_recipe(data)).data) == repr(data)


def test_the_caret_stands_under_the_column_in_a_long_line(opened):
    document = opened("f: " + "a + " * 200 + "oops" + " + b" * 200)
    _, source, caret = render(document.locate([Finding("m", ("f",), 800)])).split("\n")
    assert source[caret.index("^") :].startswith("oops")
    assert len(source) < 120


def test_text_cannot_steer_a_terminal_or_forge_an_annotation():
    finding = Finding("50%\n::error::\x1b[2J", place=Place("a,b:c.yaml", 2, 3))
    assert render_github([finding]) == (
        "::error file=a%2Cb%3Ac.yaml,line=2,col=3::50%25%0A::error::\ufffd[2J"
    )
    assert render([finding]).isprintable()

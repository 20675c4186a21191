"""Each recipe in bad/ gives the messages in the text file beside it, where `...` ends a prefix."""

from pathlib import Path

import pytest

import evoconf
from evoconf.recipe.validation import check

BAD = Path(__file__).parent / "bad"
NAMES = sorted(path.stem for path in BAD.glob("*.yaml"))


@pytest.mark.parametrize("name", NAMES)
def test_messages(name, monkeypatch):
    monkeypatch.chdir(BAD)
    expected = Path(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    found = [str(finding) for finding in check(Path(f"{name}.yaml"))]
    assert expected
    for index, line in enumerate(expected[: len(found)]):
        if line.endswith("..."):
            found[index] = found[index][: len(line) - 3] + "..."
    assert found == expected


def test_a_recipe_from_python_is_told_of_its_mistakes_by_path():
    with pytest.raises(evoconf.RecipeError) as caught:
        evoconf.load(
            {"genome": {"x": {"type": "int", "range": (0, 9)}}, "minimize": "y", "seed": -1}
        )
    assert [finding.path for finding in caught.value.findings] == [("seed",), ("minimize",)]

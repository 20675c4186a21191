import csv
from pathlib import Path

import numpy as np
import pytest

from evoconf.core.errors import RecipeError
from evoconf.data.tsplib import read_tsplib

PUBLISHED = Path(__file__).parents[3] / "shared" / "data" / "tsplib"
TRIANGLE = (
    "DIMENSION: 3\nEDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n3 1 1.5\nEOF\n"
)


def read(folder, text):
    (folder / "p.tsp").write_text(text)
    return read_tsplib(folder / "p.tsp")


@pytest.mark.skipif(not PUBLISHED.is_dir(), reason="needs the published instances")
def test_published_tours_have_their_published_lengths():
    optima = dict(row[:2] for row in csv.reader((PUBLISHED / "optima.csv").read_text().split()))
    tours = sorted(PUBLISHED.glob("*.opt.tour"))
    assert tours
    for file in tours:
        name = file.name.split(".")[0]
        distances = read_tsplib(PUBLISHED / f"{name}.tsp")
        words = file.read_text().split("TOUR_SECTION")[1].split()
        tour = np.array(words[: len(distances)], dtype=int) - 1
        assert distances[tour, np.roll(tour, -1)].sum() == int(optima[name]), name


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("EUC_2D", [5, 2, 3]), ("CEIL_2D", [5, 2, 4]), ("MAN_2D", [7, 3, 5]), ("MAX_2D", [4, 2, 3])],
)
def test_metrics(tmp_path, kind, expected):
    distances = read(tmp_path, TRIANGLE.replace("EUC_2D", kind))
    assert distances[np.triu_indices(3, 1)].tolist() == expected


@pytest.mark.parametrize(
    ("layout", "weights"),
    [
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
    ],
)
def test_triangles(tmp_path, layout, weights):
    head = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
    distances = read(tmp_path, f"{head}EDGE_WEIGHT_SECTION\n{weights}\n")
    assert distances.tolist() == [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def test_an_asymmetric_matrix_keeps_its_direction(tmp_path):
    head = "DIMENSION: 2\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
    assert read(tmp_path, head + "EDGE_WEIGHT_SECTION\n9999 1\n2 9999").tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "EUC_2D",
            "EUC2D",
            ":2:20: error: unknown EDGE_WEIGHT_TYPE 'EUC2D'; did you mean 'EUC_2D'",
        ),
        ("3 4", "3 4x", ":5:5: error: '4x' is not a number"),
        ("3 1 1.5\n", "", "should hold 9 numbers and holds 6"),
        ("DIMENSION: 3\n", "", "has no DIMENSION"),
        ("DIMENSION: 3", "DIMENSION: 30000000", "GB of memory"),
    ],
)
def test_mistakes(tmp_path, old, new, message):
    with pytest.raises(RecipeError, match=message):
        read(tmp_path, TRIANGLE.replace(old, new))

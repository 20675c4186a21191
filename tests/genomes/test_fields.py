import numpy as np
import pytest
from scipy import optimize, stats

import evoconf
from evoconf.genomes.totals import Total


def genome_of(**fields):
    return evoconf.load({"genome": fields, "minimize": 0, "algorithm": "ga"}).problem.genome


def draw(field, count=4000):
    genome = genome_of(x=field)
    return genome.present(genome.sample(count, np.random.default_rng(0)))["x"]


def best(field, **recipe):
    recipe = {"genome": {"x": field}, "termination": {"generations": 60}} | recipe
    return evoconf.run(recipe, seed=1).best["fields"]["x"]


def test_one_chromosome_in_declared_order_most_significant_first():
    recipe = {
        "genome": {
            "a": {"type": "bits", "width": 4, "encoding": "binary"},
            "flag": {"type": "bool"},
            "g": {"type": "bits", "width": 3, "length": 2},
        },
        "minimize": "abs(a - 12) + flag + sum(abs(g - [2, 7]))",
    }
    assert evoconf.run(recipe).best["chromosome"] == "1100" + "0" + "011" + "100"


def test_gray_neighbours_differ_by_one_bit():
    field = genome_of(x={"type": "bits", "width": 6}).fields["x"]
    codes = np.array([field.encode(n) for n in range(64)])
    assert field.decode(codes).tolist() == list(range(64))
    assert ((codes[1:] != codes[:-1]).sum(axis=1) == 1).all()


def test_a_range_has_even_steps_with_both_ends():
    values = draw({"type": "bits", "width": 3, "range": [0, 157.5]})
    assert sorted(set(values)) == [22.5 * i for i in range(8)]


def test_wide_bits_stay_exact_and_formulas_refuse_them():
    recipe = {"genome": {"x": {"type": "bits", "width": 63}}, "start": [{"x": 2**63 - 3}]}
    evaluate = {"type": "python", "function": lambda x: abs(x - (2**63 - 3)), "outputs": ["y"]}
    run = recipe | {"evaluate": evaluate, "minimize": "y", "termination": {"generations": 1}}
    assert evoconf.run(run).best["fields"]["x"] == 2**63 - 3
    with pytest.raises(evoconf.RecipeError, match="exact only up to 53"):
        evoconf.load(recipe | {"minimize": "x"})


@pytest.mark.parametrize("algorithm", ["ga", "auto"])
@pytest.mark.parametrize(
    "field",
    [
        {"type": "real", "range": [0.1, 100], "scale": "log"},
        {"type": "real", "range": [-0.3, 0.7]},
        {"type": "real", "range": [0.1, 0.7], "step": 0.1},
        {"type": "int", "range": [3, 10**7], "scale": "log"},
        {"type": "int", "range": [1, 1]},
        {"type": "bits", "width": 7, "range": [0.1, 0.3]},
    ],
)
def test_both_ends_are_reached_and_never_passed(field, algorithm):
    ends = [best(field, **{goal: "x"}, algorithm=algorithm) for goal in ("minimize", "maximize")]
    assert ends == field["range"]


def test_ints_are_uniform_with_both_ends_and_reals_are_fractions():
    ints = draw({"type": "int", "range": [-1, 3]})
    assert ints.dtype == np.int64 and stats.chisquare(np.bincount(ints + 1)).pvalue > 0.001
    assert stats.kstest(draw({"type": "real", "range": [0, 1]}), "uniform").pvalue > 0.001
    logs = np.log10(draw({"type": "real", "range": [1e-4, 1e2], "scale": "log"}))
    assert stats.kstest((logs + 4) / 6, "uniform").pvalue > 0.001


def test_steps_read_as_they_were_typed():
    values = set(draw({"type": "real", "range": [0, 1], "step": 0.1}))
    assert values == {0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1}


def test_a_choice_keeps_its_exact_value_and_type():
    values = [1, 2.5, "1", True, None, [1, 2]]
    seen = {repr(value) for value in draw({"type": "choice", "values": values})}
    assert seen == set(map(repr, values))


def test_records_are_read_by_formulas_and_by_python():
    field = {"type": "choice", "values": {"oak": {"rho": 700}, "fir": {"rho": 450}}}
    assert best(field, minimize="x.rho") == "fir"
    assert best(field, minimize="x.rho - 500 * (x == 'oak')") == "oak"
    evaluate = {"type": "python", "function": lambda x: x.rho + x["rho"], "outputs": ["y"]}
    assert best(field, evaluate=evaluate, maximize="y") == "oak"


def test_a_vector_of_records_with_lists():
    values = {"a": {"t": [1, 2]}, "b": {"t": [3, 0]}}
    field = {"type": "choice", "values": values, "length": 2}
    assert best(field, minimize="sum(x.t[:, 1]) + 9 * x[0].t[0]") == ["a", "b"]


def test_an_inactive_field_is_null_and_leaves_the_key():
    genome = genome_of(
        on={"type": "bool"},
        x={"type": "real", "range": [0, 1], "when": "on"},
        y={"type": "real", "range": [0, 1], "when": "x >= 0"},
    )
    genes = genome.sample(50, np.random.default_rng(0))
    rows, keys = genome.describe(genes), genome.keys(genes, genome.active(genes))
    assert all((row["x"] is None) == (row["y"] is None) == (not row["on"]) for row in rows)
    assert len(set(keys)) == 1 + sum(row["on"] for row in rows)


def test_a_sum_is_imposed_at_the_nearest_point():
    rng = np.random.default_rng(0)
    low, high, points = -rng.random(6), rng.random(6), rng.normal(size=(20, 6))
    for point, ours in zip(points, Total(low, high, 0, 0.4, None).impose(points), strict=True):
        theirs = optimize.minimize(
            lambda x, point=point: ((x - point) ** 2).sum(),
            np.zeros(6),
            bounds=list(zip(low, high, strict=True)),
            constraints={"type": "eq", "fun": lambda x: x.sum() - 0.4},
            tol=1e-12,
        )
        np.testing.assert_allclose(ours, theirs.x, atol=1e-5)


def test_permutations_and_subsets_are_uniform():
    for field, count in (
        ({"type": "permutation", "length": 4}, 24),
        ({"type": "subset", "of": 6, "size": 2}, 15),
    ):
        _, counts = np.unique(draw(field), axis=0, return_counts=True)
        assert len(counts) == count and stats.chisquare(counts).pvalue > 0.001

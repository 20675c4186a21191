"""Pick frequencies against each selection's definition."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from evoconf.core.component import REGISTRY
from evoconf.operators.fitness import Fitness
from evoconf.operators.selection import Selection

SCORES = np.array([4.0, 1, 8, 2, 10, 3, 6, 5, 9, 7])


def fitness(scores, maximising=True, violation=None):
    scores = np.array(scores, float)
    violation = np.zeros(len(scores)) if violation is None else np.array(violation, float)
    cost = np.where(np.isinf(violation), np.inf, -scores if maximising else scores)
    return Fitness(cost, violation, maximising)


def counts(selection, of, rounds=4000):
    selection, rng = Selection.from_recipe(selection), np.random.default_rng(0)
    picks = [selection.plan(of, len(of), 0.9, rng).parents for _ in range(rounds)]
    return np.bincount(np.concatenate(picks), minlength=len(of))


def assert_follows(seen, weights):
    weights = np.array(weights, float)
    assert not seen[weights == 0].any()
    expected = seen.sum() * weights[weights > 0] / weights.sum()
    assert stats.chisquare(seen[weights > 0], expected).pvalue > 0.001


@pytest.mark.parametrize(
    ("selection", "of", "weights"),
    [
        ("roulette", fitness(SCORES), SCORES),
        ("roulette", fitness(SCORES, maximising=False), 10 - SCORES),
        ("roulette", fitness(SCORES - 5), SCORES - 1),
        ("roulette", fitness([0, 0, 0, 0], violation=[0, np.inf, 0, 0]), [1, 0, 1, 1]),
        ("roulette", fitness([1, 2, 900, 5], violation=[0, 0, 3, np.inf]), [2, 3, 1, 0]),
        ("roulette", fitness([1e308, 1e308, -1e308, 0]), [2, 2, 0, 1]),
        ("roulette", fitness([1e-18, 3e-18]), [1, 3]),
        ("rank", fitness(SCORES**3), SCORES),
        ("rank", fitness([5, 5, 1, 9]), [2.5, 2.5, 1, 4]),
        ("random", fitness(SCORES), np.ones(10)),
        ("tournament", fitness(SCORES), SCORES**2 - (SCORES - 1) ** 2),
        ({"type": "tournament", "size": 3}, fitness(SCORES), SCORES**3 - (SCORES - 1) ** 3),
        ("overselection", fitness(SCORES), SCORES * np.where(SCORES > 7, 0.8 / 27, 0.2 / 28)),
    ],
)
def test_frequencies(selection, of, weights):
    assert_follows(counts(selection, of), weights)


def test_elimination_tournament_against_every_possible_draw():
    def expected(entrants):
        if len(entrants) == 1:
            return Counter(entrants)
        bouts, total = list(permutations(entrants, 2)), Counter()
        for bout in bouts:
            rest = expected([one for one in entrants if one != min(bout)])
            total.update({k: v / len(bouts) for k, v in (rest + Counter([max(bout)])).items()})
        return total

    wins = expected(list(range(6)))
    assert_follows(counts("elimination_tournament", fitness(range(6))), [wins[i] for i in range(6)])


@pytest.mark.parametrize("crossover", [0, 0.6, 1])
def test_expected_value_spends_each_members_credit(crossover):
    selection, rng = Selection.from_recipe("expected_value"), np.random.default_rng(0)
    credit, mated = SCORES / SCORES.mean(), 0
    for _ in range(500):
        plan = selection.plan(fitness(SCORES), 10, crossover, rng)
        costs = np.ones(len(plan.parents))
        costs[plan.pairs] = costs[plan.pairs + 1] = 0.5
        spent = np.bincount(plan.parents, costs, minlength=10)
        assert len(plan.parents[plan.children]) == spent.sum() == 10
        assert (spent < credit + 1).all()  # only the last draw may overdraw
        mated += len(plan.pairs)
    assert stats.binomtest(mated, 5000, crossover).pvalue > 0.001


@pytest.mark.parametrize("name", sorted(REGISTRY["selection"]))
@pytest.mark.parametrize("maximising", [True, False])
@pytest.mark.parametrize(
    "scores",
    [[-3, -1, -2], [0, 0], [7] * 7, [1e-18, 2e-18, 0], [1e308, -1e308, 1.7e308], [0, 1] * 12 + [2]],
)
def test_every_selection_copes_with_awkward_scores(name, maximising, scores):
    of = fitness(scores, maximising)
    seen = counts(name, of, rounds=300)
    assert len(seen) == len(scores) and seen.sum() >= 300 * len(scores)
    if name != "random" and len(set(scores)) > 1:
        assert seen[of.cost.argmin()] > seen[of.cost.argmax()]

import numpy as np
import pytest
from scipy import stats

from evoconf.report import statistics


@pytest.mark.parametrize("trials", [1, 2, 7, 20, 500])
def test_the_interval_is_wilsons(trials):
    for successes in {0, 1, trials // 3, trials - 1, trials}:
        expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
        assert statistics.wilson_interval(successes, trials) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("levels", [2, 6, 10**9])
def test_the_rank_test_agrees_with_scipy(levels):
    rng = np.random.default_rng(levels)
    for _ in range(100):
        m, n = rng.choice([1, 2, 3, 5, 8, 9, 20, 60], 2)
        a = rng.integers(levels, size=m)
        b = rng.integers(levels, size=n) + rng.choice([0, levels // 2])
        chance, p = statistics.mann_whitney(a, b)
        assert chance == pytest.approx(np.mean((a[:, None] < b) + (a[:, None] == b) / 2))
        if len({*a, *b}) > 1:
            assert p == pytest.approx(stats.mannwhitneyu(a, b).pvalue, rel=1e-9)


def test_equal_samples_do_not_differ():
    assert statistics.mann_whitney(np.ones(5), np.ones(9)) == (0.5, 1.0)


def test_ranks_and_their_correlation_agree_with_scipy():
    a, noise = np.random.default_rng(0).integers(9, size=(2, 50))
    assert statistics.ranks(a) == pytest.approx(stats.rankdata(a))
    assert statistics.ranks(np.c_[a, noise]) == pytest.approx(stats.rankdata(10 * a + noise))
    expected = stats.spearmanr(a, a + noise).statistic
    assert statistics.rank_correlation(a, a + noise) == pytest.approx(expected)


def test_holm_rejects_what_the_stepwise_procedure_does():
    rng = np.random.default_rng(1)
    for _ in range(200):
        p, level = rng.random(rng.integers(1, 8)) ** 3, rng.random()
        rejected = set()
        for step, index in enumerate(np.argsort(p)):
            if p[index] > level / (len(p) - step):
                break
            rejected.add(index)
        assert set(np.flatnonzero(np.array(statistics.holm(p)) <= level)) == rejected

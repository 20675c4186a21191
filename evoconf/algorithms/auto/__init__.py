"""`auto`: a rewrite from the problem's traits to the settings of an ordinary algorithm."""

from evoconf.algorithms.auto import discrete, numbers, trees
from evoconf.algorithms.auto.base import Budget, Pick
from evoconf.algorithms.base import Algorithm, Search
from evoconf.algorithms.exhaustive import space_size
from evoconf.problem.problem import Problem

_MOST_LISTED = 2**20


class Auto(Algorithm, name="auto"):
    """The strongest method for this genome, objective and budget; the saved recipe shows it."""

    def pick(self, problem: Problem, budget: Budget) -> Pick:
        for rule in (_small_space, trees.pick, _several_objectives, discrete.pick, numbers.pick):
            if pick := rule(problem, budget):
                return pick
        return Pick({"type": "ga"}, "it suits any mix of fields")

    def bind(self, problem: Problem) -> Search:
        settings = self.pick(problem, Budget()).settings
        return Algorithm.from_recipe(settings).resolve(problem).bind(problem)


def _small_space(problem: Problem, budget: Budget) -> Pick | None:
    size = space_size(problem)
    room = budget.evaluations or (0 if problem.runner else min(problem.affordable(), _MOST_LISTED))
    if problem.runner and problem.runner.noisy:
        room //= 10 * problem.runner.repeats  # one score each would settle little
    if size is None or size + len(problem.starts) > min(room, _MOST_LISTED):
        return None
    # In twenty generations at most, so that a limit on generations seldom cuts the list short.
    batch = min(max(size // 20 + 1, 16 if problem.runner else 1000), 10**6)
    reason = f"there are at most {size:,} candidates, few enough to score them all"
    return Pick({"type": "exhaustive", "population": batch}, reason)


def _several_objectives(problem: Problem, budget: Budget) -> Pick | None:
    objectives = len(problem.goals.objectives)
    if objectives == 1:
        return None
    size = {}
    if budget.evaluations and budget.evaluations < 5000:  # a small budget still needs generations
        size["population"] = max(2 * objectives, 2 * round(budget.evaluations**0.5 / 2))
    if objectives == 2:
        return Pick({"type": "nsga2", "thinning": "one_by_one", **size}, "there are two objectives")
    return Pick({"type": "nsga3", **size}, f"there are {objectives} objectives")

"""`auto`: a rewrite from the problem's traits to the settings of an ordinary algorithm."""

from evoconf.algorithms.auto import discrete, numbers, trees
from evoconf.algorithms.auto.base import Budget, Pick
from evoconf.algorithms.base import Algorithm, Search
from evoconf.problem.problem import Problem


class Auto(Algorithm, name="auto"):
    """The strongest method for this genome, objective and budget; the saved recipe shows it."""

    def pick(self, problem: Problem, budget: Budget) -> Pick:
        if len(problem.goals.objectives) > 2:
            return Pick({"type": "nsga3"}, "there are three or more objectives")
        if problem.several_objectives:
            return Pick({"type": "nsga2", "thinning": "one_by_one"}, "there are two objectives")
        for rules in (trees, discrete, numbers):
            if pick := rules.pick(problem, budget):
                return pick
        return Pick({"type": "ga"}, "it suits any mix of fields")

    def bind(self, problem: Problem) -> Search:
        settings = self.pick(problem, Budget()).settings
        return Algorithm.from_recipe(settings).resolve(problem).bind(problem)

from evoconf.algorithms.auto.base import Budget, Pick
from evoconf.problem.problem import Problem


def pick(problem: Problem, budget: Budget) -> Pick | None:
    return None

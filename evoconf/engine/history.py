"""One row of history.csv."""

import numpy as np

from evoconf.core.population import Population
from evoconf.problem.problem import Problem


def summarise(problem: Problem, population: Population) -> dict[str, float]:
    """Best, mean and worst of the first objective, over the feasible members if there are any."""
    sign, cost = problem.goals.objectives[0].sign, population.cost
    feasible = len(cost) - np.count_nonzero(population.violation)
    if feasible < len(cost):
        cost = cost[population.violation == 0 if feasible else np.isfinite(cost)]
    if len(cost):
        best = cost.min() if feasible else population.cost[population.best_row()]
        worst = cost.max()
        # Divided first, so that scores near 1e308 do not overflow.
        mean = min(max((cost / len(cost)).sum(), cost.min()), worst)
    else:
        best = mean = worst = np.nan
    scores = {"best": best, "mean": mean, "worst": worst}
    row = {name: sign * float(score) + 0.0 for name, score in scores.items()}
    if problem.goals.constraints:
        row["feasible"] = feasible / len(population)
    for name, block in problem.genome.blocks.items():
        row.update(block.statistics(population.genes[name]))
    return row

"""`auto` for genomes with `real` or `int` fields."""

import math
from typing import Any

from evoconf.algorithms.auto.base import Budget, Pick
from evoconf.algorithms.hybrid import Hybrid
from evoconf.genomes.numbers import NumberBlock
from evoconf.problem.problem import Problem

_MOST_MODELLED = 40  # variables


def pick(problem: Problem, budget: Budget) -> Pick | None:
    genome, runner = problem.genome, problem.runner
    suited = all(isinstance(block, Hybrid.suits) for block in genome.blocks.values())
    if not suited or NumberBlock.shared_name not in genome.blocks:
        return None
    size = sum(math.prod(field.shape) for field in genome.fields.values())
    scores = budget.evaluations and math.ceil(
        budget.evaluations / (runner.repeats if runner else 1)
    )
    settings: dict[str, Any] = {"type": "hybrid", "budget": scores}
    if not runner and (scores is None or scores > 5000 * size):
        if scores is None and budget.seconds is None:
            settings["patience"] = 150
        return Pick(settings, "the genome has numbers, and formulas are cheap to score")
    settings |= {"batch": 4, "rounds": 1 if (scores or 0) <= 2000 else 5}
    if size <= _MOST_MODELLED and (scores or 0) <= 100 * size:
        throughout = scores and scores <= 40 + 10 * size
        settings["surrogate"] = scores if throughout else min(20 + 6 * size, 160)
        return Pick(settings, "the genome has numbers, and with so few evaluations a model pays")
    return Pick(settings, "the genome has numbers, and every evaluation counts")

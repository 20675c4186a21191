"""`hybrid`: several methods for numbers, which take turns."""

from typing import Any

from pydantic import Field

from evoconf.algorithms.base import Algorithm, Search
from evoconf.core.component import Count, Whole
from evoconf.formula.graph import walk
from evoconf.genomes.bits import BitBlock
from evoconf.genomes.choices import ChoiceBlock
from evoconf.genomes.numbers import NumberBlock
from evoconf.problem.problem import Problem


class Hybrid(Algorithm, name="hybrid"):
    """Quasi-Newton descent, CMA-ES, coordinate searches and differential evolution, in turns that
    favour whichever does best."""

    suits = (NumberBlock, ChoiceBlock, BitBlock)
    needs = "real, int, choice, bool and bits fields"

    budget: Count | None = Field(None, description="The evaluations to plan for; it stops nothing.")
    batch: Count = Field(
        32,
        le=10**4,
        description="The candidates worth scoring at once. Above 8, it saves time rather than evaluations.",
    )
    rounds: Count = Field(10, description="Batches in a generation.")
    surrogate: Whole = Field(
        0,
        ge=0,
        le=2000,
        description="How many of the first evaluations a Gaussian process chooses.",
    )
    patience: Count | None = Field(
        None,
        description="Stop when fresh starts agree, or after this many generations without a clear gain.",
    )

    def bind(self, problem: Problem) -> Search:
        from evoconf.algorithms.continuous.search import HybridSearch

        return HybridSearch(self, problem)

    def default_limit(self, problem: Problem) -> dict[str, Any]:
        goals = problem.goals
        nodes = walk([goals.objectives[0].node, *(one.node for one in goals.constraints)])
        work = sum(node.size for node in nodes if node.value is None) + 20 * problem.genome.width
        return {
            "generations": 400,
            "evaluations": max(2000, 100 * problem.genome.width, 5 * 10**8 // work),
        }

"""The one loop of every algorithm: ask, score, tell."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from evoconf.algorithms.fronts import first_front
from evoconf.core.errors import RecipeError, RunError
from evoconf.core.evaluation import Allowance, Workplace
from evoconf.core.population import Genes, Population, count
from evoconf.core.progress import Progress
from evoconf.core.state import State
from evoconf.engine.history import summarise
from evoconf.engine.result import Result
from evoconf.problem.records import records
from evoconf.problem.scoring import Scorer, Tally
from evoconf.recipe.binding import Assembly

_IDLE_GENERATIONS = 200


@dataclass
class RunState(State):
    """Everything that changes during a run."""

    rng: np.random.Generator
    search: State
    tally: Tally
    pending: Genes | None = None  # asked for, and not yet told
    population: Population | None = None  # of the last complete generation
    unreported: Population | None = None  # the last batch, if its generation is not complete
    best: Population | None = None
    generation: int = -1
    last_gain: int = 0  # the generation in which the best, or the hypervolume, last improved
    last_evaluation: int = 0  # the generation in which something new was last scored
    hypervolume: float = -math.inf
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class Pipeline:
    """An assembled recipe and the state of one run of it."""

    def __init__(self, assembly: Assembly, workplace: Workplace) -> None:
        self.assembly, self.workplace = assembly, workplace
        self.problem, self.search = assembly.problem, assembly.search
        self.scorer = Scorer(self.problem, self.search.probes)
        rng = np.random.default_rng(workplace.seed)
        self.state = RunState(rng, self.search.start(rng), self.scorer.start())
        self._limits = assembly.recipe.termination
        self._sign = self.problem.goals.objectives[0].sign
        self._started = time.perf_counter()

    def run(self, watch: Callable[[Progress], None] | None = None) -> Result:
        state, runner = self.state, self.problem.runner
        try:
            if runner:
                state.tally.runner = runner.open(self.workplace, state.tally.runner)
            # BLAS sums change their last bits with the number of threads.
            with _thread_pools().limit(limits=1, user_api="blas"):
                self._started = time.perf_counter() - state.seconds
                while True:
                    progress = self._progress(self._step())
                    if watch:
                        watch(progress)
                    if reason := self._reason_to_stop(progress):
                        return self._result(reason)
        except RecipeError as error:
            raise RecipeError.of(self.assembly.document.locate(error.findings)) from None
        finally:
            if runner:
                runner.close()

    def _elapsed(self) -> float:
        return time.perf_counter() - self._started

    def _out_of_time(self) -> bool:
        return self._elapsed() >= self._limits.get("seconds", math.inf)

    def _step(self) -> Population | None:
        """Score one batch. Returns the population if that completes a generation."""
        state = self.state
        if state.pending is None:
            state.pending = self.search.ask(state.search, state.rng)
        before = state.tally.evaluations
        calls = self._limits.get("evaluations", math.inf) - before
        scored = self.scorer.score(state.tally, state.pending, Allowance(calls, self._out_of_time))
        if state.tally.evaluations > before:
            state.last_evaluation = state.generation + 1
        if len(scored):
            self._keep_best(scored)
            state.unreported = scored
        if len(scored) < count(state.pending):
            return None
        state.pending = None
        population = self.search.tell(state.search, scored, state.rng)
        if population is not None:
            self._end_generation(population)
        return population

    def _keep_best(self, scored: Population) -> None:
        state, row = self.state, scored.best_row()
        if state.best is None or scored.standing(row) < state.best.standing(0):
            state.best = scored.take(np.array([row]))
            if not self.problem.several_objectives or state.best.violation[0] > 0:
                state.last_gain = state.generation + 1

    def _end_generation(self, population: Population) -> None:
        state = self.state
        state.generation += 1
        state.population, state.unreported = population, None
        row = self._row(state.generation, population) | self.search.statistics(state.search)
        state.history.append(row)
        if row.get("hypervolume", -math.inf) > state.hypervolume:
            state.hypervolume, state.last_gain = row["hypervolume"], state.generation
        if state.generation == 0:
            self._require_a_survivor()

    def _require_a_survivor(self) -> None:
        best = self.state.best
        if best is None:
            raise RunError("the run ended before any candidate was scored")
        if math.isinf(best.violation[0]):
            cause = next(iter(self.state.tally.causes))
            raise RunError(f"every candidate of generation 0 failed; the first cause: {cause}")

    def _row(self, generation: int, population: Population) -> dict[str, float]:
        counts = {"generation": generation, "evaluations": self.state.tally.evaluations}
        return counts | summarise(self.problem, population)

    def _progress(self, population: Population | None) -> Progress:
        state = self.state
        state.seconds = self._elapsed()
        violation, cost = state.best.standing(0) if state.best else (math.inf, math.inf)
        best = self._sign * cost + 0.0 if violation == 0 else None
        stagnation = state.generation - state.last_gain
        evaluations = state.tally.evaluations
        return Progress(
            state.generation, evaluations, state.seconds, best, self._sign, stagnation, population
        )

    def _reason_to_stop(self, progress: Progress) -> str | None:
        for rule in self.assembly.rules:
            if rule.met(progress):
                return rule.type_name
        if progress.population is None:
            return None
        if self.state.generation - self.state.last_evaluation >= _IDLE_GENERATIONS:
            return "exhausted"
        return self.search.finished(self.state.search)

    def _result(self, stopped_by: str) -> Result:
        self._require_a_survivor()
        state, history = self.state, list(self.state.history)
        assert state.best is not None
        last = Population.join([part for part in (state.population, state.unreported) if part])
        if state.unreported:  # a generation that was cut short still gets its row
            row = self._row(len(history), Population.join([last, state.best]))
            history.append((history[-1] if history else {}) | row)
        summary: dict[str, Any] = {
            "format": 1,
            "name": self.assembly.recipe.name,
            "seed": self.workplace.seed,
            "stopped_by": stopped_by,
            "generations": len(history) - 1,
            "evaluations": state.tally.evaluations,
            "failed_evaluations": sum(state.tally.causes.values()),
            "seconds": state.seconds,
            "best": None,
            "front": [],
            "failures": dict(state.tally.causes),
            "algorithm": {
                "type": self.assembly.recipe.algorithm.type_name,
                "reason": self.assembly.reason,
            },
        }
        if self.problem.several_objectives:
            summary["front"] = records(self.problem, first_front(last))
        else:
            winner = self.search.winner(state.search) or state.best
            summary["best"] = records(self.problem, winner)[0]
        if details := self.search.details(state.search):
            summary["search"] = details
        return Result(summary, history, self.assembly.saved_recipe(self.workplace.seed))

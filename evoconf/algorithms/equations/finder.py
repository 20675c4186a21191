"""Shares the work between scouts, which look for an exact law, and a refiner.

The refiner fits many rows and never restarts, which is what noisy data needs. All of them report
to one judge, which keeps the front of accuracy against size.
"""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from evoconf.algorithms.equations.explorer import Effort, Explorer, Language
from evoconf.algorithms.equations.guesses import first_guesses
from evoconf.algorithms.equations.judge import Equation, Judge
from evoconf.algorithms.equations.peeling import mere_powers
from evoconf.algorithms.equations.pool import FormulaPool
from evoconf.algorithms.equations.scouts import SCOUTING, Expedition, Scout
from evoconf.algorithms.equations.views import WAVES
from evoconf.core.errors import RunError
from evoconf.core.state import State
from evoconf.core.threads import cores
from evoconf.kernels import tree_codes as codes
from evoconf.trees.algebra import Sum, loosened
from evoconf.trees.expression import Node
from evoconf.trees.rows import Rows
from evoconf.trees.simplifying import SumReader
from evoconf.trees.spelling import Vocabulary
from evoconf.trees.tape import Reading

_GENERATION = 10**8  # units of work
_JUDGED_ROWS, _REFINED_ROWS = 8192, 2048
_REFINING = Effort(
    features=120, places=8, grown=5, smaller=4, different=2, exchanged=1, steps=8, tolerance=2e-3
)
_HEADROOM = 6.0  # how much more complex than the winner the refiner's formulas may grow
_PEELING = 0.7  # the share of scouts; the others guard against a wrong guess
_SHOWN = 12


@dataclass
class Findings(State):
    front: list[Equation] = field(default_factory=list)  # the winner first
    refiner: FormulaPool = field(default_factory=FormulaPool)
    scout: Scout = field(default_factory=Scout)
    generation: int = 0
    settled: int = 0  # generations that the winner has stood for
    fits: int = 0


class Finder:
    def __init__(self, rows: Rows, vocabulary: Vocabulary, nodes: int, depth: int) -> None:
        self.rows = rows.at_most(_JUDGED_ROWS)
        distinct = np.unique(self.rows.inputs, axis=1).shape[1]
        lowest = rows.inputs.min(axis=1)
        positive = np.flatnonzero((lowest > 0) & (rows.inputs.max(axis=1) > lowest)).tolist()
        self.language = Language(vocabulary, nodes, max(distinct - 2, min(distinct, 2)), positive)
        self.judge = Judge(self.rows, rows, self.language, depth)
        self._refined = self.rows.at_most(_REFINED_ROWS).sample()

    def is_exact(self, found: Findings) -> bool:
        return self.judge.is_exact(found.front[0])

    def is_finished(self, found: Findings) -> bool:
        """A long exact formula may be a series for a short one, so it has to stand for longer."""
        return self.is_exact(found) and found.settled >= max(1, 3 * (found.front[0].cost - 9))

    @np.errstate(all="ignore")
    def begin(self, found: Findings, starts: Sequence[Node], rng: np.random.Generator) -> None:
        explorer = Explorer(found.refiner, self._refined, self.language, _REFINING)
        models = first_guesses(self._refined, self.language)
        for tree in starts:
            reader = SumReader(len(self.rows.inputs))
            model = loosened(reader.read(tree))
            models += [] if reader.extras else [model]
        explorer.plant(models, rng)
        found.front = self.judge.admit([], [Reading(tape).model for tape in found.refiner.tapes])
        found.fits += explorer.fits
        if not found.front:
            raise RunError("not even a constant could be fitted to the target")

    @np.errstate(all="ignore")
    def advance(self, found: Findings, rng: np.random.Generator) -> None:
        """One generation's work."""
        winner = found.front[0].length
        found.generation += 1
        with ThreadPoolExecutor(1) as thread:
            helper = thread if cores() > 1 else None
            if self.is_exact(found) and found.settled == 0:
                self._shorten(found, rng, helper)
            elif self._refiner_is_due(found):
                self._refine(found, rng, helper)
            else:
                work = self._scout(found, _GENERATION, rng, helper)
                while work < _GENERATION and not self.is_exact(found):
                    work += self._scout(found, _GENERATION - work, rng, helper)
        found.settled = found.settled + 1 if found.front[0].length > winner - 1e-6 else 0

    @np.errstate(all="ignore")
    def shortlist(self, found: Findings) -> list[Node]:
        """The winner, a spread of smaller formulas and the next larger ones, all tidied."""
        winner, *others = found.front
        smaller = [one for one in others if one.size < winner.size]
        picks = np.unique(np.linspace(0, len(smaller) - 1, min(len(smaller), _SHOWN - 3)).round())
        larger = [one for one in others if one.size > winner.size][:2]
        chosen = [winner, *(smaller[int(pick)] for pick in picks), *larger]
        return [self.judge.tree(self.judge.tidied(one)) for one in chosen]

    def _refiner_is_due(self, found: Findings) -> bool:
        """The worse the winner fits, the likelier it is that the data is noisy."""
        loss, turn = found.front[0].loss, found.generation
        if turn < 4 or self.is_exact(found):
            return False
        return turn % 4 > 0 if loss > 0.01 else turn % (3 if loss > 3e-4 else 10) == 0

    def _refine(self, found: Findings, rng: np.random.Generator, helper: Executor | None) -> None:
        # Waves fit noise best of all, so the scouts must first show that they are needed.
        allowed, winner = self.language.vocabulary.codes, found.front[0].tape[:, codes.CODE]
        allowed -= set() if WAVES & set(winner.tolist()) else WAVES
        language = replace(self.language, vocabulary=Vocabulary(allowed))
        explorer = Explorer(found.refiner, self._refined, language, _REFINING)
        explorer.plant([_model(equation) for equation in found.front], rng)
        while explorer.work < _GENERATION:
            explorer.advance(3, found.front[0].cost + _HEADROOM, rng, helper)
        self._report(found, explorer, explorer.news())

    def _scout(
        self, found: Findings, work: int, rng: np.random.Generator, helper: Executor | None
    ) -> int:
        """Let the current scout, or a new one, do up to this much work. Returns what it did."""
        winner = found.front[0]
        if found.scout.done:
            turn, powers = found.scout.turn + 1, np.full(len(self.rows.inputs), np.nan)
            if turn > 2 and rng.random() < _PEELING:
                powers = mere_powers(self._refined, winner.tape, self.language.vocabulary)
            found.scout = Scout(turn, rng.permutation(len(self.rows))[:128], powers, done=False)
        expedition = Expedition(found.scout, self.rows, self.language)
        models = expedition.explore(
            work, winner.cost if self.is_exact(found) else np.inf, rng, helper
        )
        self._report(found, expedition.explorer, models)
        return expedition.explorer.work + _GENERATION // 100 + 200 * len(models) * len(self.rows)

    def _shorten(self, found: Findings, rng: np.random.Generator, helper: Executor | None) -> None:
        """Look among the relatives of an exact formula for a neater one."""
        sample = self.rows.take(rng.permutation(len(self.rows))[:128]).sample()
        explorer = Explorer(FormulaPool(), sample, self.language, SCOUTING)
        explorer.plant([_model(found.front[0])], rng)
        while explorer.pool.tapes and explorer.work < _GENERATION:
            explorer.advance(4, found.front[0].cost + 3, rng, helper)
        self._report(found, explorer, explorer.news())

    def _report(self, found: Findings, explorer: Explorer, models: list[Sum]) -> None:
        found.front = self.judge.admit(found.front, models)
        found.fits += explorer.fits


def _model(equation: Equation) -> Sum:
    return loosened(Reading(equation.tape).model)

"""Simulated annealing that tunes itself: round 0 only climbs, and later ones cool ever slower.

The temperature is steered so that a falling share of uphill moves would be accepted, which needs
no knowledge of the objective's scale. The weight of violations is steered likewise.
"""

import math
from dataclasses import dataclass

import numpy as np

from evoconf import kernels
from evoconf.algorithms.discrete.moves import moves_for
from evoconf.algorithms.discrete.rounds import Leg
from evoconf.core.population import Array, Genes, Population, take
from evoconf.core.state import State, kernel_key
from evoconf.genomes.orders import PermutationBlock, SubsetBlock
from evoconf.operators.survival import replace
from evoconf.problem.problem import Problem

_HOT = 0.04  # the share of uphill moves accepted at first
_SWEEPS = 20  # of the neighbourhood, in the first cooling; each round doubles it
_PATIENCE = 8  # sweeps without gain that end a climb
_PROPOSALS = 32  # at most, for one chain at a time
_FROZEN = 1e-300


@dataclass
class Chains(State):
    current: Population
    cooling: int  # steps, after which it climbs
    weights: Array  # of each chain's violation
    successes: Array  # of each move, fading
    trials: Array
    sweep: list[Array]  # for each move, the genes that it has not tried lately
    record: tuple[float, float] = (math.inf, math.inf)
    temperature: float = _FROZEN
    step: int = 0
    last_gain: int = 0
    move: int = 0


class Annealing(Leg):
    share = 3.0

    def __init__(self, problem: Problem, batch: int) -> None:
        blocks = problem.genome.blocks.values()
        self._moves = [move for block in blocks for move in moves_for(block)]
        self._usual = np.array([move.weight for move in self._moves])
        self._usual /= self._usual.sum()
        self._chains = math.ceil(batch / _PROPOSALS)
        self._proposals = batch // self._chains
        self._origins = np.arange(self._chains).repeat(self._proposals)
        self._constrained = bool(problem.goals.constraints)
        self._neighbours = sum(
            block.width
            * (max(1, block.of / 4) if isinstance(block, PermutationBlock | SubsetBlock) else 1)
            for block in blocks
        )
        self._sweep_steps = self._neighbours / self._proposals

    def begin(
        self, last: Chains | None, best: Population, number: int, rng: np.random.Generator
    ) -> Chains:
        cooling = int((20 + _SWEEPS * self._sweep_steps) * 2 ** (number - 1)) if number else 0
        weight = 0.01 * abs(best.cost[0]) if 0 < abs(best.cost[0]) < math.inf else 1.0
        return Chains(
            best.take(np.zeros(self._chains, int)),
            cooling,
            last.weights if last else np.full(self._chains, weight),
            np.zeros(len(self._moves)),
            np.zeros(len(self._moves)),
            [np.zeros(0, int) for _ in self._moves],
        )

    def ask(self, state: Chains, rng: np.random.Generator) -> Genes:
        # Half the choice is fixed, and half follows each move's recent success.
        rates = (state.successes + self._usual) / (state.trials + 100)
        chances = (self._usual + rates / rates.sum()).cumsum()
        state.move = min(int(chances.searchsorted(2 * rng.random())), len(chances) - 1)
        move = self._moves[state.move]
        block, size = move.block, self._proposals
        while len(state.sweep[state.move]) < size:
            state.sweep[state.move] = np.append(
                state.sweep[state.move], rng.permutation(block.width)
            )
        columns, state.sweep[state.move] = np.split(state.sweep[state.move], [size])
        genes = take(state.current.genes, self._origins)
        points = block.to_search(genes[block.name])
        move.change(points, np.tile(columns, self._chains) if self._chains > 1 else columns, rng)
        genes[block.name] = block.from_search(points)
        return genes

    def tell(self, state: Chains, scored: Population, rng: np.random.Generator) -> bool:
        current, climbing = state.current, state.step >= state.cooling
        picks, (falls, rises, total_rise, accepted) = kernels.annealing.heat_bath(
            *(scored.costs.ravel(), scored.violation, current.costs.ravel(), current.violation),
            state.weights + math.inf if climbing else state.weights,
            _FROZEN if climbing else state.temperature,
            kernel_key(rng),
        )
        if len(moved := (picks >= 0).nonzero()[0]):
            replace(current, moved, scored, picks[moved])
        state.successes[state.move] = 0.98 * state.successes[state.move] + falls
        state.trials[state.move] = 0.98 * state.trials[state.move] + len(scored)
        state.step += 1
        if not climbing:
            if rises:
                self._steer(state, total_rise / rises, accepted / rises)
            state.last_gain = state.step
            return False
        if (standing := current.standing(current.best_row())) < state.record:
            state.record, state.last_gain = standing, state.step
        patience = max(5 + _PATIENCE * self._sweep_steps, (state.last_gain - state.cooling) / 3)
        return state.step - state.last_gain > patience

    def _steer(self, state: Chains, mean_rise: float, accepted: float) -> None:
        cold = min(_HOT / 10, 0.1 / self._neighbours)
        wanted = _HOT * (cold / _HOT) ** (state.step / state.cooling)
        if state.temperature == _FROZEN:
            state.temperature = mean_rise / 4
        error = min(accepted / wanted, 8) - 1
        state.temperature = min(max(state.temperature * math.exp(-0.02 * error), 1e-290), 1e290)
        if self._constrained:  # aiming to be feasible a third of the time
            factors = np.where(state.current.violation > 0, 1.01, 0.98)
            state.weights = (state.weights * factors).clip(1e-60, 1e60)

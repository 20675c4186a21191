"""A genome of numbers, choices and bits as a box with sides of length 1."""

from dataclasses import dataclass

import numpy as np

from evoconf.core.population import Array, Genes
from evoconf.genomes.bits import BitsField
from evoconf.genomes.choices import ChoiceField
from evoconf.genomes.genome import Genome
from evoconf.genomes.numbers import NumberBlock, NumberField

BATCH_ELEMENTS = 2**22


@dataclass(frozen=True)
class Group:
    """The coordinates of a vector with a `sum` or a `max_nonzero`."""

    columns: Array
    summed: bool
    nonzero: int  # the most that may be in use
    sparse: bool  # whether that is a restriction


class Space:
    """A coordinate is a value (or its logarithm) over the width of its range.

    It is not shifted, so values near 0 keep their precision however wide the range is. Numbers
    come first; a number whose range is a single value has no coordinate.
    """

    def __init__(self, genome: Genome) -> None:
        self.genome = genome
        self.columns: dict[str, Array] = {}  # of each field
        self.groups: list[Group] = []
        block = genome.blocks.get("numbers")
        self._numbers = block if isinstance(block, NumberBlock) else None
        self._counted = [f for f in genome.fields.values() if not isinstance(f, NumberField)]
        rows = [self._lay_out_numbers(self._numbers)] if self._numbers else []
        for field in self._counted:
            size, start = int(np.prod(field.shape)), sum(row.shape[1] for row in rows)
            ordered = isinstance(field, BitsField)
            count = 2.0**field.bits if isinstance(field, BitsField) else 2.0
            count = len(field.names) if isinstance(field, ChoiceField) else count
            self.columns[field.name] = np.arange(start, start + size)
            rows.append(np.tile([[-0.5], [count - 0.5], [1], [0], [count], [not ordered]], size))
        low, high, self._step, log, self.levels, nominal = np.hstack(rows)
        self.log, self.nominal = log > 0, nominal > 0  # nominal: its values have no order
        self.width = _exact_width(low, high)
        self.lower, self.upper = low / self.width, high / self.width
        self.continuous = self._step == 0
        self.size = len(low)
        self.most_rows = max(16, BATCH_ELEMENTS // self.size)
        self.grouped = np.zeros(self.size, bool)
        for group in self.groups:
            self.grouped[group.columns] = True
        self._plain = not self._counted and len(self._varying) == genome.width

    def _lay_out_numbers(self, block: NumberBlock) -> Array:
        varies = block.low < block.high
        varies[0] |= not varies.any() and not self._counted  # a box needs one side
        self._varying, position = np.flatnonzero(varies), np.cumsum(varies) - 1
        for field in block.fields:
            columns = self.columns[field.name] = position[field.columns][varies[field.columns]]
            if (total := field.total) and len(columns):
                fixed = np.count_nonzero(field.low[~varies[field.columns]])
                sparse = total.nonzero < field.width
                self.groups.append(
                    Group(columns, not np.isnan(total.sum), total.nonzero - int(fixed), sparse)
                )
        with np.errstate(all="ignore"):
            levels = np.where(
                block.step, np.rint((block.high - block.low) / block.step) + 1, np.inf
            )
        upper = np.where(block.upper > block.lower, block.upper, block.lower + 1 + abs(block.lower))
        return np.array([block.lower, upper, block.step, block.log, levels, 0 * upper])[:, varies]

    def genes(self, points: Array) -> Genes:
        """The valid candidates nearest to `points` (k, size)."""
        values = points * self.width
        genes: Genes = {}
        if block := self._numbers:
            numbers = values
            if not self._plain:
                numbers = np.tile(block.lower, (len(points), 1))
                numbers[:, self._varying] = values[:, : len(self._varying)]
            genes[block.name] = block.from_search(numbers)
        parts: dict[str, list[Array]] = {}
        for field in self._counted:
            columns = self.columns[field.name]
            top = np.floor(np.nextafter(self.levels[columns[0]], 0))
            codes = np.clip(np.rint(values[:, columns]), 0, top).astype(np.int64)
            if isinstance(field, BitsField):
                codes = codes ^ (codes >> 1) if field.gray else codes
                codes = (codes[..., None] >> np.arange(field.bits)[::-1]) & 1
            kind = np.int32 if isinstance(field, ChoiceField) else np.uint8
            parts.setdefault(field.block_name, []).append(
                codes.reshape(len(codes), -1).astype(kind)
            )
        return genes | {name: np.ascontiguousarray(np.hstack(p)) for name, p in parts.items()}

    def points(self, genes: Genes) -> Array:
        parts = []
        if block := self._numbers:
            numbers = block.to_search(genes[block.name])
            if self._plain:
                return numbers / self.width
            parts.append(numbers[:, self._varying])
        for field in self._counted:
            stored = genes[field.block_name]
            if isinstance(field, BitsField):
                bits = stored[:, field.columns].reshape(len(stored), -1, field.bits)
                bits = np.bitwise_xor.accumulate(bits, axis=2) if field.gray else bits
                parts.append(bits @ 2.0 ** np.arange(field.bits)[::-1])
            else:
                parts.append(stored[:, field.columns])
        return np.ascontiguousarray(np.hstack(parts) / self.width)

    def snap(self, points: Array) -> Array:
        return self.points(self.genes(points))

    def clip(self, points: Array) -> Array:
        return np.minimum(np.maximum(points, self.lower), self.upper)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.points(self.genome.sample(count, rng))

    def spacing(self, point: Array) -> Array:
        """The distance from each coordinate to its next value; 0 where it is continuous."""
        values = np.exp(np.where(self.log, point * self.width, 0))
        return np.where(self.log, np.log1p(self._step / values), self._step) / self.width

    def normals(self, point: Array) -> Array:
        """(sums, size): a move keeps every `sum` if it is at right angles to these."""
        summed = [group.columns for group in self.groups if group.summed]
        normals = np.zeros((len(summed), self.size))
        for row, columns in zip(normals, summed, strict=True):
            width, log = self.width[columns], self.log[columns[0]]
            row[columns] = width * np.exp(point[columns] * width) if log else width
            row /= row.max()
        return normals

    def active(self, points: Array) -> Array:
        """(k, size): false for the coordinates of fields whose `when` does not hold."""
        flags = np.ones(points.shape, bool)
        if self.genome.conditions:
            for name, active in self.genome.active(self.genes(points)).items():
                flags[:, self.columns[name]] = active[:, None]
        return flags


def _exact_width(low: Array, high: Array) -> Array:
    """The width of each range, nudged until both ends survive a division and a multiplication."""
    width = high - low
    for _ in range(32):
        exact = (low / width * width == low) & (high / width * width == high)
        if exact.all():
            break
        width = np.where(exact, width, np.nextafter(width, np.inf))
    return width

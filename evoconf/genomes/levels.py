"""Genes that each take one of a few values, as one matrix of levels 0..count-1."""

import numpy as np

from evoconf.core.population import Array, Genes
from evoconf.genomes.base import Block
from evoconf.genomes.bits import BitBlock
from evoconf.genomes.choices import ChoiceBlock
from evoconf.genomes.numbers import NumberBlock

LEVELLED = (BitBlock, ChoiceBlock, NumberBlock)


def level_counts(block: Block) -> Array | None:
    """How many values each gene can take; None if the block has no levels."""
    if isinstance(block, BitBlock):
        return np.full(block.width, 2)
    if isinstance(block, ChoiceBlock):
        return block.counts
    if isinstance(block, NumberBlock) and (block.step > 0).all():
        return np.rint((block.high - block.low) / block.step).astype(np.int64) + 1
    return None


class Levels:
    def __init__(self, blocks: list[Block]) -> None:
        counts = [level_counts(block) for block in blocks]
        self.counts = np.concatenate([np.zeros(0, int), *(c for c in counts if c is not None)])
        edges = np.cumsum([0, *(block.width for block in blocks)])
        self._parts = [(block, slice(*edges[i : i + 2])) for i, block in enumerate(blocks)]

    def of(self, genes: Genes) -> Array:
        parts = []
        for block, _ in self._parts:
            part = genes[block.name]
            if isinstance(block, NumberBlock):
                part = np.rint((part - block.low) / block.step)
            parts.append(part.astype(np.int32))
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    def genes(self, levels: Array) -> Genes:
        genes = {}
        for block, columns in self._parts:
            part = levels[:, columns]
            if isinstance(block, NumberBlock):
                genes[block.name] = block.from_search(
                    block.to_search(block.low + part * block.step)
                )
            else:
                genes[block.name] = part.astype(
                    np.uint8 if isinstance(block, BitBlock) else np.int32
                )
        return genes

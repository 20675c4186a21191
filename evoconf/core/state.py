"""Records of everything that changes during a run, so that a checkpoint can hold it."""

from typing import ClassVar

import numpy as np


class State:
    """Base of the dataclasses that a checkpoint saves, by class name and without pickle.

    Attributes may be None, numbers, strings, bytes, arrays, NumPy generators, other states,
    and lists, tuples and string-keyed dicts of these.
    """

    classes: ClassVar[dict[str, type["State"]]] = {}

    def __init_subclass__(cls) -> None:
        taken = State.classes.get(cls.__name__)
        if taken and taken.__module__ != cls.__module__:
            raise TypeError(f"the state {cls.__name__} is already defined by {taken.__module__}")
        State.classes[cls.__name__] = cls


def kernel_key(rng: np.random.Generator) -> int:
    """A seed for one kernel call. Passing the generator itself would cost 9 microseconds."""
    return int(rng.bit_generator.random_raw()) >> 1

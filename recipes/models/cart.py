"""A cart of unit mass on a rail, pushed by a motor of limited force."""

import numpy as np

STEP = 0.2  # seconds


def park(force):
    """The cost of being away from the origin, and of pushing, over a few starting states."""
    position, speed = np.array([2.0, -1.0, 0.5, -2.0]), np.array([0.0, -1.0, 1.0, 0.5])
    cost = 0.0
    for _ in range(40):
        push = np.clip(force(position, speed), -1, 1)
        speed = speed + STEP * push
        position = position + STEP * speed
        cost += STEP * np.mean(position**2 + 0.1 * push**2)
    return {"cost": cost}

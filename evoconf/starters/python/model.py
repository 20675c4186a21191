from math import cos, hypot, radians, sin


def throw(angle: float, speed: float, drag: float) -> dict[str, float]:
    """Follow a ball through the air until it lands."""
    x = y = height = 0.0
    vx, vy, step = speed * cos(radians(angle)), speed * sin(radians(angle)), 0.005
    while y >= 0:
        braking = drag * hypot(vx, vy)
        vx, vy = vx - braking * vx * step, vy - (9.81 + braking * vy) * step
        x, y = x + vx * step, y + vy * step
        height = max(height, y)
    return {"distance": x, "height": height}

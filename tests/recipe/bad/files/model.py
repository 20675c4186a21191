raise SystemExit("validate must not import this")


def simulate(x, thickness):
    return {"mass": x * thickness}

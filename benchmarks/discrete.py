"""`auto` on published knapsacks, tours and assignments, and on the PBO suite beside a (1+1) EA.

Usage: python benchmarks/discrete.py [case...]

A run stops early at the published optimum, which the search itself never sees.
"""

import csv
import math

import numpy as np
from harness import DATA, main, peer, show, use_one_core

import evoconf


def knapsack(name):
    return {
        "data": {"raw": {"type": "numbers", "path": DATA / "knapsack" / name}},
        "define": {"n": "raw[0]", "items": "reshape(raw[2 : 2 + 2 * n], n, 2)"},
        "genome": {"take": {"type": "bool", "length": "n"}},
        "maximize": "take @ items[:, 0]",
        "constraints": ["take @ items[:, 1] <= raw[1]"],
    }


def tour(name):
    return {
        "data": {"dist": DATA / "tsplib" / f"{name}.tsp"},
        "genome": {"tour": {"type": "permutation", "length": "len(dist)"}},
        "minimize": "tour_length(tour, dist)",
    }


def assignment(name):
    return {
        "data": {"raw": {"type": "numbers", "path": DATA / "qaplib" / f"{name}.dat"}},
        "define": {"m": "reshape(raw[1:], 2, raw[0], raw[0])"},
        "genome": {"p": {"type": "permutation", "length": "raw[0]"}},
        "minimize": "sum(m[0] * m[1][p][:, p])",
    }


def instances(folder, recipe_for, seconds):
    with (DATA / folder / "optima.csv").open() as file:
        optima = {row["name"]: float(row["optimum"]) for row in csv.DictReader(file)}
    for name, optimum in optima.items():
        recipe = recipe_for(name)
        evoconf.run(recipe | {"termination": {"generations": 1}})  # loads the kernels
        recipe["termination"] = {"seconds": seconds, "target": optimum}
        results = [evoconf.run(recipe, seed=seed) for seed in (1, 2, 3)]
        assert all(result.feasible for result in results)
        gaps = [abs(result.best["objectives"]["objective"] / optimum - 1) for result in results]
        slowest = max(result.seconds for result in results)
        show(name, f"worst gap of 3 seeds {max(gaps):.3%}", f"longest run {slowest:.2f} s")


def solves(function, disguised, seed, bits=100, budget=20_000):
    """Whether `auto` finds the optimum through a black box; None where it is not known."""
    import ioh

    problem = ioh.get_problem(function, 1, bits, ioh.ProblemClass.PBO)
    if not math.isfinite(problem.optimum.y):
        return None
    rng = np.random.default_rng(seed)
    order = rng.permutation(bits) if disguised else np.arange(bits)
    flips = rng.integers(2, size=bits) * disguised
    recipe = {
        "genome": {"b": {"type": "bool", "length": bits}},
        "evaluate": {
            "type": "python",
            "function": lambda b: problem((b[order] ^ flips).tolist()),
            "outputs": ["y"],
        },
        "maximize": "y",
        "termination": {"evaluations": budget, "target": problem.optimum.y},
    }
    return evoconf.run(recipe, seed=seed).stopped_by == "target"


def pbo():
    seeds = (1, 2, 3)
    for name, disguised in (("pbo", False), ("pbo, shuffled and flipped", True)):
        hits = [solves(function, disguised, seed) for function in range(1, 26) for seed in seeds]
        known = [hit for hit in hits if hit is not None]
        show(name, f"evoconf {sum(known)} of {len(known)} optima")
    lines = [peer("quality_peers.py", "pbo", "one-plus-one", "--seed", s)[-1] for s in seeds]
    show("pbo", f"(1+1) EA {sum(line['solved'] for line in lines)}")


if __name__ == "__main__":
    use_one_core()
    main(
        {
            "knapsacks": lambda: instances("knapsack", knapsack, 5),
            "tours": lambda: instances("tsplib", tour, 10),
            "assignments": lambda: instances("qaplib", assignment, 10),
            "pbo": pbo,
        }
    )

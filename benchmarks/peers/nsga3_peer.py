"""Run pymoo's NSGA-III on DTLZ2; print its front and the true front's target points as JSON.

Usage: python nsga3_peer.py OBJECTIVES POPULATION GENERATIONS SEED
"""

import json
import sys
import time

from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

PARTITIONS = {3: 12, 5: 6}  # as in Deb and Jain's experiments

objectives, population, generations, seed = map(int, sys.argv[1:])
directions = get_reference_directions("das-dennis", objectives, n_partitions=PARTITIONS[objectives])
problem = get_problem("dtlz2", n_var=objectives + 9, n_obj=objectives)
started = time.perf_counter()
result = minimize(problem, NSGA3(directions, population), ("n_gen", generations + 1), seed=seed)
seconds = time.perf_counter() - started
front, targets = result.pop.get("F").tolist(), problem.pareto_front(directions).tolist()
print(json.dumps({"seconds": seconds, "front": front, "targets": targets}))

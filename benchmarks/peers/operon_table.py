"""Operon on one split of a table, set up as for `diabetes`: operon_table.py SPLIT.npz SEED."""

import argparse
import json
import sys

import numpy as np
from sr_peers import fit_operon, unexplained

split = np.load(sys.argv[1])
training, test = split["training"], split["test"]
mean, spread = training[:, :-1].mean(0), training[:, :-1].std(0)
options = argparse.Namespace(workload="diabetes", tuned=False, seconds=10)
predict, row = fit_operon(
    (training[:, :-1] - mean) / spread, training[:, -1], options, int(sys.argv[2])
)
error = unexplained(test[:, -1], predict((test[:, :-1] - mean) / spread))
print(json.dumps({"test_r2": 1 - min(error, 1e9), "length_plain": row["length_plain"]}))

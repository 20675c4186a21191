name: command
description: Score candidates with any program that reads a file and prints numbers.

genome:
  width: {type: real, range: [10, 100]}     # mm
  depth: {type: real, range: [10, 200]}

evaluate:
  type: command
  run: [python3, "{recipe_dir}/solver.py", beam.inp]    # put your own program here
  files: {beam.inp: beam.inp.template}      # filled in for each candidate
  outputs:
    mass: {regex: 'MASS\s+(\S+)'}
    stress: {regex: 'STRESS\s+(\S+)'}
  timeout: 30

minimize: mass

constraints:
  - stress <= 160
  - depth <= 4 * width

termination:
  evaluations: 100

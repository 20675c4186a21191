name: calibration
description: >
  Calibrates a rainfall-runoff program against measured river flow. The program returns a series,
  and the formula compares it with the measurements.

data:
  measured: calibration/measured.csv   # made with capacity 80, fast 0.45 and slow 0.04

genome:
  capacity: {type: real, range: [10, 300], scale: log}   # mm that the soil holds
  fast: {type: real, range: [0.1, 0.9]}                  # share of surface water leaving each day
  slow: {type: real, range: [0.005, 0.1], scale: log}    # the same for ground water

evaluate:
  type: command
  folder: calibration
  run: [python, runoff.py, catchment.ini]
  files: {catchment.ini: catchment.ini.template}
  copy: [rain.csv]
  outputs:
    flow: {column: flow, file: flow.csv}
  timeout: 30
  workers: 2

minimize: rmse(flow, measured.flow)

termination:
  evaluations: 200

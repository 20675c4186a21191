description: >
  Fits a fading oscillation to the trace of a struck beam. The ranges are rough guesses and there
  is no starting point. The trace was made with 2.4 mm, 0.9 /s, 5.3 Hz, 0.7 rad and 0.15 mm.
data:
  trace: data/ringdown.csv
genome:
  amplitude: {type: real, range: [0, 100]}                # mm
  decay: {type: real, range: [0.001, 100], scale: log}    # 1/s
  frequency: {type: real, range: [0.1, 20]}               # Hz
  phase: {type: real, range: [-pi, pi]}
  offset: {type: real, range: [-10, 10]}                  # mm
define:
  model: amplitude * exp(-decay * trace.t) * sin(2*pi * frequency * trace.t + phase) + offset
minimize:
  error_mm: rmse(model, trace.position)

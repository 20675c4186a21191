name: amplifier
description: >
  Sizes a common-emitter amplifier in ngspice for the least supply current that still gives the
  gain, the bandwidth and room to swing. Needs `ngspice` on the PATH.

genome:
  r_top:       {type: real, range: [1e4, 1e6], scale: log}    # ohms
  r_bottom:    {type: real, range: [1e3, 3e5], scale: log}
  r_collector: {type: real, range: [1e3, 5e4], scale: log}
  r_emitter:   {type: real, range: [20, 5e3], scale: log}

evaluate:
  type: command
  run: [ngspice, -b, amplifier.cir]
  files: {amplifier.cir: amplifier/amplifier.cir.template}
  outputs:
    supply:    {regex: '^supply\s*=\s*(\S+)'}
    collector: {regex: '^v\(c\)\s*=\s*(\S+)'}
    gain:      {regex: '^gain\s*=\s*(\S+)'}
    gain_high: {regex: '^gain_high\s*=\s*(\S+)'}
  timeout: 20
  workers: 2

minimize:
  milliamps: 1000 * supply

constraints:
  amplifies: gain >= 20                 # dB at 10 kHz
  bandwidth: gain_high >= gain - 3      # at 1 MHz
  headroom: 4 <= collector <= 8         # volts

termination:
  evaluations: 400

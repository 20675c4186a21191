name: xz-flags
description: >
  Tunes the flags of xz for a file of binary sensor records. The distance of the delta filter
  exists only while that filter is on.

genome:
  delta: bool
  distance: {type: int, range: [1, 16], when: delta}
  lc: {type: int, range: [0, 4]}       # bits of the previous byte that predict a literal
  lp: {type: int, range: [0, 4]}       # bits of the position that do
  pb: {type: int, range: [0, 4]}
  mode: {type: choice, values: [fast, normal]}
  nice: {type: int, range: [4, 273], scale: log}

constraints:
  - lc + lp <= 4                       # xz refuses more, so such candidates never reach it

evaluate:
  type: command
  folder: xz-flags
  run:
    - - xz
      - --delta=dist={distance}        # dropped while `distance` is inactive
      - --lzma2=dict=64KiB,lc={lc},lp={lp},pb={pb},mode={mode},nice={nice}
      - records.bin
    - [wc, -c, records.bin.xz]
  copy: [records.bin]
  outputs:
    bytes: {regex: '(\d+) records'}
  timeout: 30

minimize: bytes

start:
  - {delta: false, lc: 3, lp: 0, pb: 2, mode: normal, nice: 64}   # xz's own defaults

termination:
  evaluations: 150

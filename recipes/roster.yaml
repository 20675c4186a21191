description: Shifts for 8 people over 14 days, refusing as few requests for a day off as possible.
data:
  asked_off: {type: matrix, path: data/days-off.csv}
genome:
  shift: {type: choice, values: [off, day, night], length: [8, 14]}
define:
  works: shift != "off"
  nights: shift == "night"
  refused: sum(works * asked_off)
  unfairness: max(sum(nights, axis=1)) - min(sum(nights, axis=1))
minimize: refused + unfairness
constraints:
  three by day: sum(shift == "day", axis=0) >= 3
  two by night: sum(nights, axis=0) >= 2
  at most ten shifts: sum(works, axis=1) <= 10
  no day after a night: not (nights[:, :-1] and shift[:, 1:] == "day")

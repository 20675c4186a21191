description: Find the law behind a table of reaction rates. The run ends once the fit is exact.
seed: 1
data:
  runs: data/reaction.csv
genome:
  law: {type: tree, table: runs, target: rate}

"""Shows a run or a comparison, from plain data: charts, pages and data frames."""

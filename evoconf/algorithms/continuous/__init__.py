"""The methods behind `cmaes`, `de` and `hybrid`, imported when one of those is bound."""

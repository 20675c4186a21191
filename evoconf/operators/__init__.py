"""The parts of a genetic algorithm: selection, crossover, mutation, survival, local search."""

"""The vocabulary that every other layer shares: components, errors, populations, state."""

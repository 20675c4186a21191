"""How one call of the user's code is made. Tasks are pickled and sent to workers."""

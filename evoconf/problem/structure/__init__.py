"""Reads from the formulas what makes a move cheap to price: a tour, an assignment, a linear sum.

A model found here only guides local search; every candidate is still scored by the real formula.
"""

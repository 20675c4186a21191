"""Runs several recipes on many seeds, and says which is better."""

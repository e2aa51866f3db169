"""Readers of data files, and the embedded digits."""

"""Errors beside those of float models, on files that the repository does not hold."""

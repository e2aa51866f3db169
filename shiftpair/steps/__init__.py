"""One module for each step. Each function is the twin of the command of its name."""

"""Fitting a network to a task, with its settings chosen on validation samples."""

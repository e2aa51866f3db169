"""A core with constant weights, which takes a sample in every cycle."""

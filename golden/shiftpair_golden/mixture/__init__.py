"""Grim's probabilistic network: class-wise mixtures of Bernoulli products."""

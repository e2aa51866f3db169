"""Training for area: few weights, each of one term if that will do, and narrow codes."""

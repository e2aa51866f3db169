"""Training for area: few units, few terms and narrow codes."""

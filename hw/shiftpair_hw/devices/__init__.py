"""FPGAs: what they hold, what a core needs of them, and the tools that place it."""

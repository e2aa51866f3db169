"""The probability theory of Costa's sections 2 and 3, in floating point."""

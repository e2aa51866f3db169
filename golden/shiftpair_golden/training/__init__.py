"""Gradient training of any stack of dense layers, and its export."""

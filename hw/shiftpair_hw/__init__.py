"""Amaranth components, the core generator and Verilog output."""

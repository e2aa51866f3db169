"""Formal proofs about the Verilog of one core, at its own widths."""

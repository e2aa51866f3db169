"""A pipeline as one flat list of operations, from which Verilog and Amaranth both follow."""

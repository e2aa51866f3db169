"""What goes into `rtl/` beside the Verilog, for the people and tools that take the core on."""

"""From the RTLIL that Amaranth writes to Verilog that people can review."""

"""cocotb benches and the Verilator batch runner."""

"""cocotb benches. They run inside the simulator's process."""

"""Top levels around a core: a development board with its UART, and a harness for routing."""

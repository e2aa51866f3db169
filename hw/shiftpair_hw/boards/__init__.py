"""A core on a development board, behind its UART."""

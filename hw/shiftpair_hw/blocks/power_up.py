"""The wait after an FPGA's configuration."""

from amaranth import Module, Signal

from shiftpair_hw.logic import named


def powering_up(m: Module, cycles: int) -> Signal:
    """High for the first `cycles`, a power of two, and never again. No reset restarts it."""
    count = Signal(range(cycles + 1), name="power_up_count", reset_less=True)
    waiting = named(m, ~count[-1], "powering_up")
    m.d.sync += count.eq(count + waiting)
    return waiting

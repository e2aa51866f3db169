"""Each family's PLL: the clocks that it can make, and its cell."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from amaranth import Instance, Module, Signal, Value

from shiftpair_hw.boards.catalogue import Board


class Pll(NamedTuple):
    """`add` takes a module, the board's clock, and the signals for its own clock and its lock."""

    mhz: float
    add: Callable[[Module, Value, Signal, Signal], None]


def _cell(kind: str, pins: tuple[str, str, str], **fixed: Any) -> Callable[..., None]:
    def add(m: Module, given: Value, made: Signal, locked: Signal) -> None:
        wires = zip("ioo", pins, (given, made, locked), strict=True)
        feedback = {"i_CLKFB": made} if "p_FEEDBK_PATH" in fixed else {}
        m.submodules.pll = Instance(kind, *wires, **fixed, **feedback)

    return add


def _ice40(board: Board) -> Iterator[Pll]:
    kind, source = ("PAD", "PACKAGEPIN") if board.clock_is_on_pll_pad else ("CORE", "REFERENCECLK")
    for divisor, factor, halvings in product(range(1, 17), range(1, 129), range(1, 7)):
        compared = board.clock_mhz / divisor
        if 10 <= compared <= 133 and 533 <= compared * factor <= 1066:
            own = {"p_DIVR": divisor - 1, "p_DIVF": factor - 1, "p_DIVQ": halvings}
            own["p_FILTER_RANGE"] = 1 + sum(compared >= each for each in (17, 26, 44, 66, 101))
            pins = source, "PLLOUTGLOBAL", "LOCK"
            fixed = {"p_FEEDBACK_PATH": "SIMPLE", "i_RESETB": 1, "i_BYPASS": 0}
            if (mhz := compared * factor / 2**halvings) >= 16:
                yield Pll(mhz, _cell(f"SB_PLL40_{kind}", pins, **own, **fixed))


def _ecp5(board: Board) -> Iterator[Pll]:
    for divisor, factor in product(range(1, 129), range(1, 81)):
        mhz = (compared := board.clock_mhz / divisor) * factor
        # The oscillator then runs near 600 MHz, in the middle of its range.
        if compared >= 3.125 and 5 <= mhz <= 400:
            output = round(600 / mhz)
            own = {"p_CLKI_DIV": divisor, "p_CLKFB_DIV": factor, "p_CLKOP_DIV": output}
            fixed = {
                "p_FEEDBK_PATH": "CLKOP",
                "p_CLKOP_ENABLE": "ENABLED",
                "i_RST": 0,
                "i_STDBY": 0,
            }
            fixed |= {"p_CLKOP_CPHASE": output - 1, "a_ICP_CURRENT": "12", "a_LPF_RESISTOR": "8"}
            yield Pll(mhz, _cell("EHXPLLL", ("CLKI", "CLKOP", "LOCK"), **own, **fixed))


def _gowin(board: Board) -> Iterator[Pll]:
    outputs = (2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128)
    for divisor, factor, output in product(range(1, 65), range(1, 65), outputs):
        mhz = (compared := board.clock_mhz / divisor) * factor
        if compared >= 3 and 500 <= mhz * output <= 1200:
            own = {"p_IDIV_SEL": divisor - 1, "p_FBDIV_SEL": factor - 1, "p_ODIV_SEL": output}
            fixed = {"p_FCLKIN": f"{board.clock_mhz:g}", "i_RESET": 0, "i_RESET_P": 0}
            yield Pll(mhz, _cell("rPLL", ("CLKIN", "CLKOUT", "LOCK"), **own, **fixed))


def _xc7(board: Board) -> Iterator[Pll]:
    def add(own: dict[str, int], m: Module, given: Value, made: Signal, locked: Signal) -> None:
        feedback, unbuffered = Signal(name="feedback"), Signal(name="unbuffered")
        fixed = {"p_CLKIN1_PERIOD": 1000 / board.clock_mhz, "i_RST": 0, "i_PWRDWN": 0}
        fixed |= {"i_CLKFBIN": feedback, "o_CLKFBOUT": feedback}
        _cell("PLLE2_BASE", ("CLKIN1", "CLKOUT0", "LOCKED"), **own, **fixed)(
            m, given, unbuffered, locked
        )
        m.submodules.buffer = Instance("BUFG", i_I=unbuffered, o_O=made)

    for divisor, factor, output in product(range(1, 6), range(2, 65), range(2, 129)):
        if (compared := board.clock_mhz / divisor) >= 19 and 800 <= compared * factor <= 1600:
            own = {
                "p_DIVCLK_DIVIDE": divisor,
                "p_CLKFBOUT_MULT": factor,
                "p_CLKOUT0_DIVIDE": output,
            }
            yield Pll(compared * factor / output, partial(add, own))


_FAMILIES = {"ice40": _ice40, "ecp5": _ecp5, "gowin": _gowin, "xc7": _xc7}


def plls_of(board: Board) -> Iterator[Pll]:
    """Every setting that is within the part's data sheet."""
    return _FAMILIES[board.fpga.family.name](board)

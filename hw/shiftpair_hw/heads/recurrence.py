"""The loop of Costa's eq. (4) and (5): `x = factor * (x + addend) >> bits`, from x = 0."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Shape, Signal, Value

from shiftpair_golden.model.heads import ThermometricHead
from shiftpair_hw.logic import delayed, named, shifted_copies, total

_MAX_BITS_IN_A_CYCLE = 2  # of a factor, for an iCE40 to reach its usual clock


class Step(NamedTuple):
    """One turn of the loop. The `factor` is at most 2^bits. After one that `ends`, x is 0 again."""

    valid: Value
    ends: Value
    addend: Value
    factor: Value
    bits: int


def decoder_interval(head: ThermometricHead) -> int:
    """The cycles that a turn of the head's loops takes.

    Each turn needs the rounded result of the one before, so a loop cannot be pipelined. The factors
    of a variance have twice a code's bits, and are taken a digit in each cycle.
    """
    bits = head.probability_bits
    if head.variance_bits is not None and 2 * bits > _MAX_BITS_IN_A_CYCLE:
        return bits + 1
    return 1 if bits <= _MAX_BITS_IN_A_CYCLE else 2


def _copies(value: Value, factor: Value) -> list[Value]:
    """The terms of a product. The factor's top bit is set only alone, so it needs no adder.

    With one bit, that is the paper's set to zero, pass or shift left.
    """
    *low, high, whole = shifted_copies(value, factor)
    return [*low, high | whole]


def recurrence(
    m: Module, name: str, shape: Shape, step: Step, interval: int
) -> tuple[Value, Value]:
    """x as a step finds it, and that step's result, `interval` cycles later."""
    return (_at_once if interval <= 2 else _digit_by_digit)(m, name, shape, step, interval - 1)


def _at_once(m: Module, name: str, shape: Shape, step: Step, wait: int) -> tuple[Value, Value]:
    """The whole product at once. Its last adder comes `wait` cycles after the others."""
    inner = Signal(shape, name=name)
    bracket = named(m, (inner + step.addend)[: shape.width], f"{name}_bracket")
    terms = _copies(bracket, step.factor[: step.bits + 1])
    if wait:
        halves = terms[: len(terms) // 2], terms[len(terms) // 2 :]
        terms = [delayed(m, total(half), f"{name}_half{n}", wait) for n, half in enumerate(halves)]
    outer = named(m, total(terms).shift_right(step.bits)[: shape.width], f"next_{name}")
    ends = delayed(m, step.ends, f"{name}_ends", wait)
    with m.If(delayed(m, step.valid, f"{name}_valid", wait, reset=True)):
        m.d.sync += inner.eq(Mux(ends, 0, outer))
    return inner, delayed(m, outer, f"final_{name}")


def _digit_by_digit(
    m: Module, name: str, shape: Shape, step: Step, count: int
) -> tuple[Value, Value]:
    """Long multiplication by the factor's `count` digits, with one adder between registers.

    Each cycle drops a digit's worth of low bits, which rounds as one shift at the end would. The
    lowest digit must be 0 or 1, as a square's two lowest bits are, so it needs no adder.
    """
    size = step.bits // count
    # A factor of 2^bits has a last digit of 2^size.
    later = [Cat(step.factor[n * size :][:size], 0) for n in range(1, count - 1)]
    later.append(step.factor[step.bits - size :])
    digits = Signal(len(Cat(later)), name=f"{name}_digits", reset_less=True)
    bracket = Signal(shape, name=f"{name}_bracket", reset_less=True)
    partial = Signal(shape, name=f"{name}_partial", reset_less=True)
    fresh = Signal(name=f"{name}_fresh", init=1)
    phases = Signal(count, name=f"{name}_phases")
    m.d.sync += [
        phases.eq(Cat(step.valid, phases)),
        digits.eq(Mux(step.valid, Cat(later), digits >> size + 1)),
    ]
    with m.If(step.valid):
        m.d.sync += [
            bracket.eq(Mux(fresh, step.addend, partial + step.addend)),
            fresh.eq(step.ends),
        ]

    terms = _copies(bracket, digits[: size + 1])
    multiple = named(m, total(terms)[: shape.width + size], f"next_{name}_term")
    term = delayed(m, multiple, f"{name}_term")
    odd = delayed(m, step.factor[0], f"{name}_odd")
    with m.If(phases.any()):
        m.d.sync += partial.eq(Mux(phases[0], Mux(odd, bracket, 0), partial + term) >> size)
    return named(m, Mux(fresh, 0, partial), name), partial

"""The rules of a memory-mapped bus, on the port that answers it."""

from collections.abc import Sequence
from typing import NamedTuple

from shiftpair_sim.proofs.claim import Claim, render
from shiftpair_sim.proofs.design import Module


class _Rules(NamedTuple):
    """Of a `Claim`, whose template has the bus's name."""

    says: str
    steering: Sequence[str] = ()


_KEEP_OFFERS = [
    f"if (proof.{name}_waits_ago[1]) {{s_axi_{name}valid, {wires}}} = "
    f"{{1'b1, proof.{name}_payload_ago[1][{bits - 1}:0]}}"
    for name, wires, bits in (
        ("aw", "s_axi_awaddr", 5),
        ("w", "s_axi_wstrb, s_axi_wdata", 36),
        ("ar", "s_axi_araddr", 5),
    )
]
_RULES = {
    "axi-lite": _Rules(
        "Each AXI4-Lite request gets one steady answer in time, and reaches its register.",
        _KEEP_OFFERS,
    ),
    "wishbone": _Rules(
        "Each Wishbone access is acknowledged in its next cycle, and reaches its register."
    ),
}


def is_proved(bus: str) -> bool:
    return bus in _RULES


def bus_claim(bus: str, top: Module) -> Claim:
    (says, steering), text = _RULES[bus], render(f"bus/{bus}")
    return Claim(name="bus", says=says, module=top["port"], text=text, depth=2, steering=steering)

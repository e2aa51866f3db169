"""The rules of a memory-mapped bus, on the port that answers it."""

from shiftpair_sim.proofs.claim import Claim, render
from shiftpair_sim.proofs.design import Module

_SAYS = {
    "axi-lite": "Each AXI4-Lite request gets one steady answer in time, and reaches its register.",
    "wishbone": "Each Wishbone access is acknowledged in its next cycle, and reaches its register.",
}
_KEEP_OFFERS = [
    f"if (proof.{name}_waits_ago[1]) {{s_axi_{name}valid, {wires}}} = "
    f"{{1'b1, proof.{name}_payload_ago[1][{bits - 1}:0]}}"
    for name, wires, bits in (
        ("aw", "s_axi_awaddr", 5),
        ("w", "s_axi_wstrb, s_axi_wdata", 36),
        ("ar", "s_axi_araddr", 5),
    )
]


def is_proved(bus: str) -> bool:
    return bus in _SAYS


def bus_claim(bus: str, top: Module) -> Claim:
    steering = _KEEP_OFFERS if bus == "axi-lite" else []
    text = render(f"bus/{bus}")
    return Claim(
        name="bus", says=_SAYS[bus], module=top["port"], text=text, depth=2, steering=steering
    )

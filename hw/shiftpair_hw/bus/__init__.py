"""The memory-mapped buses. Each is a port before the one register map."""

from shiftpair_hw.bus.axi_lite import AxiLitePort
from shiftpair_hw.bus.port import BusPort
from shiftpair_hw.bus.spi import SpiPort
from shiftpair_hw.bus.wishbone import WishbonePort

BUSES: dict[str, type[BusPort]] = {
    "axi-lite": AxiLitePort,
    "wishbone": WishbonePort,
    "spi": SpiPort,
}

"""The parts that shiftpair knows. A new one is an entry in `DEVICES`."""

from dataclasses import dataclass
from typing import Any

from shiftpair_golden.errors import choose

LARGE_RAM_SHAPE = 16_384, 16
PINS = "pins"
"""The file of pin constraints, in the tools' working folder."""


@dataclass(frozen=True, kw_only=True)
class Family:
    """`ram_shapes` are the (depth, width) that one block RAM can have.

    Yosys infers block RAMs where each would hold over `min_bits_per_block`: of a ROM, and of a RAM.
    A smaller RAM is built `lut_ram_depth` words at a time. `unpacked_flip_flops` is about the share
    of flip-flops that take a logic cell alone. A core with feature maps is planned for
    `max_utilisation` of the cells, which leaves room for the estimate's error, and for routing.

    `cells` says what Yosys's cells count as, by the start of their names, and `logic_cell` is
    nextpnr's name for a logic cell. nextpnr's `layout_option` writes what the tool `packer` turns
    into a file with the suffix `bitstream`. The packer's `output_options` come before that file.
    `pin_line` puts a port on a site, in a file of the `pins_format`, which `pins_arguments` give to
    nextpnr. A `flash_clock` is the cell that drives the configuration flash's clock, where no pin
    does.

    Block RAM works only `power_up_cycles` after configuration, at the family's fastest clock.
    """

    name: str
    synth: str
    ram_shapes: tuple[tuple[int, int], ...]
    min_bits_per_block: tuple[int, int]
    cells: dict[str, tuple[str, int]]
    lut_ram_depth: int = 16
    unpacked_flip_flops: float = 0
    max_utilisation: float = 0.85
    widens_dense_cores: bool = True
    power_up_cycles: int = 0
    router: str = ""
    logic_cell: str = ""
    packer: str = ""
    output_options: tuple[str, ...] = ()
    pins_format: str
    pin_line: str
    pins_arguments: tuple[str, ...] = ()
    flash_clock: str = ""
    boots_from_raw_flash: bool = True
    layout_option: str = ""
    bitstream: str = ""


@dataclass(frozen=True, kw_only=True)
class Device:
    """With no `nextpnr` arguments, it is synthesised and not routed.

    `large_rams` are SPRAMs of one port and of `LARGE_RAM_SHAPE`, which no bitstream can fill.
    `typical_mhz` is about what a folded core reaches. A weight image lies at `flash_offset`, behind
    the longest bitstream. A router that places no pin by itself is given the `spare_pins`.
    """

    name: str
    family: Family
    luts: int
    block_rams: int
    typical_mhz: float
    nextpnr: tuple[str, ...] = ()
    large_rams: int = 0
    flash_offset: int
    part: str = ""
    synth_options: str = ""
    packer_options: tuple[str, ...] = ()
    spare_pins: tuple[str, ...] = ()


ICE40 = Family(
    name="ice40",
    router="nextpnr-ice40",
    logic_cell="ICESTORM_LC",
    packer="icepack",
    pins_format="pcf",
    pins_arguments=("--pcf", PINS),
    pin_line="set_io -pullup yes {port} {site}",
    layout_option="--asc",
    bitstream="bin",
    # A rare clock enable is made of logic: all eight cells of a tile must share theirs.
    synth="synth_ice40 -spram -device u -dffe_min_ce_use 4",
    ram_shapes=((256, 16), (512, 8), (1024, 4), (2048, 2)),
    min_bits_per_block=(1088, 72),
    lut_ram_depth=1,
    unpacked_flip_flops=0.4,
    max_utilisation=0.92,
    widens_dense_cores=False,  # two ways take a table's core below 48 MHz, for few cycles saved
    power_up_cycles=1024,  # it reads as 0 for about 3 us, which is 825 cycles at 275 MHz
    cells={
        "SB_LUT4": ("luts", 1),
        "SB_DFF": ("flip_flops", 1),
        "SB_RAM40": ("block_rams", 1),
        "SB_SPRAM": ("large_rams", 1),
        "SB_MAC": ("multipliers", 1),
    },
)
ECP5 = Family(
    name="ecp5",
    router="nextpnr-ecp5",
    logic_cell="TRELLIS_COMB",
    packer="ecppack",
    pins_format="lpf",
    pins_arguments=("--lpf", PINS),
    pin_line='LOCATE COMP "{port}" SITE "{site}";\n'
    'IOBUF PORT "{port}" IO_TYPE=LVCMOS33 PULLMODE=UP;',
    flash_clock="USRMCLK",
    layout_option="--textcfg",
    bitstream="bit",
    synth="synth_ecp5 -nowidelut",
    ram_shapes=((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1)),
    min_bits_per_block=(2048, 1024),
    cells={
        "LUT4": ("luts", 1),
        "CCU2C": ("luts", 2),
        "TRELLIS_DPR16X4": ("luts", 6),
        "TRELLIS_FF": ("flip_flops", 1),
        "DP16KD": ("block_rams", 1),
        "MULT": ("multipliers", 1),
    },
)
GOWIN = Family(
    name="gowin",
    router="nextpnr-himbaechel-gowin",
    logic_cell="LUT4",
    packer="gowin_pack",
    output_options=("-o",),
    pins_format="cst",
    pins_arguments=("--vopt", f"cst={PINS}"),
    pin_line='IO_LOC "{port}" {site};\nIO_PORT "{port}" PULL_MODE=UP;',
    layout_option="--write",
    bitstream="fs",
    boots_from_raw_flash=False,
    synth="synth_gowin -nowidelut",
    ram_shapes=ECP5.ram_shapes,
    min_bits_per_block=ECP5.min_bits_per_block,
    unpacked_flip_flops=0.3,
    max_utilisation=0.8,
    cells={
        "LUT": ("luts", 1),
        "ALU": ("luts", 1),
        "RAM16": ("luts", 6),
        "DFF": ("flip_flops", 1),
        **dict.fromkeys(["DP", "SDP", "SP", "pROM"], ("block_rams", 1)),
        "MULT": ("multipliers", 1),
    },
)
XC7 = Family(
    name="xc7",
    pins_format="xdc",
    pin_line="set_property -dict {{PACKAGE_PIN {site} IOSTANDARD LVCMOS33}} [get_ports {port}]",
    synth="synth_xilinx -family xc7 -flatten -nowidelut -noiopad",
    ram_shapes=ECP5.ram_shapes,
    min_bits_per_block=(8256, 3000),
    cells={
        "LUT": ("luts", 1),
        "SRL": ("luts", 1),
        "RAM32": ("luts", 4),
        "RAM64": ("luts", 4),
        "FD": ("flip_flops", 1),
        "RAMB18": ("block_rams", 1),
        "RAMB36": ("block_rams", 2),
        "DSP": ("multipliers", 1),
    },
)


def _ecp5(size: int, luts: int, block_rams: int, flash_offset: int) -> Device:
    return Device(
        name=f"ecp5-{size}f",
        family=ECP5,
        luts=luts,
        block_rams=block_rams,
        typical_mhz=105,
        flash_offset=flash_offset,
        nextpnr=(f"--{size}k", "--package", "CABGA381", "--speed", "6"),
    )


def _gowin(name: str, part: str, die: str, **facts: Any) -> Device:
    nextpnr = ("--device", part, "--vopt", f"family={die}")
    return Device(name=name, family=GOWIN, nextpnr=nextpnr, packer_options=("-d", die), **facts)


DEVICES = {
    device.name: device
    for device in (
        Device(
            name="up5k",
            family=ICE40,
            luts=5_280,
            block_rams=30,
            typical_mhz=48,
            nextpnr=("--up5k", "--package", "sg48"),
            large_rams=4,
            flash_offset=0x20000,
        ),
        Device(
            name="hx8k",
            family=ICE40,
            luts=7_680,
            block_rams=32,
            typical_mhz=110,
            flash_offset=0x30000,
            nextpnr=("--hx8k", "--package", "ct256"),
        ),
        _ecp5(25, 24_288, 56, 0xC0000),
        _ecp5(45, 43_848, 108, 0x140000),
        _ecp5(85, 83_640, 208, 0x240000),
        # This part holds its own bitstream, so the board's flash has only the weights.
        _gowin(
            "gw1nr-9",
            "GW1NR-LV9QN88PC6/I5",
            "GW1N-9C",
            luts=8_640,
            block_rams=26,
            typical_mhz=50,
            flash_offset=0,
            spare_pins=("52", "18", "17"),
        ),
        _gowin(
            "gw2ar-18",
            "GW2AR-LV18QN88C8/I7",
            "GW2A-18C",
            luts=20_736,
            block_rams=46,
            typical_mhz=100,
            flash_offset=0x100000,
            synth_options="-family gw2a",
            spare_pins=("4", "70", "69"),
        ),
        # The Artix-7 100T stands for its family.
        Device(
            name="xc7",
            family=XC7,
            luts=63_400,
            block_rams=270,
            typical_mhz=100,
            flash_offset=0x400000,
            part="xc7a100tcsg324-1",
        ),
    )
}


def device_named(name: str) -> Device:
    return choose("device", name, DEVICES)

"""The bench for a memory-mapped bus, which the maintained cocotb drivers drive."""

import logging
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, SimTimeoutError, Timer, with_timeout
from cocotbext.axi import AxiLiteBus, AxiLiteMaster
from cocotbext.wishbone.driver import WBOp, WishboneMaster

from shiftpair_sim.bus.program import PROGRAMS, Access, Verb, patience
from shiftpair_sim.bus.runs import BusJob, judged
from shiftpair_sim.simulators.cocotb_runs import current_job
from shiftpair_sim.simulators.time_limits import HEARTBEAT

_PERIOD_NS, _SPI_PERIOD_NS = 10, 83  # the two clocks drift past each other
_LONGEST_CYCLES, _IRQ_CYCLES = 1_000, 8


class _AxiLite:
    def __init__(self, top: Any) -> None:
        self._master = AxiLiteMaster(AxiLiteBus.from_prefix(top, "s_axi"), top.clk)

    async def write(self, offset: int, word: int, size: int) -> None:
        await self._master.write(offset, word.to_bytes(4, "little")[:size])

    async def read(self, offset: int) -> int:
        return int(await self._master.read_dword(offset))


class _Wishbone:
    def __init__(self, top: Any) -> None:
        names = {name: f"{name}_i" for name in ("cyc", "stb", "we", "adr", "sel")}
        names |= {"datwr": "dat_i", "datrd": "dat_o", "ack": "ack_o"}
        self._master = WishboneMaster(top, "wb", top.clk, width=32, signals_dict=names)

    async def write(self, offset: int, word: int, size: int) -> None:
        await self._master.send_cycle([WBOp(offset, word, sel=(1 << size) - 1)])

    async def read(self, offset: int) -> int:
        return int((await self._master.send_cycle([WBOp(offset)]))[0].datrd)


class _Spi:
    """cocotbext-spi does not import with cocotb 2."""

    def __init__(self, top: Any) -> None:
        self._top = top
        top.spi_cs_n.value, top.spi_sck.value, top.spi_mosi.value = 1, 0, 0

    async def _transfer(self, data: bytes) -> bytes:
        top, half, got = self._top, Timer(_SPI_PERIOD_NS / 2, "ns"), 0
        top.spi_cs_n.value = 0
        for place in reversed(range(8 * len(data))):
            top.spi_mosi.value = int.from_bytes(data) >> place & 1
            await half
            top.spi_sck.value, got = 1, got << 1 | int(top.spi_miso.value)
            await half
            top.spi_sck.value = 0
        await half
        top.spi_cs_n.value = 1
        await half
        return got.to_bytes(len(data))

    async def write(self, offset: int, word: int, size: int) -> None:
        await self._transfer(bytes([0x80 | offset]) + word.to_bytes(4)[:size])

    async def read(self, offset: int) -> int:
        return int.from_bytes((await self._transfer(bytes([offset]) + bytes(4)))[1:])


_MASTERS = {"axi-lite": _AxiLite, "wishbone": _Wishbone, "spi": _Spi}


async def _made(top: Any, master: Any, access: Access) -> int:
    if access.verb in (Verb.WRITE, Verb.PART):
        await master.write(access.offset, access.word, 4 if access.verb == Verb.WRITE else 2)
        return access.word
    if access.verb == Verb.IRQ:
        await ClockCycles(top.clk, _IRQ_CYCLES)
        return int(top.irq.value)
    return int(await master.read(access.offset))


async def _trouble(top: Any, master: Any, access: Access, polls: int) -> tuple[str, int]:
    """What went wrong, if anything did, and the word that came."""
    mask, got = access.mask | (access.verb == Verb.IRQ), 0
    for _ in range(polls if access.verb == Verb.POLL else 1):
        with Path(HEARTBEAT).open("a") as heartbeat:
            heartbeat.write(".")
        try:
            got = await with_timeout(_made(top, master, access), _LONGEST_CYCLES * _PERIOD_NS, "ns")
        except SimTimeoutError:
            return "the bus hung", got
        if not (got ^ access.word) & mask:
            return "", got
    return "the core hung" if access.verb == Verb.POLL else "a word differs", got


@cocotb.test()
@cocotb.parametrize(name=[cocotb.Param(value=name, name=name) for name in PROGRAMS])
async def play(top: Any, name: str) -> None:
    job: BusJob = current_job()
    core, accesses = job.dut.manifest, job.programs[name]
    assert core.bus
    logging.getLogger(f"cocotb.{top._name}").setLevel(logging.ERROR)
    reset = getattr(top, core.reset.name)
    reset.value = not core.reset.active_low
    await Timer(1, "ns")
    master = _MASTERS[core.bus.name](top)
    Clock(top.clk, _PERIOD_NS, unit="ns", impl="gpi").start(start_high=False)
    await ClockCycles(top.clk, 2)
    reset.value = core.reset.active_low
    done, why, got = 0, "", 0
    while done < len(accesses) and not why:
        why, got = await _trouble(top, master, accesses[done], patience(job.dut))
        done += 1
    result = judged(job.dut, cocotb.SIM_NAME.split()[0].lower(), name, accesses[:done], why, got)
    with job.results.open("a") as file:
        file.write(result.model_dump_json() + "\n")
    assert not result.fault, result.fault.message

"""The accesses that a host makes, with what each must give."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from shiftpair_golden.model.evaluate import evaluate
from shiftpair_sim.dut import Dut
from shiftpair_sim.packing import pack_results
from shiftpair_sim.stimulus.budget import FRAMES_TO_FILL
from shiftpair_sim.stimulus.scenarios import REAL, scenario, scenarios_for

_ANY = 0xFFFF_FFFF
_RANDOM_ACCESSES = 200
_ACCESS_CYCLES = {"axi-lite": 4, "wishbone": 4, "spi": 340}


class _Budget(NamedTuple):
    """The most that a simulator spends on a program's samples."""

    cycles: int
    frames: int


_BUDGETS = {"verilator": _Budget(5_000_000, 200), "icarus": _Budget(8_000, 8)}


class Verb(IntEnum):
    """A `READ` must give `word` in the bits of `mask`, and a `POLL` is read until it does."""

    WRITE = 1
    PART = 2
    """A write of only some bytes."""
    READ = 3
    POLL = 4
    IRQ = 5
    """Once it has settled, the pin must be `word`."""


class Access(NamedTuple):
    """A read of a result has the number of its `sample`."""

    verb: Verb
    offset: int
    word: int
    mask: int = 0
    sample: int = -1


Program = Iterator[Access]


class Host:
    """Writes the programs for one core, each of which plays up to `frames` samples."""

    def __init__(self, dut: Dut, rng: np.random.Generator, frames: int) -> None:
        bus = dut.manifest.bus
        assert bus
        self._dut, self._bus, self._rng, self._frames = dut, bus, rng, frames

    def _access(self, verb: Verb, register: str, word: int = 0, mask: int = _ANY) -> Access:
        return Access(verb, self._bus.registers[register].offset, word, mask)

    def _status(self, verb: Verb = Verb.READ, /, **bits: bool) -> Access:
        masks = {self._bus.status_bits[name].mask: is_set for name, is_set in bits.items()}
        return self._access(verb, "status", sum(m for m in masks if masks[m]), sum(masks))

    def _send(self, register: str, data: bytes) -> Program:
        for word in np.frombuffer(data + bytes(-len(data) % 4), "<u4").tolist():
            yield self._status(Verb.POLL, **{f"{register}_room": True})
            yield self._access(Verb.WRITE, register, word)

    def _samples(self, frames: int) -> Program:
        """From a reset, with the weights."""
        dut = self._dut
        yield self._access(Verb.WRITE, "control", 1)
        yield from self._send("image", dut.image or b"")
        yield self._status(Verb.POLL, loaded=True)
        name = next(n for n in ("sliding", REAL, "noise") if n in scenarios_for(dut))
        played = scenario(name, dut, seed=0)[:frames]
        fields = evaluate(dut.model, played.inputs) | {"status": played.statuses[:, None]}
        results = pack_results(dut.manifest.result, fields).view("<u4").tolist()
        for number, (frame, words) in enumerate(zip(played.on_the_wire, results, strict=True)):
            yield from self._send("sample", frame)
            for word in words:
                yield self._status(Verb.POLL, result_ready=True)
                yield self._access(Verb.READ, "result", word)._replace(sample=number)
        yield self._status(result_ready=False, lost_write=False, empty_read=False)

    def registers(self) -> Program:
        """Each flag rises for its own cause alone, interrupts only if it may, and is cleared."""
        yield self._access(Verb.READ, "identity", self._bus.identity)
        yield self._access(Verb.READ, "model", self._dut.manifest.model_word)
        causes = {
            "empty_read": self._access(Verb.READ, "result", 0),
            "lost_write": self._access(Verb.PART, "interrupts", _ANY),
        }
        for name, cause in causes.items():
            mask = self._bus.status_bits[name].mask
            yield from (cause, self._status(Verb.READ, **{each: each == name for each in causes}))
            for enabled, level in ((0, 0), (mask, 1)):
                yield self._access(Verb.WRITE, "interrupts", enabled)
                yield from (
                    self._access(Verb.READ, "interrupts", enabled),
                    Access(Verb.IRQ, 0, level),
                )
            yield from (self._access(Verb.WRITE, "status", mask), Access(Verb.IRQ, 0, 0))

    def samples(self) -> Program:
        return self._samples(self._frames)

    def misuse(self) -> Program:
        """Writes until the core is full, and then anything in any order. A reset mends it all."""
        core, rng = self._dut.manifest, self._rng
        depth = core.worst_latency_cycles if core.worst_interval_cycles == 1 else 0
        window = core.sample.window if core.sample.slides else None
        each = core.sample.group_bytes * (max(window.hop, window.length) if window else 1)
        for _ in range((3 * FRAMES_TO_FILL + depth) * each // 4):
            yield self._access(Verb.WRITE, "sample", int(rng.integers(_ANY)))
        yield self._status(lost_write=True)
        for _ in range(_RANDOM_ACCESSES):
            verb = (Verb.WRITE, Verb.PART, Verb.READ)[rng.integers(3)]
            yield self._access(verb, rng.choice([*self._bus.registers]), int(rng.integers(_ANY)), 0)
        yield from self._samples(min(self._frames, 2))


PROGRAMS: dict[str, Callable[[Host], Program]] = {
    "bus_registers": Host.registers,
    "bus_samples": Host.samples,
    "bus_misuse": Host.misuse,
}


def program(name: str, dut: Dut, seed: int, frames: int) -> list[Access]:
    """Each starts after a reset, or after the one before."""
    return list(PROGRAMS[name](Host(dut, np.random.default_rng(seed), frames)))


def patience(dut: Dut) -> int:
    """More reads of the status than any wait can take."""
    return dut.manifest.worst_latency_cycles + dut.manifest.power_up_cycles + 100


def access_cycles(dut: Dut) -> int:
    """About how long one access takes."""
    assert dut.manifest.bus
    return _ACCESS_CYCLES[dut.manifest.bus.name]


def programs_for(dut: Dut, simulator: str, seed: int) -> dict[str, list[Access]]:
    (cycles, most), core = _BUDGETS[simulator], dut.manifest
    words = (core.sample.frame_bytes + core.result.frame_bytes) // 4
    frames = min(most, max(2, cycles // (patience(dut) + 2 * words * access_cycles(dut))))
    return {name: program(name, dut, seed, frames) for name in PROGRAMS}

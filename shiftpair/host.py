"""The host's end of a board's UART."""

from collections.abc import Iterator, Sequence
from math import ceil

import serial

from shiftpair_golden.errors import InputError, ToolError, require
from shiftpair_hw.boards import protocol
from shiftpair_hw.output.manifest import Manifest

_TIMEOUT_SECONDS = 10
_BYTES_PER_SECOND = protocol.BAUD // 10
_SLOWEST_CLOCK_HZ = protocol.BAUD * protocol.LEAST_DIVISOR
# The board's transmitter idles a cycle between bytes, and two crystals differ.
_TIMING_MARGIN = 1.03
# An FTDI bridge holds a short reply for 16 ms, so the line needs more work than that in hand.
_AHEAD_SECONDS, _WRITE_SECONDS = 0.024, 0.008


def open_port(
    name: str, core: Manifest, baud: int = protocol.BAUD, clock_hz: float = _SLOWEST_CLOCK_HZ
) -> serial.Serial:
    """Its time limit leaves room for a few of the core's slowest samples."""
    seconds = _TIMEOUT_SECONDS + 4 * core.worst_latency_cycles / clock_hz
    try:
        return serial.Serial(name, baud, timeout=seconds, write_timeout=60 * seconds)
    except (serial.SerialException, ValueError) as error:
        raise InputError(f"the port {name} cannot be opened: {error}") from None


def idle_bytes(core: Manifest) -> int:
    """The gap after each sample that keeps any board from being overrun. The line is the timer.

    Samples then come no faster than the core and its transmitter work, and each result has left
    before the next sample but one starts: any core can hold two. A core with feature maps or a
    front end may take no beat of a sample until it is through with the one before.
    """
    cycles_per_byte = 10 * protocol.LEAST_DIVISOR
    sample = len(protocol.packet(protocol.SAMPLE, bytes(core.sample.frame_bytes)))
    result = _TIMING_MARGIN * core.result.frame_bytes
    interval, latency = (
        _TIMING_MARGIN * cycles / cycles_per_byte
        for cycles in (core.worst_interval_cycles, core.worst_latency_cycles)
    )
    alone = latency if core.map_word or core.front_end else 0
    return ceil(max(alone, max(interval, result) - sample, (latency + result - sample) / 2))


class Host:
    """Talks to the `core` on the other end of `port`."""

    def __init__(self, port: serial.Serial, core: Manifest) -> None:
        self._port, self._core = port, core

    def hello(self) -> bool:
        """Reset the core, make sure that it is the right one, and say if it has its weights."""
        # A first END closes whatever an earlier host left unfinished.
        self._port.write(bytes([protocol.END]) + protocol.packet(protocol.HELLO))
        if not self._port.read_until(protocol.GREETING).endswith(protocol.GREETING):
            raise ToolError(f"no shiftpair core answers on {self._port.port}. Is it programmed?")
        answer = self._read(protocol.IDENTITY_BYTES + 1)
        require(
            answer[:-1] == protocol.identity(self._core),
            "the board holds another core. Program it with what 'shiftpair board' now writes",
        )
        return bool(answer[-1])

    def load(self, image: bytes) -> None:
        self._port.write(protocol.packet(protocol.LOAD, image))
        self._port.flush()
        require(self.hello(), "the board refused the weight image: it is cut or damaged")

    def results(self, frames: Sequence[bytes]) -> Iterator[bytes]:
        """Samples go out without waiting for results, spaced by empty packets."""
        gap = bytes([protocol.END]) * idle_bytes(self._core)
        per_second = _BYTES_PER_SECOND / (self._core.sample.frame_bytes + 2 + len(gap))
        batch, ahead = ceil(_WRITE_SECONDS * per_second), 1 + ceil(_AHEAD_SECONDS * per_second)
        answered = 0
        for sent in range(batch, len(frames) + batch, batch):
            packets = (protocol.packet(protocol.SAMPLE, f) for f in frames[sent - batch : sent])
            self._port.write(gap.join(packets) + gap)
            while answered < (sent - ahead if sent < len(frames) else len(frames)):
                answered += 1
                yield self._read(self._core.result.frame_bytes)

    def _read(self, size: int) -> bytes:
        answer = bytes(self._port.read(size))
        if len(answer) < size:
            raise ToolError(f"the board on {self._port.port} stopped answering")
        return answer

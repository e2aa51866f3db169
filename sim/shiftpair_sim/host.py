"""The host's end of a board's UART."""

from collections.abc import Iterable, Iterator

import serial

from shiftpair_golden.errors import InputError, ToolError, require
from shiftpair_hw.boards import protocol
from shiftpair_hw.output.manifest import Manifest

_PATIENCE_SECONDS = 10
_AHEAD = 2  # frames that any core can take in before it has given a result


def open_port(name: str) -> serial.Serial:
    try:
        return serial.Serial(
            name, protocol.BAUD, timeout=_PATIENCE_SECONDS, write_timeout=60 * _PATIENCE_SECONDS
        )
    except (serial.SerialException, ValueError) as error:
        raise InputError(f"the port {name} cannot be opened: {error}") from None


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
            "the board holds another core. Program it with this project's bitstream",
        )
        return bool(answer[-1])

    def load(self, image: bytes) -> None:
        self._port.write(protocol.packet(protocol.LOAD, image))
        self._port.flush()
        require(self.hello(), "the board refused the weight image: it is cut or damaged")

    def results(self, frames: Iterable[bytes]) -> Iterator[bytes]:
        owed = 0
        for frame in frames:
            if owed == _AHEAD:
                owed -= 1
                yield self._read(self._core.result.frame_bytes)
            self._port.write(protocol.packet(protocol.SAMPLE, frame))
            owed += 1
        for _ in range(owed):
            yield self._read(self._core.result.frame_bytes)

    def _read(self, size: int) -> bytes:
        answer = bytes(self._port.read(size))
        if len(answer) < size:
            raise ToolError(f"the board on {self._port.port} stopped answering")
        return answer

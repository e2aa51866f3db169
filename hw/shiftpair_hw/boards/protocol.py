"""What goes over the UART.

The host sends packets framed as in SLIP (RFC 1055), so a lost byte spoils only its own packet. A
packet's first byte is its command. The board answers with plain bytes.
"""

import hashlib

from shiftpair_hw.output.manifest import Manifest

BAUD = 1_000_000
LEAST_DIVISOR = 12  # cycles in a bit, on the slowest board that the host keeps pace with
END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD

SAMPLE = ord("S")
"""A sample's frame follows. The answer is the result's frame."""
LOAD = ord("L")
"""A weight image follows. There is no answer."""
HELLO = ord("?")
"""Resets the core. The answer is `GREETING`, `identity`, and 1 if the core has weights, or 0."""

GREETING = b"shiftpair"
IDENTITY_BYTES = 8


def identity(core: Manifest) -> bytes:
    """Equal for two projects if one's bitstream serves the other. The host relies on the timing."""
    held = core.loader.signature if core.loader else core.model_sha256
    facts = f"{held} {core.bus_bits} {core.sample.frame_bytes} {core.result.frame_bytes}"
    facts += f" {core.worst_latency_cycles} {core.worst_interval_cycles}"
    return hashlib.sha256(facts.encode()).digest()[:IDENTITY_BYTES]


def packet(command: int, body: bytes = b"") -> bytes:
    escaped = body.replace(bytes([ESCAPE]), bytes([ESCAPE, ESCAPED_ESCAPE]))
    return (
        bytes([command])
        + escaped.replace(bytes([END]), bytes([ESCAPE, ESCAPED_END]))
        + bytes([END])
    )

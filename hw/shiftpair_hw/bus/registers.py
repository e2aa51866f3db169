"""The register map. The logic, the manifest, the data sheet and the C driver all follow from it."""

from typing import NamedTuple

WORD_BITS = 32
IDENTITY = int.from_bytes(b"SHP1")


class Register(NamedTuple):
    access: str
    meaning: str


REGISTERS = {
    "identity": Register("read", f"Always 0x{IDENTITY:08X}"),
    "model": Register("read", "The first 4 bytes of the model's hash, or of the image's signature"),
    "control": Register("write", "Bit 0 resets the core, and drops all but a whole weight image"),
    "status": Register("read, write", "The bits below. Writing 1 to a flag clears it"),
    "interrupts": Register(
        "read, write", "`irq` is high while a bit is set both here and in status"
    ),
    "sample": Register("write", "The next 4 bytes of a sample or an instant"),
    "result": Register("read", "The next 4 bytes of a result"),
    "image": Register("write", "The next 4 bytes of the weight image"),
}
"""In the order of their addresses, which are 4 bytes apart. Words are little-endian."""

STATUS_BITS = {
    "sample_room": "`sample` can take a word",
    "result_ready": "`result` has a word",
    "image_room": "`image` can take a word",
    "loaded": "The core has its weights",
    "lost_write": "Flag: a write had no room or was not a whole word, and was dropped",
    "empty_read": "Flag: `result` was read with no word, and gave 0",
}
"""From bit 0."""

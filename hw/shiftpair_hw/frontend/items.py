"""The stream that joins a front end's blocks."""

from amaranth.lib import data, stream

from shiftpair_hw.framing import Flag

STATUS_WIDTH = max(Flag).bit_length()


def items(bits: int) -> stream.Signature:
    """Frames of beats or of single values. The `last` item of a frame has its `status`."""
    return stream.Signature(data.StructLayout({"data": bits, "last": 1, "status": STATUS_WIDTH}))

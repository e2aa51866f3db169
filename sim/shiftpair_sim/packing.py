"""Samples and results as the bytes of frames, worked out from the manifest alone."""

import numpy as np

from shiftpair_golden.arrays import Array, Fields, Integers
from shiftpair_hw.output.manifest import ResultField, ResultFormat, Slots


def pack_samples(form: Slots, values: Array) -> Array:
    """(samples, values) as (samples, frame_bytes) bytes."""
    count = form.size // form.groups
    bits = np.zeros((len(values) * form.groups, 8 * form.group_bytes), np.uint8)
    codes = values.astype(np.uint32 if form.bits > 16 else np.uint16).reshape(-1, count)
    for bit in range(form.bits):
        bits[:, bit : count * form.slot_bits : form.slot_bits] = codes >> bit & 1
    return np.packbits(bits, axis=1, bitorder="little").reshape(len(values), form.frame_bytes)


def byte_positions(field: ResultField) -> Integers:
    """(count, bytes): where in the frame each element lies, lowest byte first."""
    return field.offset + field.stride * np.arange(field.count)[:, None] + np.arange(field.bytes)


def pack_results(form: ResultFormat, fields: Fields) -> Array:
    """Fields as (samples, frame_bytes) bytes."""
    frames = np.zeros((len(fields["status"]), form.frame_bytes), np.uint8)
    for field in form.fields:
        values = fields[field.name].astype(np.int64)
        for byte, positions in enumerate(byte_positions(field).T):
            frames[:, positions] = values >> 8 * byte & 0xFF
    return frames


def unpack_results(form: ResultFormat, frames: Array) -> Fields:
    """(samples, frame_bytes) bytes as fields."""
    fields: Fields = {}
    for field in form.fields:
        values = np.zeros((len(frames), field.count), np.int64)
        for byte, positions in enumerate(byte_positions(field).T):
            values |= frames[:, positions].astype(np.int64) << 8 * byte
        spare = 64 - 8 * field.bytes
        fields[field.name] = values << spare >> spare if field.signed else values
    return fields

"""The worst-case timing of a folded core, which it meets when no input or hidden code is 0."""

from collections.abc import Sequence
from dataclasses import dataclass

from shiftpair_hw.blocks.frame_reader import FrameReader
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.blocks.register_slice import RegisterSlice
from shiftpair_hw.folded.plan import FoldedLayer
from shiftpair_hw.framing import InputFrame, ResultFrame, whole


@dataclass(frozen=True)
class Timing:
    """Cycles, with a source and a sink that never stall.

    From an idle core, frame n of a run, counted from 0, has its last result beat taken at most
    `latency + n * interval` cycles after the run's first input beat.
    """

    latency: int
    interval: int


def worst_case(
    layers: Sequence[FoldedLayer],
    sample: InputFrame,
    result: ResultFrame,
    *,
    flush_to_code: int,
    code_to_record: int,
    record_ends: Sequence[int],
) -> Timing:
    """`flush_to_code` runs from the sequencer's flush to the first code of that pass."""
    loading = sample.format.size + sample.beats
    flush = RegisterSlice.latency + loading + FrameReader.latency + NonZeroList.write_latency
    first_flush, draining = flush, 0
    code_times: list[int] = []
    for layer in layers:
        code_times = []
        for number, count in enumerate(layer.passes):
            if draining:
                feedback = 0 if number else flush_to_code + NonZeroList.write_latency
                flush += max(layer.inputs + 1, draining + feedback)
            code_times += range(flush + flush_to_code, flush + flush_to_code + count)
            draining = count
    computing = flush - first_flush + max(layers[0].inputs + 1, draining)

    record_to_port = code_to_record + FrameWriter.latency + RegisterSlice.latency
    per_record = result.beats_per_record * RegisterSlice.interval
    latency = max(
        code_times[end] + record_to_port + (result.records - number) * per_record
        for number, end in enumerate(record_ends)
    )
    sending = result.beats * RegisterSlice.interval
    # The buffers at each end hold two frames, so no more than two can cover a long latency.
    buffered = whole(latency, min(NonZeroList.banks, FrameWriter.frames))
    return Timing(latency, max(loading, computing, sending, buffered))

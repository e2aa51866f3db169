"""The worst-case timing of a folded core, which it meets when no input or hidden code is 0."""

from collections.abc import Sequence

from shiftpair_hw.blocks.activations import ActivationUnit
from shiftpair_hw.blocks.frame_reader import FrameReader
from shiftpair_hw.blocks.frame_writer import FrameWriter
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.blocks.register_slice import RegisterSlice
from shiftpair_hw.folded.plan import FoldedLayer
from shiftpair_hw.folded.router import Router
from shiftpair_hw.framing import InputFrame, ResultFrame, Timing, ceil_div
from shiftpair_hw.heads.head import HeadUnit


def worst_case(
    layers: Sequence[FoldedLayer],
    activations: Sequence[ActivationUnit],
    head: HeadUnit,
    sample: InputFrame,
    result: ResultFrame,
    *,
    flush_to_sum: int,
) -> Timing:
    """`flush_to_sum` runs from the sequencer's flush to the first biased sum of that pass."""
    loading = max(sample.format.size + sample.beats, sample.beats * RegisterSlice.interval)
    flush = RegisterSlice.latency + loading + FrameReader.latency + NonZeroList.write_latency
    first_flush, draining, fed = flush, 0, 0
    times: dict[str, list[list[int]]] = {"sums": [], "codes": []}
    for number, layer in enumerate(layers):
        sums: list[int] = []
        for count in layer.passes:
            if draining:
                flush = max(flush + layer.inputs + 1, flush + draining, fed)
            sums += range(flush + flush_to_sum, flush + flush_to_sum + count)
            draining = count
        codes = activations[number].code_times(sums) if number < len(activations) else []
        times["sums"].append(sums)
        times["codes"].append([time + Router.latency for time in codes])
        fed = max(times["codes"][-1], default=0) + NonZeroList.write_latency + 1
    computing = flush - first_flush + max(layers[0].inputs + 1, draining)

    latency, beats_left = 0, result.beats
    for output in head.outputs.values():
        tap = head.taps[output.tap]
        to_port = output.latency + FrameWriter.latency + RegisterSlice.latency
        for end in output.ends:
            offered = times[tap.values][tap.layer][end] + to_port
            latency = max(latency, offered + (beats_left - 1) * RegisterSlice.interval)
            beats_left -= result.beats_per_record(output.section)
    sending = result.beats * RegisterSlice.interval
    # The buffers at each end hold two frames, so no more than two can cover a long latency.
    buffered = ceil_div(latency, min(NonZeroList.banks, FrameWriter.frames))
    return Timing(latency, max(loading, computing, sending, buffered))

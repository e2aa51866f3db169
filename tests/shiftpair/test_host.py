"""The host against a USB bridge and a board in virtual time, which counts bytes on the line."""

from collections import deque
from types import SimpleNamespace

import pytest

from shiftpair.host import Host
from shiftpair_hw.boards import protocol

LATENCY_TIMER, USB_FRAME, CYCLES_PER_BYTE = 1600, 100, 120


class Bridge:
    """Every reply is held for the whole 16 ms. The board is at its slowest, and holds 2 samples.

    With feature maps it holds one.
    """

    def __init__(self, core):
        self.core, self.replies, self.body = core, deque(), b""
        self.now = self.line = self.computed = 0
        self.answered = [0, 0]

    def write(self, data):
        self.line = max(self.line, self.now + USB_FRAME)
        for byte in data:
            self.line += 1
            if byte != protocol.END:
                assert self.line >= self.answered[-2], "the board is overrun"
                assert self.line >= self.computed or not self.core.map_word, "the maps are in use"
                self.body += bytes([byte])
            elif self.body:
                self.answer()

    def answer(self):
        core, size = self.core, self.core.result.frame_bytes
        self.computed = max(
            self.line + core.worst_latency_cycles / CYCLES_PER_BYTE,
            self.computed + core.worst_interval_cycles / CYCLES_PER_BYTE,
        )
        self.answered.append(max(self.computed, self.answered[-1]) + size * 121 / 120)
        self.replies.append((self.answered[-1] + LATENCY_TIMER, self.body[1:2] * size))
        self.body = b""
        assert len(self.replies) * size <= 4096, "the host's buffer overflows"

    def read(self, size):
        due, reply = self.replies.popleft()
        self.now = max(self.now, due)
        return reply


@pytest.mark.parametrize(
    ("sample", "result", "cycles"),
    [(80, 260, 7200), (80, 8, 4600), (8, 12, 200), (4, 8, 30), (40, 40, 900), (8, 8, 50_000)],
)
@pytest.mark.parametrize("maps", [False, True])
def test_the_slowest_of_line_and_core_is_kept_busy_and_never_overrun(sample, result, cycles, maps):
    core = SimpleNamespace(
        sample=SimpleNamespace(frame_bytes=sample),
        result=SimpleNamespace(frame_bytes=result),
        worst_latency_cycles=cycles + 20,
        worst_interval_cycles=cycles,
        map_word=8 * maps,
        front_end=None,
    )
    period = max(sample + 2, result, cycles / CYCLES_PER_BYTE)
    period = max(period, (sample + 3 + cycles / CYCLES_PER_BYTE) * maps)
    marks = [bytes([n % 100]) for n in range(int(100_000 / period))]
    bridge = Bridge(core)
    results = list(Host(bridge, core).results([mark * sample for mark in marks]))
    assert results == [mark * result for mark in marks]
    assert len(marks) * period / bridge.now >= 0.8

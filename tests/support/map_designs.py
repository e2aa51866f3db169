"""Tiny cores with feature maps, which between them have every kind of window."""

from shiftpair_golden.model.connections import Window
from tests.support.designs import Design
from tests.support.graph_models import Outline, graph_model

_SAME = Window(kernel=(3, 3), padding=((1, 1), (1, 1)))
_UNEVEN = Window(kernel=(2, 2), stride=(2, 1), dilation=(1, 2), padding=((0, 1), (3, 1)))
_POINT = Window(kernel=(1, 1))
_OPTIONS = {"name": "dut", "lanes": 2, "bus_bits": 8}

_PICTURE = graph_model(
    (3, 3, 3), [Outline(3, _SAME, bits=2), Outline(2, _UNEVEN, bits=2), Outline(2)], bits=2
)
_BLOCK = graph_model(
    (2, 3, 1),
    [
        Outline(4, _POINT, signed=True),
        Outline(None, _SAME, "depthwise"),
        Outline(4, _POINT, residual=1),
        Outline(None, _SAME, "max pool", residual=3, signed=True),
        Outline(None, _UNEVEN, "max pool"),
        Outline(None, Window(kernel=(1, 5)), "sum pool"),
    ],
    bits=2,
    signed=True,
)
_WIDE = graph_model(
    (5, 1, 1),
    [
        Outline(2, Window(kernel=(2, 1))),
        Outline(2, _POINT),
        *[Outline(2, _POINT, residual=1)] * 2,
        Outline(2),
    ],
    bits=9,
)

MAP_DESIGNS = {
    "picture": Design(_PICTURE, _OPTIONS | {"inputs_per_cycle": 2}),
    "block": Design(_BLOCK, _OPTIONS | {"drain": 2}),
    "one port": Design(_WIDE, _OPTIONS | {"bus_bits": 24, "large_maps": True, "map_spill": 4}),
}

"""Tiny cores that between them have every block, so that their proofs take seconds."""

from shiftpair_golden.model.connections import Window
from shiftpair_golden.model.integer_model import IntegerModel
from tests.support.designs import Design
from tests.support.graph_models import Outline, graph_model
from tests.support.models import random_decision_model, random_model, random_plain_model

_SMALL = {"inputs": 5, "bits": 2, "hidden": [3], "sizes": [2, 1]}
_OPTIONS = {"name": "dut", "lanes": 2, "bus_bits": 8}
_ORDINAL = random_model(**_SMALL, equal=False, variance_bits=4)
_MIXTURE = random_decision_model(inputs=3, components=4, rule="features", features=True)
_WIDE = random_model(inputs=3, bits=11, signed=True, hidden=[], sizes=[2], window=15)
_PACED = random_model(**_SMALL, probability_bits=4)
_CHANNELS = Outline(
    4, activation="channel comparators", bits=2, signed=True, shifted=True, weights="powers"
)
_PLAIN = Outline(3, bits=2, weights="powers")
_WIDTHS = _OPTIONS | {"inputs_per_cycle": 2, "drain": 2}
_SAME = Window(kernel=(2, 1), padding=((0, 1), (0, 0)))
_MAPS = graph_model(
    (3, 1, 1),
    [
        Outline(2, _SAME, bits=2, signed=True, weights=2),
        Outline(window=_SAME, operation="depthwise", residual=1, bits=2, weights=2),
        Outline(3, weights=2),
    ],
    bits=2,
)


def _chain():
    """A wide drain, then two narrow ones with one table between them, and a wide head."""
    model = graph_model((1, 1, 5), [_CHANNELS, _PLAIN, _PLAIN, _PLAIN], bits=2)
    first, second, third, last = model.layers
    third = third.model_copy(update={"activation": second.activation})
    return IntegerModel(input=model.input, layers=[first, second, third, last], head=model.head)


DESIGNS = {
    "ordinal": Design(_ORDINAL, _OPTIONS),
    "loadable": Design(_ORDINAL, _OPTIONS | {"loadable": True, "store_latency": 2}),
    "mixture": Design(_MIXTURE, _OPTIONS | {"aresetn": True}),
    "values": Design(random_plain_model("value", 2), _OPTIONS),
    "wide": Design(_WIDE, _OPTIONS | {"bus_bits": 24, "device": "up5k"}),
    "ways": Design(_chain(), _WIDTHS),
    "loaded ways": Design(_chain(), _WIDTHS | {"loadable": True}),
    "paced": Design(_PACED, _WIDTHS),
    "maps": Design(_MAPS, _WIDTHS | {"map_word": 2}),
    "unrolled": Design(random_model(**_SMALL), {"name": "dut", "unrolled": True}),
}

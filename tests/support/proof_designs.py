"""Tiny cores that between them have every block, so that their proofs take seconds."""

from tests.support.designs import Design
from tests.support.models import random_decision_model, random_model, random_plain_model

_SMALL = {"inputs": 5, "bits": 2, "hidden": [3], "sizes": [2, 1]}
_OPTIONS = {"name": "dut", "lanes": 2, "bus_bits": 8}
_ORDINAL = random_model(**_SMALL, equal=False, variance_bits=4)
_MIXTURE = random_decision_model(inputs=3, components=4, rule="features", features=True)
_WIDE = random_model(inputs=3, bits=11, signed=True, hidden=[], sizes=[2], window=15)

DESIGNS = {
    "ordinal": Design(_ORDINAL, _OPTIONS),
    "loadable": Design(_ORDINAL, _OPTIONS | {"loadable": True, "store_latency": 2}),
    "mixture": Design(_MIXTURE, _OPTIONS | {"aresetn": True}),
    "values": Design(random_plain_model("value", 2), _OPTIONS),
    "wide": Design(_WIDE, _OPTIONS | {"bus_bits": 24, "device": "up5k"}),
    "unrolled": Design(random_model(**_SMALL), {"name": "dut", "unrolled": True}),
}

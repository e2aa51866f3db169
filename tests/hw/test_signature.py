# amaranth: UnusedElaboratable=no
"""Cores in the field check these signatures, which release 0.3.0 made. None may ever change."""

import hashlib

import numpy as np
import pytest

from shiftpair_golden.model.activations import Table
from shiftpair_golden.model.heads import ClassHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_hw.folded.core import FoldedCore
from tests.support.manual import blocks
from tests.support.models import random_decision_model, random_model, random_plain_model


@pytest.mark.parametrize(
    ("model", "signature"),
    [
        (random_model(variance_bits=8), "6055da75f8645a9d"),
        (random_decision_model(rule="features", features=True), "19bf54ad8576a6c3"),
        (random_plain_model("class"), "736d96e23f31a7eb"),
        (random_plain_model("value"), "69963dd86ce1d732"),
    ],
    ids=["thermometric", "decision", "class", "value"],
)
def test_each_heads_signature(model, signature):
    assert FoldedCore(model, lanes=3, loadable=True).image()[:8].hex() == signature


def test_the_manuals_example_is_the_text_that_is_hashed():
    book = Codebook(lowest=0, code_bits=1, pairs=np.array([[1, 0, 0, 0], [-1, 2, 1, 0]]))
    layers = [
        Layer(
            codebook=book, weight_codes=np.zeros(shape, int), bias=np.zeros(2, int), activation=rule
        )
        for shape, rule in [((3, 2), Table(shift=1, first=-2, entries=(0, 1, 3))), ((2, 2), None)]
    ]
    form = InputFormat(size=3, bits=4, signed=True)
    model = IntegerModel(input=form, layers=layers, head=ClassHead(labels=("a", "b")))
    text = blocks("docs/formats.md", "text")[0].strip().replace("\n", " ")
    signature = FoldedCore(model, lanes=2, loadable=True).image_signature
    assert signature == hashlib.sha256(text.encode()).digest()[:8]
    assert signature.hex() == "8d3d5e00504ca659"

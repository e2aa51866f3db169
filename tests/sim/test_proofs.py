# amaranth: UnusedElaboratable=no
"""Each property holds for a sound core, with its cover, and fails for a planted fault."""

from dataclasses import replace

import pytest

from shiftpair_hw.output.generate import CoreOptions, core_for
from shiftpair_sim.proofs.induction import decide
from shiftpair_sim.proofs.prove import claims_for, prove
from tests.support.designs import Design, seeded_designs
from tests.support.files import edit, flip
from tests.support.models import random_decision_model, random_model, random_plain_model

SMALL = {"inputs": 5, "bits": 2, "hidden": [3], "sizes": [2, 1]}
DESIGNS = {
    "ordinal": (lambda: random_model(**SMALL, equal=False, variance_bits=4), {}),
    "loadable": (lambda: random_model(**SMALL), {"loadable": True}),
    "mixture": (lambda: random_decision_model(inputs=3, components=4, rule="features"), {}),
    "values": (lambda: random_plain_model("value", 2), {}),
    "unrolled": (lambda: random_model(**SMALL), {"unrolled": True, "lanes": None}),
}


def made(kind, folder):
    make, options = DESIGNS[kind]
    return built(Design(make(), {"name": "dut", "lanes": 2, "bus_bits": 8} | options), folder)


def built(design, folder):
    return core_for(design.model, CoreOptions(**design.options), None), design.subject(folder)


def assert_proved(outcomes):
    assert [(each.name, each.failure) for each in outcomes if each.failure] == []
    assert outcomes
    assert all(each.cover for each in outcomes)


# Each row: the property, the design, and the module, the text and what takes its place.
QUICK = [
    ("stored_weights", "ordinal", "weights", r"(words\[3\] = 16'h)(\w+)", flip(0x11)),
    ("stored_weights", "ordinal", "biases", r"(words\[1\] = \d+'h)(\w+)", flip(1)),
    ("no_overflow", "ordinal", "lane", r"reg( signed)? \[\d+:0\] total", "reg [6:0] total"),
    ("lane", "ordinal", "lane", r"\? minus_x : x", "? x : x"),
    ("activation_1", "ordinal", "activation1", r"below \? 2'h0", "below ? 2'h1"),
    ("output_steady", "ordinal", "outlet", r"= o_ready \| ", "= 1 | "),
]
SLOW = [
    ("weight_decoding", "ordinal", "mac", r"code_1 <= codes\[15:8\]", "code_1 <= codes[7:0]"),
    ("bias", "ordinal", "bias", r"\) \+ \$signed", ") - $signed"),
    ("activation_2", "ordinal", "activation2", r"(- \$signed\(\d+'h)(\w+)", flip(1)),
    ("activation_2", "loadable", "activation2", r"\(loaded1\)", "(loaded0)"),
    ("activation_1", "mixture", "activation1", r"floor <= (\w+)", r"floor <= \1 + 1"),
    ("decoder_step", "ordinal", "head", r"= inner \+ ", "= inner - "),
    ("decoder_step", "ordinal", "variance", r"= squared_mean \+ ", "= squared_mean | "),
    ("decoder", "ordinal", "levels", r"(words\[1\] = \d+'h)(\w+)", flip(1)),
    ("decoder", "ordinal", "limits", r"(words\[1\] = \d+'h)(\w+)", flip(1)),
    ("decoder", "mixture", "head", r"owner != winner", "1'b1"),
    ("decoder", "values", "head", r"<= i_payload", "<= i_payload + 1"),
    ("reader", "ordinal", "reader", r"hit_status <= \w+;", "hit_status <= 0;"),
    ("inputs_list", "ordinal", "inputs", r"position != ", "position >= "),
    ("hidden_list", "ordinal", "hidden", r"length1 <= ", "length1 <= 1 | "),
    ("schedule", "ordinal", "sequencer", r"draining == draining_to", "1'b0"),
    ("frames_kept", "ordinal", "writer", r"claimed < 2'h2", "1'b1"),
    ("frames_kept", "ordinal", "reader", r"\bending <= (\w+)", r"ending <= \1 & !past_end"),
    ("frames_kept", "ordinal", "outlet", r"= o_ready \| ", "= 0 | "),
    ("wiring", "ordinal", "sequencer", r"fetched_base \+ ", "fetched_base | "),
    ("results_in_order", "ordinal", "writer_head_o", r"r_port__addr \+ 1'h1", "r_port__addr"),
    ("output_steady", "unrolled", "unrolled", r"= o_ready \| ", "= 1 | "),
    ("frames_kept", "unrolled", "unrolled", r"\? (\w+|\{.*\}) : spare;", r"? \1 : \1;"),
]


@pytest.mark.parametrize(
    ("name", "kind", "module", "pattern", "replacement"),
    [*QUICK, *(pytest.param(*row, marks=pytest.mark.full_size) for row in SLOW)],
    ids=[f"{n}-{row[0]}-{row[2]}" for n, row in enumerate(QUICK + SLOW)],
)
def test_a_planted_fault_fails_its_property(tmp_path, name, kind, module, pattern, replacement):
    core, subject = made(kind, tmp_path)
    edit(subject, f"dut__{module}", pattern, replacement)
    (outcome,) = prove(core, subject, only=[name])
    assert outcome.failure
    if "induction" in outcome.method:
        assert ", at: " in outcome.failure
        assert b"$enddefinitions" in outcome.files[f"{name}.vcd"]
    else:
        assert "cannot be read" not in outcome.failure


def test_the_same_properties_hold_without_the_faults(tmp_path):
    assert_proved(prove(*made("ordinal", tmp_path), only=[row[0] for row in QUICK]))


@pytest.mark.full_size
@pytest.mark.parametrize("kind", DESIGNS)
def test_every_property_holds_without_its_fault(tmp_path, kind):
    names = {row[0] for row in SLOW if row[1] == kind}
    outcomes = prove(*made(kind, tmp_path), only=() if kind == "ordinal" else names)
    assert_proved(outcomes)
    assert {each.name for each in outcomes} <= {row[0] for row in QUICK + SLOW}


@pytest.mark.regression
@pytest.mark.parametrize("number", range(18))
def test_every_property_holds_for_a_random_design(tmp_path, number):
    assert_proved(prove(*built(*seeded_designs([number]), tmp_path)))


def test_a_damaged_weight_image_fails(tmp_path):
    core, subject = made("loadable", tmp_path)
    image = subject.image[:-5] + bytes([subject.image[-5] ^ 1]) + subject.image[-4:]
    (outcome,) = prove(core, replace(subject, image=image), only=["stored_weights"])
    assert "weight image" in outcome.failure


def test_no_cover_no_time_and_no_signal_are_no_proof(tmp_path):
    core, subject = made("ordinal", tmp_path)
    claim = next(each for each in claims_for(core, subject) if each.name == "activation_1")

    def failure(claim, seconds=60):
        return decide(claim, subject.manifest.files, subject.rtl, seconds).failure

    assert "vacuous" in failure(replace(claim, cover_cycles=1))
    assert "did not decide" in failure(claim, seconds=0.001)
    assert "does not compile" in failure(replace(claim, module="dut__lane"))

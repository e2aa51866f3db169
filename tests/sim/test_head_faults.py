"""`prove` alone catches faults in the wide, paced and anomaly heads. Sound ones pass."""

import pytest

from shiftpair_golden.model.heads import AnomalyHead, ClassValueHead, Scale
from shiftpair_sim.proofs.prove import prove
from tests.support.designs import Design
from tests.support.models import random_decision_model, random_model, random_plain_model
from tests.support.planting import faulty_core, place_of
from tests.support.proof_designs import DESIGNS as SHARED

_SMALL = {"inputs": 3, "bits": 2, "hidden": [], "equal": False}
_OPTIONS = {"name": "dut", "lanes": 4, "bus_bits": 8}
_DIGITS = random_model(**_SMALL, sizes=[2], probability_bits=3, fraction_bits=2, variance_bits=2)
_BANK = random_model(**_SMALL, sizes=[1, 3, 1], variance_bits=3)
_BESIDE = ClassValueHead(labels=["a", "b"], values=[Scale(name="v", scale=1)])
_ALARM = random_decision_model(inputs=3, components=3).with_head(AnomalyHead(size=3, alarm_above=1))
OWN = {
    "digits": Design(_DIGITS, _OPTIONS),
    "bank": Design(_BANK, _OPTIONS | {"drain": 2, "loadable": True}),
    "knockout": Design(random_decision_model(inputs=3, components=11), _OPTIONS | {"drain": 4}),
    "beside": Design(random_plain_model("value", 3).with_head(_BESIDE), _OPTIONS),
    "alarm": Design(_ALARM, _OPTIONS | {"loadable": True}),
}
DESIGNS = SHARED | OWN

# The design, the property that fails, the generator's code, and what takes its place.
FAULTS = {
    "half a product loses a term": (
        "paced", "head_decoder0_step", "terms[: len(terms) // 2],", "terms[1 : len(terms) // 2],"
    ),
    "a certain code counts as 0": ("digits", "decoder_step", "whole]\ndef", "0]\ndef"),
    "the lowest digit is lost": ("digits", "decoder", "Mux(odd, bracket, 0)", "0"),
    "a long product runs into the next": (
        "digits", "decoder", "fresh.eq(step.ends)", "fresh.eq(0)"
    ),
    "an idle slot is decoded": ("bank", "decoder", "self.i.valid & busy", "self.i.valid"),
    "a limit goes to every slot": ("bank", "decoder", "(address[:bits] == slot) & ", ""),
    "records leave in the wrong turn": (
        "bank", "results_in_order", "[*later, first]", "[first, *later]"
    ),
    "an idle slot can win": ("knockout", "decoder", "Mux(closing, self._least, score)", "score"),
    "a match's tie goes to the later": (
        "knockout", "decoder", "exceeds(late.score, early.score)", "late.score >= early.score"
    ),
    "a beaten side's rival is forgotten": (
        "knockout", "decoder", "Mux(other_class, score, rival)", "Mux(other_class, score, 0)"
    ),
    "the last sample's rival stays": (
        "knockout", "decoder", "first | (leads & other_class)", "leads & other_class"
    ),
    "a score is taken for a value": ("beside", "decoder", "(values, ~is_score)", "(values, 1)"),
    "a sum misses the one before it": (
        "alarm", "decoder", "Mux(taken, under_held, under_least)", "under_least"
    ),
    "a score on the limit is an alarm": (
        "alarm", "decoder", "exceeds(least, self.contents.read_all(m, self)[0])",
        "least >= self.contents.read_all(m, self)[0]",
    ),
}  # fmt: skip


@pytest.mark.regression
@pytest.mark.parametrize("name", OWN)
def test_every_property_holds_for_a_sound_head(tmp_path, name):
    outcomes = prove(OWN[name].dut(tmp_path))
    assert [(each.name, each.failure) for each in outcomes if each.failure] == []
    assert {"decoder", "results_in_order"} < {each.name for each in outcomes}


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_prove_catches_a_fault_in_a_head(tmp_path, name):
    design, caught_by, code, faulty_code = FAULTS[name]
    core = faulty_core(DESIGNS[design], code, faulty_code, tmp_path)
    outcome = next(each for each in prove(core, only=[caught_by]) if each.name == caught_by)
    assert ", at: " in outcome.failure


def test_every_fault_still_applies():
    for _, _, code, _ in FAULTS.values():
        place_of(code)

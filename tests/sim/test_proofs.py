"""Sound cores are proved, and no proof passes on an assumption that nothing discharges."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from shiftpair_sim.proofs.claim import TRUSTED, Assumption, Outcome
from shiftpair_sim.proofs.induction import decide
from shiftpair_sim.proofs.prove import not_proved, properties, prove, settled
from tests.support.designs import seeded_designs, wide_designs
from tests.support.files import dut_in, edit
from tests.support.proof_designs import DESIGNS


@pytest.fixture(scope="module")
def loadable(tmp_path_factory):
    core = DESIGNS["loadable"].dut(tmp_path_factory.mktemp("core"))
    return core, {claim.name: claim for claim in properties(core, core.rtl)[1]}


def assert_proved(outcomes):
    assert [(each.name, each.failure) for each in outcomes if each.failure] == []
    assert outcomes
    assert all(each.cover for each in outcomes)


@pytest.mark.slow
def test_the_quick_properties_hold_for_a_sound_core(tmp_path):
    assert_proved(prove(DESIGNS["ordinal"].dut(tmp_path), only=["bias", "weight_store"]))


@pytest.mark.slow
def test_the_windows_meet_their_layers_in_a_sound_core(tmp_path):
    assert_proved(prove(DESIGNS["maps"].dut(tmp_path), only=["turns", "scanner"]))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            name, marks=pytest.mark.slow if name in ("maps", "unrolled") else pytest.mark.regression
        )
        for name in DESIGNS
    ],
)
def test_every_property_holds_for_a_sound_core(tmp_path, name):
    """test_acceptance.py proves the two digit cores, so dense designs can wait for make regress."""
    assert_proved(prove(DESIGNS[name].dut(tmp_path)))


@pytest.mark.regression
@pytest.mark.parametrize("number", range(8, 26))
def test_every_property_holds_for_a_random_design(tmp_path, number):
    assert_proved(prove(seeded_designs([number])[0].dut(tmp_path)))


@pytest.mark.regression
@pytest.mark.parametrize("number", range(10))
def test_every_property_holds_for_a_random_wide_design(tmp_path, number):
    assert_proved(prove(wide_designs([number])[0].dut(tmp_path)))


@pytest.mark.slow
def test_a_core_with_maps_claims_no_more_than_is_checked(tmp_path, loadable):
    core = DESIGNS["maps"].dut(tmp_path)
    claims = {claim.name: claim for claim in properties(core, core.rtl)[1]}
    found = [each for claim in claims.values() for each in claim.assumptions(claims.values())]
    assert {each.says for each in found if not each.discharged_by} == {TRUSTED["memory"]}
    assert Assumption("No sum comes before its residual.", "turns") in found
    assert "deadlock" in loadable[1]["frames_kept"].says
    assert "deadlock" not in claims["frames_kept"].says
    assert "deadlock" in " ".join(not_proved(core.manifest))


def test_each_assumption_names_what_discharges_it(loadable):
    claims = loadable[1]
    found = {name: list(claim.assumptions(claims.values())) for name, claim in claims.items()}
    assert Assumption("No code stands for a probability over 1.", "wiring") in found["decoder"]
    assert Assumption("No list is read past its end.", "schedule") in found["hidden_list"]
    assert Assumption("No record finds its queue full.", "frames_kept") in found["results_in_order"]
    assert {"lane"} < {each.discharged_by for each in found["weight_decoding"]}
    left = {each for own in found.values() for each in own if not each.discharged_by}
    assert left == {
        Assumption(says, trusted=True) for says in map(TRUSTED.get, ("memory", "loader"))
    }
    manual = " ".join((Path(__file__).parents[2] / "docs/verification.md").read_text().split())
    assert all(says in manual for says in TRUSTED.values())

    others = [claim for claim in claims.values() if claim.name != "wiring"]
    unserved = claims["decoder"].assumptions(others)
    assert Assumption("No code stands for a probability over 1.") in unserved


def test_a_property_fails_with_its_assumptions():
    def outcome(name, *assumptions, failure=None):
        return Outcome(name=name, says="", method="", assumptions=assumptions, failure=failure)

    given = [
        outcome("last", Assumption("", "middle")),
        outcome("middle", Assumption("", "first")),
        outcome("first", failure="It is false."),
        outcome("loose", Assumption("Pigs fly.")),
        outcome("sound", Assumption("RAM works.", trusted=True), Assumption("", "sound")),
    ]
    assert [each.failure for each in settled(given, [each.name for each in given])] == [
        "It rests on middle, which is not proved.",
        "It rests on first, which is not proved.",
        "It is false.",
        "No property discharges its assumption: Pigs fly.",
        None,
    ]


def test_contracts_name_no_inner_signal(loadable):
    claims = loadable[1]
    for block in claims["wiring"].blocks.values():
        assert "computes_" in block.claim.contract or "gives_" in block.claim.contract
        assert "dut." not in block.claim.contract
    for name in ("schedule", "wiring", "frames_kept", "output_steady"):
        inside = set(re.findall(r"dut\.folded\.(\w+)\.", claims[name].text))
        assert inside <= {"sequencer", "router", "loader"}


def test_no_cover_no_time_and_no_signal_are_no_proof(loadable):
    core, claims = loadable
    claim = claims["activation_1"]

    def failure(more="", seconds=60):
        changed = replace(claim, text=claim.text + more)
        return decide(changed, core.manifest.files, core.rtl, seconds).failure

    assert "vacuous" in failure("wire expects_nothing = !i_valid;")
    assert "did not decide" in failure(seconds=0.001)
    assert "lacks a signal" in failure("wire lemma_gone = dut.gone;")


def test_a_damaged_weight_image_fails(loadable):
    core = loadable[0]
    image = core.image[:-5] + bytes([core.image[-5] ^ 1]) + core.image[-4:]
    outcomes = {each.name: each for each in prove(replace(core, image=image), only=["clocks"])}
    assert "weight image" in outcomes["stored_weights"].failure


@pytest.mark.slow
def test_one_register_on_the_falling_edge_is_named(tmp_path):
    core = DESIGNS["ordinal"].dut(tmp_path)
    edit(core, "dut__bias", r"(?s)(sum0 <= .*?;)(.*?\n  end\n)", r"\2  always @(negedge clk) \1\n")
    assert prove(core, only=["clocks"])[0].failure == "These do not: folded.bias.sum0."


@pytest.mark.parametrize("name", ["proof", "my__stream"])
def test_a_cores_name_clashes_with_none_of_the_proofs(tmp_path, name):
    core = dut_in(tmp_path, DESIGNS["values"].model, name=name, lanes=1, bus="wishbone")
    outcomes = {each.name: each.failure for each in prove(core, only=["bus"])}
    assert "bus" in outcomes
    assert not any(outcomes.values())

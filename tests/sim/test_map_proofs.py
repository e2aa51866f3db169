"""The proofs about feature maps pass on right cores, and catch faults in the generator's Python."""

from typing import NamedTuple

import pytest

from shiftpair_sim.proofs.design import read_design
from shiftpair_sim.proofs.maps import map_proofs
from shiftpair_sim.proofs.prove import prove
from tests.support.designs import wide_designs
from tests.support.map_designs import MAP_DESIGNS
from tests.support.planting import faulty_core, place_of


class Fault(NamedTuple):
    caught_by: str
    code: str
    faulty_code: str
    design: str = "block"


QUICK = {
    "a sum overwrites its own source": Fault(
        "map_placement", "and added != sources[tensor - 1]", ""
    ),
    "a window runs on into the next row": Fault(
        "window_runs", 'reach - cut, "last"', 'reach, "last"', "picture"
    ),
    "a signed maximum is unsigned": Fault("tap_queue", "each[-1] ^ is_signed", "each[-1]"),
}
SLOW = {
    "a layer's output lies on its source": Fault(
        "map_placement", "other.tensors[0] <= self.until", "other.tensors[0] < self.until"
    ),
    "a sum overwrites a residual that is added again": Fault(
        "map_placement", "last_reader[added] == tensor and", "", "one port"
    ),
    "the maps' values are too narrow": Fault(
        "map_placement", "self.bits = max(shape.width", "self.bits = min(shape.width"
    ),
    "dilation is ignored": Fault("window_runs", "dilation[1] * channels", "channels", "picture"),
    "the row below the map is read": Fault("window_runs", "w.rows - 1", "w.rows", "picture"),
    "inputs are numbered from 1": Fault("window_runs", "index=Affine(0,", "index=Affine(1,"),
    "each group reads the first one's channels": Fault(
        "window_runs", "0, group, stride", "0, 0, stride"
    ),
    "the residual is that of the source": Fault(
        "window_runs", "maps.addresses[n] * maps.word", "maps.addresses[n - 1] * maps.word"
    ),
    "the walker moves on in a stall": Fault("window_runs", "self.o.ready & own.valid", "own.valid"),
    "the walker keeps its place through a reset": Fault(
        "window_runs", "name=name, init=values[0]", "name=name, reset_less=True, init=values[0]"
    ),
    "a stalled run is lost": Fault("run_slice", "Mux(full, spare, i.payload)", "i.payload"),
    "a value goes to the wrong way": Fault(
        "run_reader", "Mux(index[bit], slots", "Mux(~index[bit], slots", "picture"
    ),
    "an index loses its carry": Fault(
        "run_reader", "[:way_bits] > way", "[:way_bits] < 0", "picture"
    ),
    "a word of padding is read": Fault("run_reader", "own.outside | skipped.any()", "own.outside"),
    "a tap has the wrong channels": Fault("run_reader", "Mux(offset[bit],", "Mux(~offset[bit],"),
    "stale data is taken": Fault("run_reader", "self.read.fresh & self.room", "self.room"),
    "a stalled read is lost": Fault("map_store", "given.address, asked.enable", "given.address, 1"),
    "the wrong read is repeated after a write": Fault(
        "map_store",
        "Mux(asked.enable, asked.address, wanted)",
        "Mux(asked.enable, asked.address, ~wanted)",
        "one port",
    ),
    "the spilled bits come first": Fault(
        "map_store", "eq(Cat(parts))", "eq(Cat(parts[::-1]))", "one port"
    ),
    "the RAM is a word short": Fault("map_store", "max(2, self._words)", "self._words - 1"),
    "a short frame is filled with junk": Fault("input_feeder", "Mux(filling, 0, values)", "values"),
    "a long frame's excess is a sample": Fault("input_feeder", "vacant & ~dropping &", "vacant &"),
    "the next sample does not wait": Fault(
        "input_feeder", "(vacant | self.finished)", "(vacant | 1)"
    ),
    "a tensor starts at another's address": Fault(
        "map_writer", "[*addresses[1:], addresses[0]]", "addresses"
    ),
    "a part word is not written": Fault(
        "map_writer", "place[-1] | source.payload.last", "place[-1]"
    ),
    "a signed input is stored unsigned": Fault(
        "map_writer", "values[slot % len(values)]", "values[slot % len(values)].as_unsigned()"
    ),
    "padding enters a maximum": Fault(
        "tap_queue", "taken & tap.inside & greater", "taken & greater"
    ),
    "padding is not 0": Fault("tap_queue", "Mux(i.payload.inside,", "Mux(1,"),
    "a pool's index counts": Fault("tap_queue", "tap.last | ~weighted", "tap.last"),
    "a layer starts on its source's first word": Fault(
        "feature_maps", "start.eq(packer.written)", "start.eq(packer.o.valid)"
    ),
    "taps are taken for a list": Fault(
        "feature_maps", 'by_taps, "by_taps")', 'by_taps, "by_taps", 9)'
    ),
    "a residual loses its sign": Fault(
        "residual_adder", "maps.bits), is_signed)", "maps.bits), 0)"
    ),
    "a residual is not shifted": Fault("residual_adder", "value.shift_left(shift)", "value"),
    "a group's items are swapped": Fault("residual_adder", "read.data, item,", "read.data, ~item,"),
    "the residuals' queue overflows": Fault("residual_adder", "_IN_FLIGHT = 4", "_IN_FLIGHT = 2"),
}
FAULTS = QUICK | SLOW


def names_of(dut):
    """Of the properties about its feature maps."""
    engine = read_design(dut.manifest.files, dut.manifest.name, dut.rtl)["folded"]
    placement, inner, outer = map_proofs(dut.model, dut.manifest, engine)
    return {each.name for each in (placement, *inner, *outer.values())}


def in_regression(names):
    return [pytest.param(name, marks=pytest.mark.regression) for name in names]


def assert_proved(dut):
    names = names_of(dut)
    outcomes = prove(dut, only=names)
    assert names <= {each.name for each in outcomes}
    assert {each.name: each.failure for each in outcomes if each.failure} == {}
    assert all(each.cover for each in outcomes)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["block", *in_regression(["picture", "one port"])])
def test_a_right_core_is_proved(tmp_path, name):
    assert_proved(MAP_DESIGNS[name].dut(tmp_path))


@pytest.mark.parametrize("number", in_regression(n for n in range(30) if n % 5 < 3))
def test_a_random_core_is_proved(tmp_path, number):
    assert_proved(wide_designs([number])[0].dut(tmp_path))


@pytest.mark.parametrize("name", [*QUICK, *in_regression(SLOW)])
def test_a_fault_in_the_generator_is_caught(tmp_path, name):
    caught_by, code, faulty_code, design = FAULTS[name]
    core = faulty_core(MAP_DESIGNS[design], code, faulty_code, tmp_path)
    failure = next(each.failure for each in prove(core, only=[caught_by]) if each.name == caught_by)
    # A missing signal, a missed cover or a slow solver would not be the fault's own doing.
    assert failure.startswith(
        ("It is false", "The induction fails", "Layer", "Run", "Tensor", "The values")
    )


@pytest.mark.slow
def test_every_fault_still_applies_and_every_property_has_one(tmp_path):
    for fault in FAULTS.values():
        place_of(fault.code)
    assert names_of(MAP_DESIGNS["block"].dut(tmp_path)) == {f.caught_by for f in FAULTS.values()}

"""`prove` alone catches faults in the generator's Python. Without them, the same cores pass."""

from typing import NamedTuple

import pytest

from shiftpair_sim.proofs.prove import properties, prove
from tests.support.planting import faulty_core, place_of
from tests.support.proof_designs import DESIGNS


class Fault(NamedTuple):
    caught_by: str
    code: str
    faulty_code: str
    design: str = "ordinal"


BIASES, REVERSED = "layer.bias for layer in layers)", "layer.bias[::-1] for layer in layers)"
QUICK = {
    "decoder outputs in the wrong order": Fault(
        "layout", "range(start, stop)[::-1]", "range(start, stop)"
    ),
    "biases in reverse": Fault("bias", BIASES, REVERSED),
    "an extra register in the store": Fault(
        "weight_store", '"word", self.latency - 1', '"word", self.latency'
    ),
}
SLOW = {
    "biases in reverse in the image": Fault("stored_weights", BIASES, REVERSED, "loadable"),
    "weights in another order than the manifest's": Fault(
        "stored_weights",
        "[:, list(folded.order)]",
        "[:, sorted(folded.order)]",
    ),
    "a wrong CRC": Fault("stored_weights", "zlib.crc32(body)", "zlib.adler32(body)", "loadable"),
    "a RAM too small for the image": Fault(
        "layout", "words=self.words,", "words=self.words[:2],", "loadable"
    ),
    "a narrow accumulator": Fault(
        "no_overflow",
        "[reach[0].min(), reach[1].max()]",
        "[reach[0].min() // 2, reach[1].max() // 2]",
    ),
    "an inverted clock": Fault("clocks", '"i_clk": ClockSignal()', '"i_clk": ~ClockSignal()'),
    "lanes off the reset": Fault(
        "clocks", '"i_rst": ResetSignal()', '"i_rst": ResetSignal() & (stem != "lane")'
    ),
    "a total with no reset": Fault("lane", 'name="total"', 'name="total", reset_less=True'),
    "a term loses its sign": Fault("lane", "Mux(term.negative, minus_x, x)", "x"),
    "all lanes take one code": Fault(
        "weight_decoding", "way * shape.lanes + number,", "way * shape.lanes,"
    ),
    "the lanes drain in reverse": Fault(
        "weight_decoding",
        "shape.lanes + number,",
        "shape.lanes + shape.lanes - 1 - number,",
    ),
    "the input comes after its weight": Fault(
        "weight_store", '"operation", self.store_latency', '"operation", self.store_latency + 1'
    ),
    "a table does not saturate": Fault(
        "activation_1", "Mux(above, entries[-1],", "Mux(above, entries[0],"
    ),
    "a threshold's tie goes down": Fault(
        "activation_2", "~exceeds(threshold, value)", "exceeds(value, threshold)"
    ),
    "thresholds load in reverse": Fault(
        "activation_2",
        "[*held[1:], block.load.payload.data]",
        "[block.load.payload.data, *held[:-1]]",
        "loadable",
    ),
    "near best reads the wrong bank": Fault(
        "activation_1", "Cat(~bank, replayed)", "Cat(bank, replayed)", "mixture"
    ),
    "a product loses a bit": Fault(
        "decoder_step", "total(terms).shift_right", "(total(terms) & ~2).shift_right"
    ),
    "the mean runs on past its span": Fault(
        "decoder", "inner.eq(Mux(ends, 0, outer))", "inner.eq(outer)"
    ),
    "the decoder's steps in the wrong order": Fault(
        "decoder", '"step": steps[output]', '"step": steps[position]'
    ),
    "a level's tie goes down": Fault(
        "decoder", "~exceeds(midpoint, doubled)", "exceeds(doubled, midpoint)"
    ),
    "a variance at its limit is rejected": Fault(
        "decoder", "exceeds(variance, limit)", "~exceeds(limit, variance)", "loadable"
    ),
    "a rival of the winner's own class": Fault(
        "decoder", 'owner != winner, "other', 'valid, "other', "mixture"
    ),
    "a vote's tie goes to the later": Fault(
        "decoder", "exceeds(votes.payload, most)", "~exceeds(most, votes.payload)", "mixture"
    ),
    "a value loses its top bit": Fault(
        "decoder", 'self.i.payload, "value"', 'self.i.payload[:-1], "value"', "values"
    ),
    "a long frame passes as right": Fault("reader", "past_end, Status.LONG", "past_end, Status.OK"),
    "a list's RAM is too small": Fault(
        "inputs_list", "depth=self.banks * self.slots", "depth=self.banks * self.slots - 2"
    ),
    "a list is replayed from the wrong bank": Fault(
        "hidden_list", "Cat(read_bank, position)", "Cat(write_bank, position)"
    ),
    "fields in the wrong bytes": Fault(
        "results_in_order", "padded.eq(Cat(fields))", "padded.eq(Cat(fields[::-1]))"
    ),
    "the manifest swaps two fields": Fault(
        "results_in_order",
        "offset=offset, stride=",
        'offset=offset + {"class": 1, "component": -1}.get(name, 0), stride=',
        "mixture",
    ),
    "a flush does not wait for the drain": Fault(
        "schedule", "plan.lanes * layers[-1].interval == 1", "True"
    ),
    "the head watches the wrong layer": Fault(
        "schedule", "layers[tap.layer]", "layers[0]", "values"
    ),
    "a pass reads the wrong rows": Fault("wiring", "base + jump", "base + jump - 1"),
    "a hidden code loses a bit": Fault(
        "wiring", "hidden.payload.value.eq(value)", "hidden.payload.value.eq(value[0])"
    ),
    "a result queue overflows": Fault("frames_kept", "depth=count * frames", "depth=count"),
    "the core deadlocks": Fault(
        "frames_kept", "sequencer.room.eq(writer.room)", "sequencer.room.eq(0)"
    ),
    "a stalled beat is dropped": Fault(
        "output_steady", "o.valid.eq(i.valid | ~i.ready)", "o.valid.eq(i.valid)"
    ),
    "aresetn is active high": Fault(
        "output_steady", "reset = ~self.aresetn", "reset = self.aresetn", "mixture"
    ),
    "the skid buffer loses a result": Fault(
        "frames_kept", "Mux(advance, result, spare)", "result", "unrolled"
    ),
}
WIDE = {
    "the inlet forgets its spare beat": Fault("inlet", "Mux(full, spare, i.payload)", "i.payload"),
    "a beat's padding counts as inputs": Fault("reader", "nonzero & in_final_beat", "nonzero"),
    "a chunk ends at its first value": Fault("scanner", "held.last & scanned", "held.last"),
    "a way's carry is lost": Fault("scanner", "Cat(hit_carry[way],", "Cat(0,", "ways"),
    "the adder tree subtracts": Fault(
        "lane", 'delayed(m, a + b, f"part', 'delayed(m, a - b, f"part', "ways"
    ),
    "a lane does not hold": Fault("lane", "m.If(~self.hold)", "m.If(1)"),
    "all ways take one input": Fault(
        "weight_decoding", "source = shape.columns + way - 1 if", "source = 0 if", "ways"
    ),
    "a narrow drain moves on too soon": Fault(
        "weight_decoding", "serial & ~slot.all()", "serial & slot.all()", "ways"
    ),
    "a slow drain does not rest": Fault(
        "weight_decoding", "draining & (resting == 0)", "draining", "paced"
    ),
    "the ways' weights are swapped": Fault(
        "stored_weights", "plan.weight_rows(way)", "plan.weight_rows(plan.ways - 1 - way)", "ways"
    ),
    "a channel's shift drops the sign": Fault(
        "bias", "value >> shift,", "value.as_unsigned() >> shift,", "ways"
    ),
    "a channel meets the thresholds before its own": Fault(
        "activation_1", "Mux(self.i.valid, following, item)", "item", "loaded ways"
    ),
    "signed codes start from 0": Fault("activation_1", "slot) + self._first", "slot)", "ways"),
    "a shared table serves one layer": Fault(
        "schedule",
        "self.sum_layer[n] for n in users",
        "self.sum_layer[n] for n in users[:1]",
        "ways",
    ),
    "a wide item counts as one unit": Fault("schedule", "Mux(wide, plan.drain, 1)", "1", "ways"),
    "a slow head is not waited for": Fault("schedule", "int(each.interval > 1)", "0", "paced"),
    "a way with no input adds an old one": Fault("wiring", "Mux(fetched, x, 0)", "x", "ways"),
    "all lanes take one column": Fault("weight_decoding", "number % shape.columns", "0", "maps"),
    "a position takes the next layer's biases": Fault(
        "bias", "Mux(position.last, following, lookup(starts, layer))", "following", "maps"
    ),
    "a layer ends with its first position": Fault(
        "schedule", "layer.items * layer.positions for", "layer.items for", "maps"
    ),
    "a sample is finished at its first sum": Fault(
        "schedule", "router.sum_layer[-1] & router.last_sum", "router.sum_layer[-1]", "maps"
    ),
    "a residual is announced late": Fault(
        "turns", "adder.ahead.eq(core.bias.i.valid)", "adder.ahead.eq(core.bias.o.valid)", "maps"
    ),
    "the maps ignore a full queue of residuals": Fault(
        "turns", "maps.room.eq(adder.room)", "maps.room.eq(1)", "maps"
    ),
    "a position does not go back to its first row": Fault(
        "wiring", "n.rows * (1 - len(n.passes))", "n.rows", "maps"
    ),
    "a signed map is read as unsigned": Fault(
        "wiring", "x = value if is_signed is None else", "x = value if True else", "maps"
    ),
}
FAULTS = QUICK | SLOW | WIDE


@pytest.mark.parametrize(
    "name",
    [
        *QUICK,
        *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW),
        *(pytest.param(name, marks=pytest.mark.regression) for name in WIDE),
    ],
)
def test_prove_catches_a_fault_in_the_generator(tmp_path, name):
    caught_by, code, faulty_code, design = FAULTS[name]
    core = faulty_core(DESIGNS[design], code, faulty_code, tmp_path)
    outcome = next(each for each in prove(core, only=[caught_by]) if each.name == caught_by)
    if "induction" in outcome.method:
        assert ", at: " in outcome.failure
        assert b"$enddefinitions" in outcome.files[f"{caught_by}.vcd"]
    else:
        assert not outcome.failure.startswith(("It lacks", "It rests on", "dut.v"))


def test_every_fault_still_applies_and_every_property_has_one(tmp_path):
    for fault in FAULTS.values():
        place_of(fault.code)
    core = DESIGNS["ordinal"].dut(tmp_path)
    names = {each.name for found in properties(core, core.rtl) for each in found}
    assert names | {"layout", "turns"} == {fault.caught_by for fault in FAULTS.values()}

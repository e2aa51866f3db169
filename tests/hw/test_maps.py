# amaranth: UnusedElaboratable=no
from itertools import combinations

import pytest

from shiftpair_golden.errors import InputError
from shiftpair_golden.model.connections import TensorShape, Window
from shiftpair_hw.devices.catalogue import DEVICES
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.folded.fitting import best_that_fits
from shiftpair_hw.maps.placement import place_maps
from shiftpair_hw.options import CoreOptions
from tests.support.graph_models import Outline, graph_model, random_graph_model
from tests.support.models import random_model

UP5K = DEVICES["up5k"]
SAME = Window(kernel=(3, 3), padding=((1, 1), (1, 1)))


def convolutions(side, channels, count, bits=4):
    pool = Outline(window=Window(kernel=(side, side)), operation="sum pool", bits=bits)
    layers = [Outline(channels, SAME, weights="powers", bits=bits)] * count
    return graph_model((side, side, 1), [*layers, pool, Outline(3)], bits=bits)


@pytest.mark.parametrize("word", [1, 8])
def test_no_layer_writes_over_a_map_that_is_still_to_be_read(word):
    shared = 0
    for seed in range(40):
        model = random_graph_model(seed, hidden=5)
        addresses, words = place_maps(model, word)
        spans = [
            set(range(start, start - (-shape.size // word)))
            for start, shape in zip(addresses, model.tensors, strict=False)
        ]
        assert max(map(max, spans)) == words - 1
        for earlier, later in combinations(range(len(spans)), 2):
            if spans[earlier] & spans[later]:
                shared += 1
                sources = [place.source for place in model.geometries[later - 1 :]]
                added = [layer.residual for layer in model.layers[later - 1 :]]
                assert earlier not in sources + added[1:]
                assert earlier != added[0] or addresses[earlier] == addresses[later]
    assert shared > 40


def test_a_residual_block_takes_two_maps():
    block = [Outline(4, SAME), Outline(4, SAME), Outline(4, SAME, residual=1)]
    addresses, words = place_maps(graph_model((6, 6, 1), [*block, Outline(3)]), 4)
    assert addresses[3] == addresses[1]
    assert words == 2 * 36


def test_widths_fall_to_what_the_model_can_use():
    asked = {"lanes": 16, "inputs_per_cycle": 8, "drain": 8}
    six = FoldedCore(graph_model((5, 5, 1), [Outline(6, SAME), Outline(3)]), **asked).plan
    assert (six.lanes, six.ways, six.drain) == (6, 8, 2)
    # A beat of 32 bits holds four of these inputs.
    assert FoldedCore(random_model(inputs=20, bits=8), **asked).plan.ways == 4


@pytest.mark.parametrize("name", ["inputs_per_cycle", "drain", "map_word"])
def test_a_width_is_a_power_of_two(name):
    with pytest.raises(InputError, match=f"--{name.replace('_', '-')} is a power of two.*not 3"):
        CoreOptions(**{name: 3})


@pytest.mark.slow
def test_maps_go_into_the_large_ram_when_block_ram_cannot_hold_them():
    large = best_that_fits(convolutions(40, 16, 2), UP5K)
    assert large.large_maps
    assert not large.loadable
    assert 1 <= large.large_rams <= 4


@pytest.mark.slow
def test_maps_that_no_memory_holds_are_refused_by_their_size():
    with pytest.raises(InputError, match=r"block RAMs.*feature maps 2,097,152.*greater stride"):
        best_that_fits(convolutions(128, 16, 2), UP5K)


def test_an_image_fits_only_the_widths_that_it_was_made_for():
    depthwise = Outline(window=SAME, operation="depthwise")
    model = graph_model(TensorShape(4, 4, 8), [Outline(8, SAME), depthwise, Outline(3)])
    foldings = [{}, {"drain": 2}, {"inputs_per_cycle": 2}, {"map_word": 4}]
    cores = [FoldedCore(model, lanes=8, loadable=True, **each) for each in foldings]
    assert len({core.image_signature for core in cores}) == len(cores)

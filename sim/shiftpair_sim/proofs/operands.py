# amaranth: UnusedElaboratable=no
"""Claims that each non-zero input of a layer is found, kept and replayed, once in every pass."""

from collections.abc import Iterator

from amaranth import Shape

from shiftpair_hw.blocks.frame_reader import FrameReader
from shiftpair_hw.blocks.nonzero_list import NonZeroList
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.logic import shape_for
from shiftpair_sim.proofs.blocks import block_claim
from shiftpair_sim.proofs.claim import CHOICE, RAMS, Claim


def operand_claims(core: FoldedCore, name: str) -> Iterator[Claim]:
    yield block_claim(
        FrameReader(core.sample),
        name="reader",
        says="Each non-zero input is found once, and each frame gets the status of its length.",
        module=f"{name}__reader",
        template="reader",
        facts={"frame": core.sample},
        depth=1,
    )
    yield _list_claim(name, "inputs", core.sample.format.size, core.sample.shape)
    if core.plan.hidden_size:
        yield _list_claim(name, "hidden", core.plan.hidden_size, core.plan.hidden_shape)


def _list_claim(core: str, name: str, size: int, shape: Shape) -> Claim:
    block, index = NonZeroList(size=size, shape=shape), shape_for([size - 1])
    flags = dict.fromkeys(["is_last", "wants_entry", "wants_rewind"], Shape(1))
    return block_claim(
        block,
        name=f"{name}_list",
        says="Each pass replays just the non-zero values that came, in order.",
        module=f"{core}__{name}",
        template="list",
        made=("i_payload", "o_fetch", "o_rewind"),
        extra=CHOICE | flags | {"index": index, "any_value": Shape(shape.width)},
        facts={
            "size": size,
            "bits": shape.width,
            "slots": block.slots,
            "stored_bits": index.width + shape.width * (shape != Shape(1)),
        },
        depth=NonZeroList.read_latency,
        cut_cells=RAMS,
    )

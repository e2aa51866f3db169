"""The head that gives each sum as it is."""

from shiftpair_golden.model.heads import ValueHead
from shiftpair_sim.proofs.heads.head import Head, HeadKind, Output, Surroundings


def value_ports(head: ValueHead, around: Surroundings) -> Head:
    return Head(
        definition=head,
        template="value",
        says="The head passes each sum on unchanged.",
        taps=around.last_sums,
        groups={"i": head.size},
        outputs={"o": Output("i", [1] * head.size, 1, {"value": around.sum}, [0] * head.size)},
        order=range(head.size),
    )


VALUE = HeadKind(value_ports)

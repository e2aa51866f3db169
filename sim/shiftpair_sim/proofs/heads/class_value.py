"""A class with values beside it."""

from dataclasses import replace

from shiftpair_golden.model.heads import ClassValueHead
from shiftpair_sim.proofs.heads.argmax import class_ports
from shiftpair_sim.proofs.heads.head import Head, HeadKind, Part, Surroundings
from shiftpair_sim.proofs.heads.value import value_ports


def class_value_ports(head: ClassValueHead, around: Surroundings) -> Head:
    scores = class_ports(head.class_head, around._replace(width=1))
    rest = value_ports(head.value_head, around)
    count, (record, value) = len(head.labels), (scores.outputs["o"], rest.outputs["o"])
    return replace(
        scores,
        definition=head,
        template="head_parts",
        says="The scores go to the class's head and the other sums to the values', all unchanged.",
        groups={"i": head.size},
        outputs={
            "o": replace(record, ends=[*record.ends, *[0] * len(head.values)]),
            "values": replace(value, ends=[*[0] * count, *value.ends]),
        },
        order=range(head.size),
        parts={
            "scores": Part(scores, range(count)),
            "rest": Part(rest, range(count, head.size), output="values"),
        },
    )


CLASS_AND_VALUES = HeadKind(class_value_ports)

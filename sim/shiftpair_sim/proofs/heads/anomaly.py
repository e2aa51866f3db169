"""The head that gives the least sum, and an alarm."""

from amaranth import Shape

from shiftpair_golden.model.heads import AnomalyHead
from shiftpair_sim.proofs.heads.head import Head, HeadKind, Output, Surroundings, ends_every
from shiftpair_sim.proofs.words import Words


def anomaly_ports(head: AnomalyHead, around: Surroundings) -> Head:
    fields = {"score": around.sum, "alarm": Shape(1)}
    return Head(
        definition=head,
        template="anomaly",
        says="The head gives the least sum as the score, and the alarm just when that is too high.",
        taps=around.last_sums,
        groups={"i": head.size},
        outputs={"o": Output("i", ends_every(head.size, head.size), 3, fields)},
        order=range(head.size),
        limits=Words.clamped([head.alarm_above], Shape(around.sum.width + 1, signed=True)),
    )


ANOMALY = HeadKind(anomaly_ports)

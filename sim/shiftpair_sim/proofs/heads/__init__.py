"""What each kind of head takes and gives at its ports, from the model alone.

A new head is a `HeadKind`, a line below, and the template that its `Head` names.
"""

from shiftpair_sim.proofs.heads.anomaly import ANOMALY
from shiftpair_sim.proofs.heads.argmax import CLASS, DECISION
from shiftpair_sim.proofs.heads.class_value import CLASS_AND_VALUES
from shiftpair_sim.proofs.heads.head import HeadKind
from shiftpair_sim.proofs.heads.thermometric import THERMOMETRIC
from shiftpair_sim.proofs.heads.value import VALUE

HEADS: dict[str, HeadKind] = {
    "value": VALUE,
    "class": CLASS,
    "decision": DECISION,
    "thermometric": THERMOMETRIC,
    "class and values": CLASS_AND_VALUES,
    "anomaly": ANOMALY,
}

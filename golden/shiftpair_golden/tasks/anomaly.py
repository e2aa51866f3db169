"""Anomalies: a score that rises with the oddness, and an alarm at a stated false-alarm rate."""

import math

import numpy as np

from shiftpair_golden.arrays import Array, Fields, Floats
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.connections import TensorShape
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.heads import AnomalyHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.options.export import USUAL_FALSE_ALARM_PCT, AnomalyExport
from shiftpair_golden.tasks.measures import AUC
from shiftpair_golden.tasks.task import Calibration, RoundingLoss, Scores, Task

MIN_ALARMS = 3  # among the held-out samples: a limit that rests on fewer is mostly luck
_CHANCE, _CLEAR_GAIN = 0.5, 0.25


class Anomalies(Task[AnomalyHead]):
    """Answers are scores, and the truth is 0 for a normal sample. Unlike an error, AUC rises."""

    measure = AUC

    def export(
        self,
        form: InputFormat,
        layers: tuple[Layer, ...],
        calibration: Calibration,
        options: AnomalyExport,
        shape: TensorShape | None = None,
    ) -> IntegerModel:
        """The `calibration` is of normal samples that the layers were not trained on."""
        model = IntegerModel(input=form, layers=layers, head=self.head, input_shape=shape)
        if calibration.held_out is None:
            scores: Array = evaluate(model, calibration.samples())["score"]
        else:
            scores = np.rint(calibration.held_out.scores / calibration.unit)
        limit = alarm_limit(scores.ravel(), options.false_alarm_pct)
        return model.with_head(AnomalyHead(size=self.head.size, alarm_above=limit))

    def answers(self, fields: Fields) -> Array:
        return fields["score"]

    def float_answers(self, sums: Floats) -> Array:
        return np.asarray(sums.min(axis=1, keepdims=True))

    def columns(self, fields: Fields) -> dict[str, Array]:
        return {"prediction": fields["alarm"][:, 0], "score": fields["score"][:, 0]}

    def can_judge(self, truth: Array) -> bool:
        return bool(truth.any() and not truth.all())

    def error(self, answers: Array, truth: Array) -> float:
        return auc(answers[truth == 0], answers[truth != 0])

    def scores(self, fields: Fields, truth: Array) -> Scores:
        """A figure is None where the samples lack the kind that it needs."""
        normal, odd = fields["alarm"][truth == 0], fields["alarm"][truth != 0]
        both = self.can_judge(truth)
        return {
            "auc": self.error(self.answers(fields), truth) if both else None,
            "constant_auc": _CHANCE if both else None,
            "alarm_above": self.head.alarm_above,
            "normal_samples": len(normal),
            "false_alarm_pct": 100 * float(normal.mean()) if len(normal) else None,
            "anomalies": len(odd),
            "detected_pct": 100 * float(odd.mean()) if len(odd) else None,
        }

    def caution(self, scores: Scores, options: AnomalyExport) -> str | None:
        """The limit's own luck may treble the rate, and the test samples' adds to that."""
        count, asked = scores["normal_samples"], options.false_alarm_pct or USUAL_FALSE_ALARM_PCT
        most = count * min(3 * asked, asked + 10) / 100
        if not count or count * scores["false_alarm_pct"] / 100 <= most + 3 * math.sqrt(most) + 1:
            return None
        return (
            f"{scores['false_alarm_pct']:.2f}% of the test samples that count as normal raise the "
            f"alarm, where --false-alarm-pct is {asked:g}. They are unlike the training data."
        )

    def unlearned(self, answers: Array, truth: Array, *, balanced: bool = False) -> list[int]:
        """By Mann and Whitney's test."""
        odd = int(np.count_nonzero(truth))
        luck = math.sqrt((len(truth) + 1) / (12 * odd * (len(truth) - odd)))
        return [0] if self.error(answers, truth) - _CHANCE <= min(2 * luck, _CLEAR_GAIN) else []

    def rounding_loss(self, exact: Array, rounded: Array, truth: Array) -> RoundingLoss:
        before, after = (_wins(each[truth == 0], each[truth != 0]) for each in (exact, rounded))
        lost = (before - after)[:, None]
        return RoundingLoss(
            rises=lost.mean(axis=0),
            standard_errors=lost.std(axis=0) / math.sqrt(len(lost)),
            limits=np.array([self.measure.rounding_limit.points]),
            distances=np.abs(lost).mean(axis=0),
        )


def alarm_limit(scores: Array, false_alarm_pct: float) -> int:
    """The k-th highest of n normal scores, which a fresh one exceeds k times in n + 1."""
    count = len(scores)
    rank = min(count, math.floor((count + 1) * false_alarm_pct / 100 + 1e-9))
    if rank < MIN_ALARMS:
        needed = np.ceil(100 * MIN_ALARMS / false_alarm_pct - 1e-9) - 1
        lowest = math.ceil(100_000 * MIN_ALARMS / (count + 1)) / 1_000
        raise InputError(
            f"--false-alarm-pct {false_alarm_pct:g} takes {needed:,.0f} normal samples or more to "
            f"set the limit on, and there are {count:,}. Give more, or a --false-alarm-pct of "
            f"{lowest:g} or more"
        )
    return int(np.sort(scores)[-rank])


def auc(normal: Array, odd: Array) -> float:
    """The chance that an odd sample's score is above a normal one's. A tie counts half."""
    return float(_wins(normal, odd).mean())


def _wins(normal: Array, odd: Array) -> Floats:
    """For each odd score, the share of the normal ones below it."""
    ordered = np.sort(normal)
    below = np.searchsorted(ordered, odd, "left") + np.searchsorted(ordered, odd, "right")
    return np.asarray(below / (2 * len(normal)))

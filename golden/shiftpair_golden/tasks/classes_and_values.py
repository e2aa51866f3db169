"""A class with values beside it. The class is the first target, and `measure` is of it alone."""

import numpy as np

from shiftpair_golden.arrays import Array, Fields, Floats, Integers
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import require
from shiftpair_golden.model.connections import TensorShape
from shiftpair_golden.model.heads import ClassValueHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.options.export import ClassExport, ExportOptions
from shiftpair_golden.tasks.classes import Classes
from shiftpair_golden.tasks.measures import ERROR
from shiftpair_golden.tasks.task import Calibration, RoundingLoss, Scores, Task
from shiftpair_golden.tasks.values import Values


class ClassesAndValues(Task[ClassValueHead]):
    measure = ERROR

    @property
    def _classes(self) -> Classes:
        return Classes(self.head.class_head)

    @property
    def _values(self) -> Values:
        return Values(self.head.value_head)

    def export(
        self,
        form: InputFormat,
        layers: tuple[Layer, ...],
        calibration: Calibration,
        options: ClassExport,
        shape: TensorShape | None = None,
    ) -> IntegerModel:
        """Each task exports its own units of the last layer."""
        require(options.margin is not False, "a class with values beside it always has its margin")
        *hidden, last = layers
        count = len(self.head.labels)

        def with_units(units: slice) -> tuple[Layer, ...]:
            own = {"weight_codes": last.weight_codes[:, units], "bias": last.bias[units]}
            return (*hidden, last.model_copy(update=own))

        deciding = self._classes.export(form, with_units(slice(count)), calibration, options, shape)
        valued = self._values.export(
            form, with_units(slice(count, None)), calibration, ExportOptions(), shape
        )
        head = ClassValueHead.model_validate(
            deciding.head.model_dump() | dict(valued.head) | {"kind": self.head.kind}
        )
        last = last.model_copy(update={"bias": np.r_[deciding.layers[-1].bias, last.bias[count:]]})
        return IntegerModel(input=form, layers=(*hidden, last), head=head, input_shape=shape)

    def answers(self, fields: Fields) -> Array:
        return np.hstack([self._classes.answers(fields), self._values.answers(fields)])

    def float_answers(self, sums: Floats) -> Array:
        scores, values = np.hsplit(sums, [len(self.head.labels)])
        return np.hstack([self._classes.float_answers(scores), self._values.float_answers(values)])

    def columns(self, fields: Fields) -> dict[str, Array]:
        names = [f"prediction_{each.name}" for each in self.head.values]
        values = dict(zip(names, self._values.answers(fields).T, strict=True))
        return self._classes.columns(fields) | values

    def truth(self, data: Dataset) -> Array:
        return np.hstack([self._classes.truth(data), data.truth[:, 1:]])

    def errors(self, answers: Array, truth: Array) -> Floats:
        errors = super().errors(answers, truth)
        errors[:, :1] = self._classes.errors(answers[:, :1], truth[:, :1])
        return errors

    def error(self, answers: Array, truth: Array) -> float:
        return self._classes.error(answers[:, :1], truth[:, :1])

    def constant(self, truth: Array) -> Array:
        return np.hstack([self._classes.constant(truth[:, :1]), super().constant(truth[:, 1:])])

    def doubt(self, fields: Fields) -> Array | None:
        return self._classes.doubt(fields)

    def labelled(self, target: int, answers: Array) -> tuple[tuple[str, ...], Integers]:
        if target:
            return super().labelled(target, answers)
        return self._classes.labelled(0, answers[:, :1].astype(int))

    def scores(self, fields: Fields, truth: Array) -> Scores:
        errors = self.errors(self.answers(fields), truth)[:, 1:].mean(axis=0).tolist()
        by_name = {each.name: error for each, error in zip(self.head.values, errors, strict=True)}
        return self._classes.scores(fields, truth[:, :1]) | {"value_mae": by_name}

    def unlearned(self, answers: Array, truth: Array, *, balanced: bool = False) -> list[int]:
        of_class = self._classes.unlearned(answers[:, :1], truth[:, :1], balanced=balanced)
        return of_class + [1 + n for n in self._values.unlearned(answers[:, 1:], truth[:, 1:])]

    def rounding_loss(self, exact: Array, rounded: Array, truth: Array) -> RoundingLoss:
        parts = (
            task.rounding_loss(exact[:, own], rounded[:, own], truth[:, own])
            for task, own in ((self._classes, slice(1)), (self._values, slice(1, None)))
        )
        of_class, of_values = parts
        # The class has two views, and one distance for both.
        of_class = of_class._replace(distances=np.resize(of_class.distances, len(of_class.limits)))
        return RoundingLoss(*map(np.concatenate, zip(of_class, of_values, strict=True)))

"""What training or an import leaves behind, with all that an export needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import model_validator

from shiftpair_golden.archive import Archive, StoredArray, optional
from shiftpair_golden.arrays import Array, Floats, Integers
from shiftpair_golden.data.splitting import Fold
from shiftpair_golden.model.evaluate import traces
from shiftpair_golden.model.heads import Head
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.nn.network import Network
from shiftpair_golden.options.export import ExportOptions
from shiftpair_golden.quantise.export import integer_layers
from shiftpair_golden.tasks.catalogue import task_of
from shiftpair_golden.tasks.priors import with_usual_priors
from shiftpair_golden.tasks.task import Calibration, HeldOut, Task

MAX_CALIBRATION = 4096
_MAX_CALIBRATION_CODES = 1 << 24


def calibration_rows(fold: Fold, form: InputFormat) -> Integers:
    """Validation rows first, and fewer of large pictures."""
    count = min(MAX_CALIBRATION, _MAX_CALIBRATION_CODES // form.size)
    return np.concatenate([fold.validation, fold.train])[:count]


TruthFrom = Literal["labelled", "unlabelled", "made up"]


class Trained(Archive, ABC):
    for_area: bool = optional(False)

    @abstractmethod
    def export(self, options: Any, /) -> IntegerModel: ...

    @abstractmethod
    def float_stages(self, model: IntegerModel, test_inputs: Array) -> dict[str, Array]:
        """The answers in floating point, and then as one part after another is made integer."""

    @property
    @abstractmethod
    def is_coarse(self) -> bool:
        """Whether it was trained for fewer bits than the default, which trades error for size."""

    @property
    def truth_from(self) -> TruthFrom:
        """Test samples with no labels have an imported model's own answers as their truth."""
        return "labelled"

    @property
    def label_names(self) -> tuple[str, ...]:
        """Of its classes, if it has any."""
        return ()

    def notes(self, *, refitted: bool) -> list[str]:
        """What a user should be told of it. It is `refitted` if it was made by `--like`."""
        return []

    def task(self, model: IntegerModel) -> Task[Any]:
        return task_of(model.head)

    def completed(self, options: ExportOptions) -> ExportOptions:
        """`options`, with the defaults that follow from the training data."""
        return options.for_area() if self.for_area else options

    def may_be_balanced(self, options: ExportOptions) -> bool:
        """Whether the decision may weigh classes otherwise than by their shares of the data."""
        stated = options.stated
        return stated.get("priors", "trained") != "trained" or "false_alarm_pct" in stated


class TrainedNetwork(Trained):
    """`calibration` holds input codes that set the reject flag's limit, unless `held_out` does.

    `tails[n]` are the layers after the first n, as they were before they were rounded. `original`
    holds an imported network's answers for the test rows, before even its inputs were.
    `layers` are the hidden ones of a network that was trained here, as `--layers` states them.
    """

    format_name = "a shiftpair network"

    input: InputFormat
    network: Network
    codebooks: tuple[Codebook, ...]
    hidden_bits: int
    head: Head
    calibration: StoredArray
    held_out: HeldOut | None = optional(None)
    original: StoredArray | None = optional(None)
    tails: tuple[Network, ...] = optional(())
    layers: str | None = optional(None)

    @property
    def label_names(self) -> tuple[str, ...]:
        return getattr(self.head, "labels", ())

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        """Up to release 0.5.0, only a mean with no fraction showed that it was trained for area."""
        if isinstance(head := isinstance(stored, dict) and stored.get("head"), dict):
            stored.setdefault("for_area", head.get("fraction_bits") == 0)
        return stored

    @property
    def is_coarse(self) -> bool:
        bits = [self.hidden_bits, *(each.code_bits for each in self.codebooks)]
        return self.original is None and (
            min(bits) < 8 or getattr(self.head, "output_levels", 17) < 17
        )

    def completed(self, options: ExportOptions) -> ExportOptions:
        """An imported network keeps its own decision."""
        options = super().completed(options)
        return with_usual_priors(options, self.held_out) if self.original is None else options

    def may_be_balanced(self, options: ExportOptions) -> bool:
        return self.original is not None or super().may_be_balanced(options)

    def export(self, options: ExportOptions) -> IntegerModel:
        layers, unit = integer_layers(self.network, self.codebooks, self.hidden_bits)
        calibration = Calibration(self.calibration, unit, self.held_out)
        task = task_of(self.head)
        return task.export(self.input, layers, calibration, options, self.network.input_shape)

    def float_stages(self, model: IntegerModel, test_inputs: Array) -> dict[str, Array]:
        tails, task = self.tails or self.network.tails(self.hidden_bits), task_of(self.head)
        # What the export added to the biases for its priors holds in floating point too.
        layers, unit = integer_layers(self.network, self.codebooks, self.hidden_bits)
        offsets = (model.layers[-1].bias - layers[-1].bias) * unit
        staged = staged_sums(tails, model, test_inputs)
        found = {name: task.float_answers(sums + offsets) for name, sums in staged}
        if self.original is None or offsets.any():
            return found
        return {"float": self.original, "the input codes": found.pop("float")} | found


def staged_sums(
    tails: Sequence[Network], model: IntegerModel, inputs: Array
) -> Iterator[tuple[str, Floats]]:
    """The last sums in floating point, and with the hidden layers up to each one in integers."""
    yield "float", tails[0](inputs)
    for count, tail in enumerate(tails[1:], 1):
        codes = np.concatenate([traced.activations[count - 1] for traced in traces(model, inputs)])
        yield f"layer {count}", tail(codes)

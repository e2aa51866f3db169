"""A float network for a user's own data, trained or imported, with all that its export needs."""

from collections.abc import Iterator, Sequence

import numpy as np

from shiftpair_golden.archive import Archive, StoredArray, optional
from shiftpair_golden.arrays import Array, Fields, Floats
from shiftpair_golden.data.rows import Rows
from shiftpair_golden.errors import require
from shiftpair_golden.model.confidence import with_confidence
from shiftpair_golden.model.evaluate import evaluate, traces
from shiftpair_golden.model.heads import Head, Quantity, ThermometricHead, ValueHead
from shiftpair_golden.model.input_format import InputFormat
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.model.shift_pairs import Codebook
from shiftpair_golden.ordinal.thermometric import ThermometricCode
from shiftpair_golden.training.export import export
from shiftpair_golden.training.network import Network
from shiftpair_golden.training.sigmoid import sigmoid

MOST_CALIBRATION = 4096


class TrainedNetwork(Archive):
    """`calibration` holds input codes that set the reject flag's limit.

    `original` holds an imported network's answers for the test rows, before anything was rounded.
    Its `tails[n]` are the layers after the first n, as they were before they were rounded.
    """

    format_name = "a shiftpair network"

    input: InputFormat
    network: Network
    codebooks: tuple[Codebook, ...]
    hidden_bits: int
    head: Head
    calibration: StoredArray
    original: StoredArray | None = optional(None)
    tails: tuple[Network, ...] = optional(())

    @property
    def is_for_area(self) -> bool:
        """Only such a model's outputs are all 0 or 1, so only its mean has no fraction."""
        return isinstance(self.head, ThermometricHead) and not self.head.fraction_bits

    def export(self, variance: bool | None = None, reject_pct: float | None = None) -> IntegerModel:
        require(
            not (self.is_for_area and (variance or reject_pct)),
            "a model trained for area has outputs of 0 or 1, so no variance and no reject flag",
        )
        model = export(
            self.network,
            self.head,
            input_format=self.input,
            codebooks=self.codebooks,
            hidden_bits=self.hidden_bits,
        )
        return with_confidence(model, self.calibration, variance=variance, reject_pct=reject_pct)

    def score(self, model: IntegerModel, test: Rows) -> dict[str, float]:
        """`mae` or `error_pct`, and the same over the answers that the reject flag lets through."""
        fields = evaluate(model, test.inputs(model.input))
        errors = errors_of(model.head, answers(model.head, fields), test.truth)
        return scores_of(errors, fields, "error_pct" if "class" in fields else "mae")

    def stages(self, model: IntegerModel, test: Rows) -> dict[str, float]:
        """The error in floating point, and then as one part after another is made integer."""
        inputs = test.inputs(self.input)
        staged = staged_sums(self.tails or self.network.tails(self.hidden_bits), model, inputs)
        found = {name: float_answers(self.head, sums) for name, sums in staged}
        found[f"layer {len(model.layers)}"] = answers(model.head, evaluate(model, inputs))
        if self.original is not None:
            found = {"float": self.original, "the input codes": found.pop("float")} | found
        return {name: error_of(self.head, each, test.truth) for name, each in found.items()}


def staged_sums(
    tails: Sequence[Network], model: IntegerModel, inputs: Array
) -> Iterator[tuple[str, Floats]]:
    """The last sums in floating point, and with the hidden layers up to each one in integers."""
    yield "float", tails[0](inputs)
    for count, tail in enumerate(tails[1:], 1):
        codes = np.concatenate([traced.codes[count - 1] for traced in traces(model, inputs)])
        yield f"layer {count}", tail(codes)


def code_of(quantities: tuple[Quantity, ...]) -> ThermometricCode:
    return ThermometricCode(levels=tuple(each.real_levels for each in quantities))


def answers(head: Head, fields: Fields) -> Array:
    """(samples, targets): what a core's results say, as real values or positions of classes."""
    if isinstance(head, ValueHead):
        return head.real_values(fields["value"])
    if not isinstance(head, ThermometricHead):
        return fields["class"]
    levels = code_of(head.quantities).values(fields["level"])
    return _level_or_mean(head, levels, head.real_values(fields["mean"]))


def float_answers(head: Head, sums: Floats) -> Array:
    """Like `answers`, from a float network's last sums."""
    if isinstance(head, ValueHead):
        return head.real_values(sums)
    if not isinstance(head, ThermometricHead):
        return np.asarray(sums.argmax(axis=1, keepdims=True))
    code = code_of(head.quantities)
    means = code.mean(sigmoid(sums))
    return _level_or_mean(head, code.values(code.nearest(means)), means)


def _level_or_mean(head: ThermometricHead, levels: Floats, means: Floats) -> Floats:
    return np.where([bool(each.labels) for each in head.quantities], levels, means)


def errors_of(head: Head, given: Array, truth: Floats) -> Floats:
    """(samples, targets): absolute errors, or for classes 100 where the answer is wrong."""
    measured = isinstance(head, ThermometricHead | ValueHead)
    errors: Floats = np.abs(given - truth) if measured else 100.0 * (given != truth)
    return errors


def error_of(head: Head, given: Array, truth: Floats) -> float:
    return float(errors_of(head, given, truth).mean())


def scores_of(errors: Floats, fields: Fields, name: str) -> dict[str, float]:
    found = {name: float(errors.mean())}
    if "reject" in fields:
        accepted = fields["reject"] == 0
        found["rejected_pct"] = 100 * float((~accepted).mean())
        found[f"accepted_{name}"] = float(errors[accepted].sum() / max(1, accepted.sum()))
    return found

"""What a user says about a network that its file does not."""

from typing import Any, Literal

from shiftpair_golden.options.base import option
from shiftpair_golden.options.data import NameList
from shiftpair_golden.options.training import CodeOptions

UsualScaling = Literal["none", "unit", "centred", "standard"]
_SCALINGS = "none, unit, centred or standard."
_NUMBERS = "One number, one for each, or NAME=NUMBER, with commas between."


class ImportOptions(CodeOptions):
    panel = "Import"

    head: Literal["class", "value", "corn", "anomaly"] | None = option(
        None,
        "NAME",
        "'class', 'value', 'corn', or for an autoencoder 'anomaly'.",
        "where the graph and data settle it",
    )
    inputs: NameList = option((), "COLUMNS", "The model's inputs, in its order.", "the file's")
    channels: Literal["first", "last"] | None = option(
        None, "PLACE", "Colours come 'first', as planes, or 'last'.", "from the graph"
    )
    colours: Literal["rgb", "bgr"] | None = option(None, "ORDER", "'rgb' or 'bgr'.", "rgb")
    scaling: UsualScaling | None = option(None, "NAME", f"Of the inputs: {_SCALINGS}", "none")
    input_offset: Any = option(None, "NUMBERS", f"Then taken from each input. {_NUMBERS}", "0")
    input_scale: Any = option(None, "NUMBERS", "Then divides each column or channel.", "1")
    target_scaling: UsualScaling | None = option(
        None, "NAME", f"Of the targets in training: {_SCALINGS}", "none"
    )
    target_offset: Any = option(None, "NUMBERS", "Then taken from each target in training.", "0")
    target_scale: Any = option(None, "NUMBERS", "Then divided each target in training.", "1")
    exact: bool | None = option(
        None, "", "Round nothing in a quantised file, or stop.", "if weights have under 8 bits"
    )
    epochs: int = option(0, "N", "Of fine-tuning, for each layer.", ge=0)
    input_bits: int | None = option(None, "N", "2 to 16.", "8, or more if needed", ge=2, le=16)

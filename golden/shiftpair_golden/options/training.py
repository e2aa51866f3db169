"""The options of training, for each kind of model."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from shiftpair_golden.errors import require
from shiftpair_golden.options.base import Options, option
from shiftpair_golden.options.layers import CHOSEN, parse_layers, tidy_layers

_CHOSEN = "the preset's, or from the data"


def hidden_widths(hidden: Any) -> tuple[int, ...]:
    """From "64,32", "none", one number, or a list of them."""
    parts = hidden.split(",") if isinstance(hidden, str) else hidden
    texts = [str(part).strip() for part in (parts if hasattr(parts, "__iter__") else [parts])]
    if texts == ["none"]:
        return ()
    require(
        all(text.isdecimal() and int(text) for text in texts),
        f"--hidden lists each layer's units, 1 or more, as in 64,32, or is 'none'; not {hidden!r}",
    )
    return tuple(map(int, texts))


class SeedOptions(Options):
    seed: int = option(0, "N", "Seeds everything that is random.", ge=0)


class WeightOptions(SeedOptions):
    weight_bits: Literal[2, 3, 4, 5, 6, 7, 8, 10] = option(
        8,
        "N",
        "2 to 8, or 10. Under 8, each code picks a shift pair from a table.",
        "8, or 10 if needed; for convolutions with no --window 4, or 8 if needed",
    )


class CodeOptions(WeightOptions):
    hidden_bits: int = option(
        8,
        "N",
        "Of a hidden activation: 1 to 8.",
        "8; 2 for kl; for convolutions with no --window 4, or 8 if needed",
        ge=1,
        le=8,
    )


class TrainOptions(WeightOptions):
    panel = "Training"

    preset: str = option("default", "NAME", "'default' or 'paper'; on pictures also 'large'.")
    like: Path | None = option(None, "DIR", "Make a model that loads into this project's core.")
    epochs: int | None = option(None, "N", "Passes over the data.", _CHOSEN, ge=1)
    front_end: bool | None = option(
        None,
        "",
        "The core takes raw values, scales them and slides the window.",
        "for a recording, or whole numbers with no --area",
    )
    raw_bits: int | None = option(
        None, "N", "Of a raw value: 2 to 24.", "16, or 24 if needed", ge=2, le=24
    )

    @property
    def convolves(self) -> bool:
        """Whether pictures get more than a plain chain of dense layers."""
        return False


class AreaOptions(TrainOptions):
    area: float = option(0, "X", "Trade error for size; 0.01 to 1 is usual.", "off", ge=0, le=1000)
    terms: int = option(2, "N", "With --area: the most terms of a weight, 1 or 2.", ge=1, le=2)

    @model_validator(mode="after")
    def _check_area(self) -> Self:
        if self.area:
            self.refuse(
                "training for area, which rounds each weight by itself", "weight_bits", "like"
            )
            require(self.preset == "default", f"--preset {self.preset} does not apply with --area")
        else:
            require("terms" not in self.model_fields_set, "--terms needs an --area above 0")
        return self


class MixtureOptions(AreaOptions):
    components: int | None = option(None, "N", "Its size, over all classes.", _CHOSEN)


class AnomalyOptions(MixtureOptions):
    @model_validator(mode="after")
    def _check(self) -> Self:
        self.refuse("anomaly, whose EM stops by itself", "epochs")
        self.refuse("anomaly, whose weights always have 4 bits", "weight_bits")
        require(self.preset == "default", f"anomaly has no --preset but 'default': {self.preset!r}")
        return self


class NetworkOptions(TrainOptions, CodeOptions):
    hidden: Annotated[tuple[int, ...], BeforeValidator(hidden_widths)] | None = option(
        None, "UNITS", "Each hidden layer's units, as 64,32, or 'none'.", _CHOSEN
    )
    activation: Literal["sigmoid", "relu"] = option(
        "relu", "NAME", "'sigmoid', or 'relu', which is clipped.", "the preset's"
    )


class ClassifierOptions(AreaOptions, NetworkOptions):
    input_bits: int = option(8, "N", "Of an input's code: 2 to 16.", ge=2, le=16)
    layers: Annotated[str, BeforeValidator(tidy_layers)] | None = option(
        None,
        "SPEC",
        "The hidden layers, as 'conv 16 5x5/2, maxpool 2x2, dense 64'. Or only 'conv', 'conv1d' "
        "or 'dense', to have them sized.",
        "conv on pictures, else dense",
    )

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if self.layers:
            self.refuse("a network that --layers states", "hidden")
            require(self.preset != "paper", "--layers does not apply to the paper's network")
        if self.area:
            self.refuse("training for area, whose layers are dense. Give --hidden", "layers")
            require(self.activation == "relu", "sigmoids do not apply to training for area")
        if self._has_windows:
            require(self.activation == "relu", "sigmoids apply only to plain dense layers")
        return self

    @property
    def _has_windows(self) -> bool:
        if self.layers is None or self.layers in CHOSEN:
            return self.layers in ("conv", "conv1d")
        return not all(layer.is_plain for layer in parse_layers(self.layers))

    @property
    def convolves(self) -> bool:
        usual = self.hidden is None and self.activation == "relu" and self.preset != "paper"
        return self._has_windows if self.layers else usual and not self.area


class ThermometricOptions(NetworkOptions):
    output_levels: Literal[3, 5, 9, 17] = option(
        17, "N", "3, 5, 9 or 17. Fewer take fewer cycles.", "17; 3 for kl"
    )


class KlOptions(ThermometricOptions):
    optimiser: Literal["adam", "vogl"] = option("adam", "NAME", "'adam', or the paper's 'vogl'.")


class OrdinalOptions(ThermometricOptions, ClassifierOptions):
    spacing: Literal["equal", "quantile"] | None = option(
        None, "NAME", "Cut a real target into 'equal' or 'quantile' steps."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.area:
            self.refuse("training for area, whose outputs are 0 or 1", "output_levels")
        return self

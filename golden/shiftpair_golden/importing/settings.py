"""What a user says about a network that its file does not."""

from dataclasses import dataclass

from shiftpair_golden.data.formats import check_input_bits
from shiftpair_golden.data.request import Names
from shiftpair_golden.errors import choose, require
from shiftpair_golden.importing.scalings import MEANINGS, Numbers, Scaling
from shiftpair_golden.model.shift_pairs import check_weight_bits
from shiftpair_golden.training.hidden import check_hidden_bits


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None is "not stated". `epochs` are those of fine-tuning."""

    head: str | None = None
    inputs: Names = None
    channels: str | None = None
    colours: str | None = None
    scaling: str | None = None
    input_offset: Numbers = None
    input_scale: Numbers = None
    target_scaling: str | None = None
    target_offset: Numbers = None
    target_scale: Numbers = None
    input_bits: int | None = None
    hidden_bits: int = 8
    weight_bits: int | None = None
    epochs: int = 0

    def __post_init__(self) -> None:
        for what, name, choices in [
            ("head", self.head, ["class", "value", "corn"]),
            ("place for channels", self.channels, ["first", "last"]),
            ("order of colours", self.colours, ["rgb", "bgr"]),
            ("scaling", self.scaling, list(MEANINGS)),
            ("scaling", self.target_scaling, list(MEANINGS)),
        ]:
            if name is not None:
                choose(what, name, dict.fromkeys(choices))
        check_weight_bits(8 if self.weight_bits is None else self.weight_bits)
        check_hidden_bits(self.hidden_bits)
        check_input_bits(8 if self.input_bits is None else self.input_bits)
        require(self.epochs >= 0, f"fine-tuning takes 0 or more epochs, not {self.epochs}")

    @property
    def of_inputs(self) -> Scaling:
        return Scaling("input", self.scaling, self.input_offset, self.input_scale)

    @property
    def of_targets(self) -> Scaling:
        return Scaling("target", self.target_scaling, self.target_offset, self.target_scale)

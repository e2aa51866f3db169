"""What to read from some data: the user's options, and what the kind of model needs."""

from collections.abc import Sequence
from typing import Any, Literal

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.model.input_format import MAX_BOX_SIDE, Box, Sliding
from shiftpair_golden.nist.raster import COLUMNS, ROWS
from shiftpair_golden.options.data import EVERY_TARGET, DataOptions, Levels, names_in

USUAL_TARGETS = ("target", "label", "class")
DECIMAL_MARKS = {"point": ".", "comma": ","}

TargetsAre = Literal["ordered", "classes", "either", "absent", "normal"]


class Request(DataOptions):
    """Targets are `ordered` quantities, `classes` with no order, `either`, or `absent`.

    Where they are `normal`, only test data has one, which is 0 for a normal sample.
    With `like`, the data is read into the columns, categories and picture of those samples.
    A model that `convolves` takes pictures whole, where any other needs them small. A recording
    has the windows and the rate of `sliding`, once a model or its training data has settled them.
    """

    targets_are: TargetsAre = "ordered"
    like: Dataset | None = None
    convolves: bool = False
    sliding: Sliding | None = None

    @classmethod
    def by(cls, options: DataOptions, targets_are: TargetsAre, **more: Any) -> Request:
        return cls(**options.stated, targets_are=targets_are, **more)

    @property
    def imported(self) -> bool:
        """Whether the data is for a finished network, which has settled what its inputs are."""
        return self.targets_are == "either"

    @property
    def boxed(self) -> Box | None:
        if self.like is not None or not self.box:
            return self.like.box if self.like is not None else None
        rows, columns = map(int, self.box.split("x"))
        fits = 2 <= min(rows, columns) <= max(rows, columns) <= MAX_BOX_SIDE
        require(fits, f"--box has 2 to {MAX_BOX_SIDE} rows and columns, not {self.box}")
        return Box(picture=(rows, columns), raster=(ROWS, COLUMNS))

    @property
    def is_recording(self) -> bool:
        return bool(self.window or self.sliding)

    def sliding_with(self, **found: Any) -> Sliding:
        """`sliding`, or else the windows that the options state, with what a reader has `found`."""
        length = self.window or 0
        stated = {"length": length, "hop": self.hop or length // 2, "group": self.group}
        return self.sliding or Sliding.model_validate(stated | {"time": self.time} | found)

    @property
    def wanted(self) -> tuple[str, ...]:
        """Names that the header should have."""
        if self.like is not None:
            return tuple(target.name for target in self.like.targets)
        return self.target + names_in(self.target) or USUAL_TARGETS

    def target_names(self, source: str, header: Sequence[str]) -> tuple[str, ...]:
        if self.targets_are == "normal":
            return ()
        usual = tuple(name for name in header if name.lower() in USUAL_TARGETS)
        if not self.target and len(usual) != 1:
            named = listed(filter(None, header))
            raise InputError(f"say with --target what to predict. {source} has {named}")
        return columns_in(self.target, header) or usual

    def levels_of(self, target: str) -> Levels:
        own = (given for name, given in self.levels.items() if name.lower() == target.lower())
        return next(own, self.levels.get(EVERY_TARGET, ()))

    def with_levels(self, data: Dataset) -> Dataset:
        """`data`, whose targets carry the levels that were stated for them."""
        targets = (t.model_copy(update={"levels": self.levels_of(t.name)}) for t in data.targets)
        return data.model_copy(update={"targets": tuple(targets)})

    def words(self, target: str) -> tuple[str, ...]:
        """The target's stated levels, if they are labels and not places on a scale."""
        given = self.levels_of(target)
        if isinstance(given, int):
            return ()
        return given if self.targets_are == "classes" or not all(map(_is_number, given)) else ()


def columns_in(given: Sequence[str], header: Sequence[str]) -> tuple[str, ...]:
    """Like `names_in`, but a column's whole name is never cut at its commas."""
    return tuple(name for part in given for name in ([part] if part in header else names_in(part)))


def _is_number(text: str) -> bool:
    try:
        return abs(float(text)) < float("inf")
    except ValueError:
        return False

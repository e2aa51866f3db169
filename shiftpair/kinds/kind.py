"""What the steps need to know of a kind of model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.loading import load
from shiftpair_golden.data.request import Request, TargetsAre
from shiftpair_golden.data.splitting import Split
from shiftpair_golden.options.data import DataOptions
from shiftpair_golden.options.export import ExportOptions
from shiftpair_golden.options.training import TrainOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.threads import one_thread
from shiftpair_golden.training.search import check_rows
from shiftpair_golden.training.sizing import Room
from shiftpair_golden.training.trained import Trained

Member = dict[str, Any]
"""Options of `train`."""


@dataclass(frozen=True, kw_only=True)
class Kind:
    """`what` stands for it in messages. `report` names its section and template in `reporting`."""

    what: str
    trained_type: type[Trained]
    export_options: type[ExportOptions]
    report: str


@dataclass(frozen=True, kw_only=True)
class Trainer(Kind):
    """`explore` tries each of the `sizes` for some data at each of the `precisions`.

    The recipe of a kind that `fits_devices` also takes a `Room`.
    """

    options: type[TrainOptions]
    targets_are: TargetsAre
    recipe: Callable[..., Trained]
    sizes: Callable[[Dataset], list[Member]] = lambda data: []
    precisions: Sequence[Member] = ()
    areas: Sequence[float] = ()
    fits_devices: bool = False

    def read(
        self,
        data: str,
        options: DataOptions,
        seed: int,
        like: Dataset | None = None,
        *,
        convolves: bool = False,
    ) -> Split:
        if self.targets_are == "classes":
            options.refuse(f"{self.what}, whose classes have no order", "levels")
        if self.targets_are == "normal":
            options.refuse(self.what, "levels")
        if self.targets_are == "absent":
            options.refuse(self.what, "target", "levels", "pictures", "picture_size", "window")
        own = {"like": like, "sliding": like.window if like else None, "convolves": convolves}
        request = Request.by(options, self.targets_are, **own)
        return load(data, request, seed)

    @one_thread
    def train(
        self,
        data: Dataset,
        options: TrainOptions,
        progress: Progress,
        like: Trained | None = None,
        room: Room | None = None,
    ) -> Trained:
        """The result keeps all of `like` that a loadable core holds fixed."""
        check_rows(len(data))
        if self.fits_devices:
            return self.recipe(data, options, progress, like, room)
        return self.recipe(data, options, progress, like)

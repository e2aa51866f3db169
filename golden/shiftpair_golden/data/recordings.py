"""A recording, which is a table or a folder of clips, as windows to train and to test on."""

from collections.abc import Iterable

from shiftpair_golden.data.clips import Clips
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.images import Images
from shiftpair_golden.data.request import Request
from shiftpair_golden.data.sources import Part, as_sheet
from shiftpair_golden.data.windows import check_classes, labelled_windows
from shiftpair_golden.errors import require


def check_recordings(parts: Iterable[Part], request: Request) -> None:
    request.refuse("a recording", "split", "pictures", "picture_size", "box")
    for part in parts:
        if isinstance(part, Clips):
            request.refuse("clips, each of which is a group with a label", "target", "group")
        require(
            not isinstance(part, Images),
            f"{part.name} holds pictures, or windows that are cut already. --window takes a "
            "recording, with a row for each instant",
        )


def training_windows(part: Part, request: Request) -> Dataset:
    from shiftpair_golden.data.tables.parts import training_rows

    if isinstance(part, Clips):
        instants = request.with_levels(part.labelled(request, request.like))
    else:
        instants = training_rows(as_sheet(part), request)
    windows = labelled_windows(part.name, instants, request.targets_are)
    if request.targets_are == "classes" and request.like is None:
        check_classes(part.name, windows)
    return windows


def windows_like(part: Part, like: Dataset, request: Request) -> Dataset:
    """With the columns, the windows and the rate of `like`."""
    from shiftpair_golden.data.tables.parts import testing_rows

    request = request.model_copy(update={"sliding": like.window})
    if isinstance(part, Clips):
        instants = part.labelled(request, like)
    else:
        instants = testing_rows(as_sheet(part), like, request)
    return labelled_windows(part.name, instants, request.targets_are)

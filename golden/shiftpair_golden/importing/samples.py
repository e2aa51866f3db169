"""The samples of an import: the user's, with or without targets, or else made-up ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.clips import Clips
from shiftpair_golden.data.dataset import LABEL, Column, Dataset
from shiftpair_golden.data.images import Images
from shiftpair_golden.data.limits import MAX_INPUTS
from shiftpair_golden.data.loading import Reading
from shiftpair_golden.data.request import USUAL_TARGETS, Request, columns_in
from shiftpair_golden.data.sources import Part, Source
from shiftpair_golden.data.splitting import Split
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.importing.coding import entry_range, picture_scaling
from shiftpair_golden.importing.feeding import Feed, feed_for, pictures_in, rows_for
from shiftpair_golden.importing.functions import MAX_LEVELS, steps_up
from shiftpair_golden.importing.graph import Graph, scores_of
from shiftpair_golden.importing.scalings import Scaling
from shiftpair_golden.options.data import DataOptions, names_in
from shiftpair_golden.options.importing import ImportOptions
from shiftpair_golden.training.trained import TruthFrom

if TYPE_CHECKING:
    import pandas as pd

    from shiftpair_golden.data.tables.sheet import Parsing

NEEDS_DATA = "the file does not state the range of each layer, so give --data to measure them on"
MADE_UP = 256
_MAX_OUTSIDE = 0.2  # of the values, beyond the range of fine codes


class Samples(NamedTuple):
    """`feed` has all rows that the model may have learned from. They take this `scaling`.

    `reach` is what made-up inputs stay within, where the file has no codes for them.
    """

    split: Split
    origin: TruthFrom
    feed: Feed
    scaling: Scaling
    reach: float | None = None


@dataclass
class _Opener:
    """Opens data so that integers of the file's own type are its codes, and no target is needed."""

    graph: Graph
    request: Request
    decoded: bool = False
    labelled: set[bool] = field(default_factory=set)

    def __call__(self, name: str) -> dict[str, Part]:
        normal = self.request.targets_are == "normal"
        parts = Source(name, not normal, self._decode).parts(self.request.wanted)
        if normal:
            self.labelled.add(True)
            return parts
        return {key: self._with_target(part) for key, part in parts.items()}

    def _decode(self, samples: Array) -> Array:
        graph, dtype = self.graph, self.graph.runtime.dtype
        if not graph.input.coding or samples.dtype != dtype:
            return samples
        scaling = picture_scaling(graph)
        if dtype.itemsize == 1 and pictures_in(graph) and scaling and scaling.usual:
            return np.asarray(samples.astype(int) - np.iinfo(dtype).min, np.uint8)
        self.decoded = True
        step, zero = graph.input.coding
        return np.asarray((samples.astype(float) - zero) * step)

    def _with_target(self, part: Part) -> Part:
        """The readers want a target, so samples with none get one that means nothing."""
        if isinstance(part, Images):
            self.labelled.add(labelled := part.labels is not None)
            return part if labelled else replace(part, labels=np.arange(len(part)) % 2)
        if isinstance(part, Clips):
            raise InputError(f"{part.name} holds clips, and an import takes a table or pictures")
        usual = any(name.lower() in USUAL_TARGETS for name in part.header)
        ignored = columns_in(self.request.ignore, part.header)
        bare = len(part.header) - len(ignored) == self.graph.inputs
        self.labelled.add(labelled := bool(self.request.target) or usual or not bare)

        def chunks(parsing: Parsing) -> Iterator[pd.DataFrame]:
            for chunk in part.chunks(parsing):
                yield chunk.assign(**{f" {LABEL}": np.arange(len(chunk)) % 2})

        return part if labelled else replace(part, header=[*part.header, LABEL], chunks=chunks)


def read_samples(graph: Graph, data: str, about: DataOptions, options: ImportOptions) -> Samples:
    request = Request.by(about, "normal" if options.head == "anomaly" else "either")
    opener = _Opener(graph, request)
    reading = Reading.of(data, request, options.seed, opener)
    require(len(opener.labelled) == 1, "give targets in both --data and --test, or in neither")
    labelled = all(opener.labelled)
    if not labelled:
        reading = replace(reading, request=request.model_copy(update={"levels": {}}))
    split = Split(*rows_for(graph, reading, options))
    if not labelled:
        bare = (p.model_copy(update={"targets": (), "truth": p.truth[:, :0]}) for p in split)
        split = Split(*bare)
    # The network was trained on all of the data, whatever part is held out here.
    rows = split.train if len(reading.parts) > 1 else Dataset.joined(split)
    feed, scaling = feed_for(graph, rows, options), Scaling.of_inputs(options)
    if opener.decoded:
        require(
            scaling.name in (None, "none") and not scaling.has_numbers,
            f"the samples are the model's own {graph.runtime.dtype} codes, so no scaling applies",
        )
        scaling = Scaling("input", "none")
    if rows.picture and not scaling.is_stated:
        scaling = picture_scaling(graph) or scaling
    if not scaling.is_stated:
        _check_range(graph, feed(rows.values[:: 1 + len(rows) // MADE_UP], scaling))
    return Samples(split, "labelled" if labelled else "unlabelled", feed, scaling)


def only_test_samples(graph: Graph, about: DataOptions, options: ImportOptions) -> Samples:
    """With only --test, the file settles all ranges, as it does with no data at all."""
    require(graph.is_quantised, NEEDS_DATA)
    found = read_samples(graph, str(about.test), about, options)
    real = not graph.entry and found.feed.rows.encoding == "table"
    return found._replace(reach=_saturating_reach(graph) if real else None)


def _check_range(graph: Graph, inputs: Floats) -> None:
    """Coarse codes may well saturate, and fine ones were made to fit the samples."""
    if not graph.entry or len(graph.entry.codes) < MAX_LEVELS - 1:
        return
    low, high = np.sort(entry_range(graph.entry), axis=0)
    values, margin = inputs[:, graph.order], (high - low) / 100
    outside = ((values < low - margin) | (values > high + margin)).mean()
    if outside > _MAX_OUTSIDE:
        own = f", or an array of its own {graph.runtime.dtype} codes" * bool(graph.input.coding)
        raise InputError(
            f"{outside:.0%} of the data's values lie outside the model's inputs, which run from "
            f"{low.min():.4g} to {high.max():.4g}. Give --scaling, or --input-offset and "
            f"--input-scale{own}. --scaling none lets them saturate"
        )


def made_up_samples(graph: Graph, options: ImportOptions) -> Samples:
    """Noise of every grain and strength, within the range that the file gives its inputs."""
    require(graph.is_quantised, NEEDS_DATA)
    scaling, picture = Scaling.of_inputs(options), pictures_in(graph)
    if picture and not scaling.is_stated and (own := picture_scaling(graph)) and own.usual:
        scaling = own
    if picture and scaling.is_stated and not options.inputs:
        require(scaling.name != "standard", "--scaling standard takes its numbers from --data")
        values = np.zeros((1, picture.size), np.uint8)
        rows = Dataset(encoding="pixels", picture=picture, values=values, truth=values[:, :0])
    else:
        rows = _empty_table(graph, options, scaling)
    feed, rng = feed_for(graph, rows, options), np.random.default_rng(options.seed)
    reach = None if graph.entry or rows.picture else _saturating_reach(graph)
    if rows.picture:
        values = np.rint(127.5 + 127.5 * _noise(rng, rows.picture, 0.1)).astype(np.uint8)
    else:
        ends = entry_range(graph.entry) if graph.entry else np.outer([-1, 1], [reach])
        low, high = np.sort(ends, axis=0)
        noise, share = _noise(rng, graph.input_tensor.shape, 0.02), rng.random((MADE_UP, 1))
        centres = share * np.clip(0, low, high) + (1 - share) * (low + high) / 2
        real = np.clip(centres + noise * (high - low) / 2, low, high)
        gain, shift = feed.scaler(scaling)
        values = (real[:, np.argsort(graph.order)] - shift) / gain
    rows = rows.model_copy(update={"values": values, "truth": np.empty((MADE_UP, 0))})
    return Samples(Split(rows[:0], rows), "made up", replace(feed, rows=rows), scaling, reach)


def _empty_table(graph: Graph, options: ImportOptions, scaling: Scaling) -> Dataset:
    named = scaling.name not in (None, "none")
    require(not named, f"--scaling {scaling.name} takes a table's numbers from --data")
    require(
        graph.inputs <= MAX_INPUTS,
        f"the model has {graph.inputs:,} inputs, and a table has up to {MAX_INPUTS:,}. If it takes "
        "pictures, say how their bytes are scaled, with --scaling",
    )
    names = names_in(options.inputs) or [f"x{n}" for n in range(graph.inputs)]
    require(
        len(names) == len(set(names)) == graph.inputs,
        f"the model takes {graph.inputs:,} inputs. Name each once in --inputs",
    )
    columns, values = tuple(Column(name=name) for name in names), np.zeros((1, graph.inputs))
    return Dataset(columns=columns, values=values, truth=values[:, :0])


def _saturating_reach(graph: Graph) -> float:
    """How far an input must go to take any unit that it reaches past the end of its codes.

    It is rounded down to a power of two, so that samples in fixed point stay as they are.
    """
    flows = [scores_of(value) for value in graph.results.values()]
    first = graph.fused(flows, graph.as_it_stands, MAX_LEVELS)[1]
    levels, sizes = first.levels, np.abs(first.terms[0].table)
    if not first.function or levels is None:
        raise InputError(NEEDS_DATA)
    edge, wanted = np.full(len(first.bias), 2.0**20), (levels[[0, -2]] + levels[[1, -1]]) / 2
    ends = steps_up(first.function, wanted, -edge, edge, 2.0**-20) - first.bias[:, None]
    least = np.where(sizes, sizes, np.inf).min(axis=0)
    moving = np.abs(ends).max(axis=1) * (np.abs(ends).max(axis=1) < edge / 2)
    require(len(levels) > 2 and (moving / least).any(), NEEDS_DATA)
    return float(np.exp2(np.floor(np.log2((moving / least).max()))))


def _noise(rng: np.random.Generator, shape: tuple[int, ...], faintest: float) -> Floats:
    """(samples, values), from -1 to 1."""
    grains = rng.uniform(0, 1, MADE_UP) ** 2 * max(shape[:2]) / 8
    fields = [gaussian_filter(rng.normal(size=shape), (each, each, 0)).ravel() for each in grains]
    sizes = np.sqrt(np.square(fields).mean(axis=1, keepdims=True)) if len(fields[0]) > 1 else 1
    strengths = np.geomspace(faintest, 0.7, MADE_UP)[rng.permutation(MADE_UP), None]
    return np.asarray(np.clip(np.array(fields) / sizes * strengths, -1, 1))

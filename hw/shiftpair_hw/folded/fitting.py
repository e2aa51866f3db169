# amaranth: UnusedElaboratable=no
"""The folded core for a device: the fastest that fits, or the smallest that keeps up."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from functools import cache, partial
from itertools import islice, product, takewhile
from typing import Any

from shiftpair_golden.errors import InputError
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_hw.devices.catalogue import DEVICES, LARGE_RAM_SHAPE, Device
from shiftpair_hw.devices.estimate import Estimate, block_rams, estimate, large_rams, logic_of
from shiftpair_hw.folded.core import FoldedCore, feed_of, head_unit
from shiftpair_hw.folded.costs import bulk_memories, lane_features
from shiftpair_hw.folded.plan import MAX_LANES, MAX_WIDTHS, Folding, HeadFeed, NumberFormats, Plan
from shiftpair_hw.folded.timing import TYPICAL_DENSITY, CycleModel
from shiftpair_hw.framing import InputFrame, ceil_div
from shiftpair_hw.frontend.core import front_memories, with_front_end

_STATED_UTILISATION = 1.1  # stated lanes are refused only past the estimate's own error
_DENSE_UTILISATION = 0.8  # a dense core's few weights often become logic, of a size hard to foresee
_SPEED_TOLERANCE = 1.03  # cores this near the fastest count as equally fast
_ROUGH_TOLERANCE = 1.12  # allowed for the error of the cycle model's rough interval
_SMALLEST_TRIED = 4  # cores that keep pace and are built, in the order of their rough size
_WIDTH_LUTS = 30  # about what each value of the drain, or of a map's word, costs
_USUAL_FLUSH_TO_SUM = 13  # enough to rank the cores before any is built


@dataclass(frozen=True, kw_only=True)
class Fit(Estimate):
    """A core's keywords and size. `cycles` is its worst-case interval, and `typical_cycles` what it
    takes if two in three of its codes are 0."""

    lanes: int
    inputs_per_cycle: int
    drain: int
    map_word: int
    loadable: bool
    large_weight_bits: int
    large_maps: bool
    map_spill: int
    large_window: bool
    cycles: int
    typical_cycles: int
    cycles_per_instant: int

    @property
    def keywords(self) -> dict[str, Any]:
        """For `FoldedCore`."""
        others = {"large_window", "cycles", "typical_cycles", "cycles_per_instant"}
        others |= {each.name for each in fields(Estimate)}
        return {name: value for name, value in asdict(self).items() if name not in others}


@dataclass(frozen=True)
class Pace:
    """A sensor's instants a second. Unless that is `required`, a slower core will do at need."""

    hz: float
    clock_mhz: float
    required: bool

    @property
    def cycles(self) -> float:
        return 1e6 * self.clock_mhz / self.hz


def best_that_fits(
    model: IntegerModel,
    device: Device,
    *,
    loadable: bool | None = None,
    bus_bits: int = 32,
    pace: Pace | None = None,
    **widths: int,
) -> Fit:
    """Chooses `loadable` if it is None, and each width of a `Folding` that is not given.

    Weights are loadable only if they fit in no ROM. Of cores that are about as fast on a typical
    sample, the smallest is taken. With a `pace`, it is the smallest that keeps up.
    """
    planner = _Planner(model, bus_bits)
    if pace and (found := planner.smallest(device, widths, loadable, pace.cycles)):
        return found
    if found := planner.best(device, widths, loadable):
        if pace and pace.required and found.cycles_per_instant > pace.cycles:
            raise InputError(
                f"at {pace.clock_mhz:g} MHz, the core keeps up with "
                f"{1e6 * pace.clock_mhz / found.cycles_per_instant:,.0f} instants a second, not "
                f"{pace.hz:,.0f}. What would help: a faster --clock; a lower --rate; "
                f"{'more --lanes' if widths else 'a larger device'}; training with a longer --hop"
            )
        return found
    raise InputError(_why_no_fit(planner, model, device, widths, loadable))


def _why_no_fit(
    planner: _Planner,
    model: IntegerModel,
    device: Device,
    widths: dict[str, int],
    loadable: bool | None,
) -> str:
    """What runs out, and each remedy that would help."""
    nearest = planner.nearest(device, widths, loadable)
    remedies = []
    if widths and planner.holds(device, {}, loadable):
        remedies.append(
            f"the lanes that --refit or 'shiftpair verilog DIR --device {device.name}' chooses"
        )
    if loadable is False and planner.holds(device, widths, True):
        remedies.append("--loadable")
    weights = sum(layer.weight_codes.size * layer.codebook.code_bits for layer in model.layers)
    held = f"Its weights are {weights:,} bits"
    if maps := planner.plan(Folding(1, map_word=1), False).maps:
        held += f", and its feature maps {maps.words * maps.bits:,}"
    if nearest.block_rams <= device.block_rams:
        remedies.append("training with fewer bits or levels, or --no-variance")
    elif maps and maps.words * maps.bits > weights:
        remedies.append("smaller feature maps, by a greater stride or fewer bits")
    else:
        remedies.append("training with --weight-bits 4 or fewer units")
    if other := next((d for d in DEVICES.values() if planner.holds(d, widths, loadable)), None):
        remedies.append(f"a device that holds it, such as the {other.name}")
    return (
        f"the core does not fit: on {nearest.lanes} lane{'s' * (nearest.lanes > 1)} it needs "
        f"{planner.shortage(nearest, device, widths)}. {held}. "
        f"What would help: {'; '.join(remedies)}"
    )


@dataclass(frozen=True)
class _Candidate:
    plan: Plan
    large_weight_bits: int
    large_maps: bool
    map_spill: int
    large_window: bool
    block_rams: int


class _Planner:
    """Ranks every folding by the cycle model, and builds only those that may be the answer."""

    def __init__(self, model: IntegerModel, bus_bits: int) -> None:
        self._model, self._sample = model, InputFrame(model.input, bus_bits)
        self._formats = {loadable: NumberFormats(model, loadable) for loadable in (False, True)}
        self._feed = cache(self._head_feed)
        self._front = cache(partial(front_memories, model.input, bus_bits))

    def _head_feed(self, width: int) -> HeadFeed:
        bus_bits = self._sample.bus_bits
        return feed_of(head_unit(self._formats[False], bus_bits=bus_bits, width=width))

    def plan(self, folding: Folding, loadable: bool) -> Plan:
        suited = folding.suited_to(self._model, self._sample)
        return Plan(self._formats[loadable], suited, self._feed(suited.drain))

    def shortage(self, found: Estimate, device: Device, widths: dict[str, int]) -> str | None:
        """What runs out, if anything. Stated lanes may pass the estimate by 10%."""
        if found.block_rams > device.block_rams:
            return f"{found.block_rams:,} block RAMs, and the {device.name} has {device.block_rams}"
        cells = found.luts + int(found.flip_flops * device.family.unpacked_flip_flops)
        share = _DENSE_UTILISATION if self._model.is_dense else device.family.max_utilisation
        if cells > (_STATED_UTILISATION if "lanes" in widths else share) * device.luts:
            return f"about {cells:,} logic cells, too many for the {device.name}'s {device.luts:,}"
        return None

    def holds(self, device: Device, widths: dict[str, int], loadable: bool | None) -> bool:
        return not self.shortage(self.nearest(device, widths, loadable), device, widths)

    def nearest(self, device: Device, widths: dict[str, int], loadable: bool | None) -> Fit:
        """Of the narrow cores, which are the smallest, the one that leaves the most room."""
        narrow = {"inputs_per_cycle": 1, "drain": 1} | widths
        plans = [
            self.plan(Folding(**{"lanes": lanes, "map_word": word} | narrow), loading)
            for loading in _choices(loadable)
            for lanes in ([widths["lanes"]] if "lanes" in widths else (1, 2, 4, 8, 16))
            for word in ([0] if self._model.is_dense else (2, 4, 8, 16))
        ]
        candidates = [each for plan in plans for each in self._placements(plan, device)]
        least = max(device.block_rams // 2, min(each.block_rams for each in candidates))
        fits = [self._built(each, device) for each in candidates if each.block_rams <= least]
        return min(
            fits,
            key=lambda fit: (
                bool(self.shortage(fit, device, widths)),
                max(fit.luts / device.luts, fit.block_rams / device.block_rams),
            ),
        )

    def best(self, device: Device, widths: dict[str, int], loadable: bool | None) -> Fit | None:
        for loading in _choices(loadable):
            candidates = list(self._candidates(device, widths, loading))
            whole = [c for c in candidates if c.large_weight_bits in (0, c.plan.row_bits)]
            # Rows in both kinds of RAM gain a dense core a lane or two, for most of its block RAM.
            for tier in (whole, candidates) if self._model.is_dense else (candidates,):
                if found := self._fastest(tier, device, widths):
                    return found
        return None

    def smallest(
        self, device: Device, widths: dict[str, int], loadable: bool | None, cycles: float
    ) -> Fit | None:
        """Of those that need at most so many `cycles` for each instant."""
        window = self._model.input.window
        assert window
        for loading in _choices(loadable):
            fast = [
                each
                for each in self._candidates(device, widths, loading)
                if self._rough_cycles(each, 1) <= _ROUGH_TOLERANCE * cycles * window.hop
            ]
            fast.sort(key=lambda each: _rough_size(each.plan, device))
            placed = (each for each in fast if self._is_first_placement_that_fits(each, device))
            fits = (
                fit
                for fit in map(partial(self._built, device=device), placed)
                if fit.cycles_per_instant <= cycles and not self.shortage(fit, device, widths)
            )
            if found := min(islice(fits, _SMALLEST_TRIED), key=lambda fit: fit.luts, default=None):
                return found
        return None

    def _fastest(
        self, candidates: list[_Candidate], device: Device, widths: dict[str, int]
    ) -> Fit | None:
        ranked = sorted((self._rough_cycles(each), n, each) for n, each in enumerate(candidates))
        fits: list[Fit] = []
        limit = float("inf")
        for cycles, _, candidate in ranked:
            if cycles > limit:
                break
            if not self._is_first_placement_that_fits(candidate, device):
                continue
            if not self.shortage(fit := self._built(candidate, device), device, widths):
                fits.append(fit)
                limit = min(limit, _ROUGH_TOLERANCE * cycles)
        least = min((fit.typical_cycles for fit in fits), default=0)
        fast = [fit for fit in fits if fit.typical_cycles <= _SPEED_TOLERANCE * least]
        return min(fast, key=lambda fit: (fit.luts, fit.block_rams), default=None)

    def _candidates(
        self, device: Device, widths: dict[str, int], loadable: bool
    ) -> Iterator[_Candidate]:
        """Those whose lanes alone, and whose large memories alone, leave room on the device."""
        options = {
            name: [1 << n for n in range(top.bit_length())] for name, top in MAX_WIDTHS.items()
        }
        options |= {"map_word": [0] if self._model.is_dense else options["map_word"][1:]}
        if self._model.is_dense and not device.family.widens_dense_cores:
            options |= {"inputs_per_cycle": [1], "drain": [1]}
        options |= {name: [width] for name, width in widths.items()}
        counts, seen = options.pop("lanes", None) or _lane_counts(self._model), set()
        for others in product(*options.values()):
            for lanes in counts:
                folding = Folding(lanes, *others)
                if (suited := folding.suited_to(self._model, self._sample)) in seen:
                    continue
                seen.add(suited)
                plan = self.plan(folding, loadable)
                if self.shortage(logic_of(lane_features(plan), device), device, widths):
                    break
                yield from (
                    c for c in self._placements(plan, device) if c.block_rams <= device.block_rams
                )

    def _is_first_placement_that_fits(self, candidate: _Candidate, device: Device) -> bool:
        """So the same widths always give the same core, as `--like` needs."""
        earlier = takewhile(candidate.__ne__, self._placements(candidate.plan, device))
        return all(self._built(each, device).block_rams > device.block_rams for each in earlier)

    def _rough_cycles(self, candidate: _Candidate, density: float = TYPICAL_DENSITY) -> int:
        return CycleModel(
            candidate.plan,
            self._sample,
            flush_to_sum=_USUAL_FLUSH_TO_SUM,
            large_maps=candidate.large_maps,
            density=density,
        ).rough_interval()

    def _built(self, candidate: _Candidate, device: Device) -> Fit:
        keywords: dict[str, Any] = asdict(candidate.plan.folding) | {
            "loadable": candidate.plan.loadable,
            "large_weight_bits": candidate.large_weight_bits,
            "large_maps": candidate.large_maps,
            "map_spill": candidate.map_spill,
        }
        network = FoldedCore(self._model, bus_bits=self._sample.bus_bits, **keywords)
        typical = network.cycle_model(TYPICAL_DENSITY).timing(
            network.router.activations, network.head, network.result
        )
        core = with_front_end(network, self._model.input, large_window=candidate.large_window)
        return Fit(
            **asdict(estimate(core, device)),
            **keywords,
            large_window=candidate.large_window,
            cycles=core.timing.interval,
            typical_cycles=core.timing_with(typical).interval,
            cycles_per_instant=core.cycles_per_instant,
        )

    def _placements(self, plan: Plan, device: Device) -> Iterator[_Candidate]:
        """The maps in block RAM; in large RAM; and there but for the bits that fill no column.

        With each, a sliding window lies in either. Loaded weights take the large RAM that is left.
        """
        words, width = (plan.maps.words, plan.maps.word * plan.maps.bits) if plan.maps else (0, 0)
        column = LARGE_RAM_SHAPE[1]
        for large in dict.fromkeys([0, width, width // column * column]):
            for large_window in (False, True)[: 1 + bool(self._model.input.window)]:
                front = self._front(plan.loadable, large_window).values()
                taken = sum(large_rams(each.depth, each.width) for each in front if each.large)
                if (left := device.large_rams - taken - large_rams(words, large)) < 0:
                    continue
                columns = left // plan.ways // large_rams(plan.rows, 1)
                bits = min(plan.row_bits, columns * column) * plan.loadable
                places = bits, bool(large), large and width - large
                memories = [*bulk_memories(plan, *places).values(), *front]
                blocks = sum(block_rams(each, device) for each in memories if not each.large)
                yield _Candidate(plan, *places, large_window, blocks)


def _rough_size(plan: Plan, device: Device) -> int:
    folding = plan.folding
    return logic_of(lane_features(plan), device).luts + _WIDTH_LUTS * (
        folding.drain + folding.map_word
    )


def _choices(loadable: bool | None) -> list[bool]:
    return [False, True] if loadable is None else [loadable]


def _lane_counts(model: IntegerModel) -> list[int]:
    """Those at which some layer takes one pass fewer, up to 16 passes, and some small ones."""
    widths = {layer.units for layer in model.layers}
    useful = {ceil_div(units, passes) for units in widths for passes in range(1, 17)}
    if not model.is_dense:
        useful = {count for count in useful if count % 4 == 0}
    # A wide drain needs lanes in multiples of its width.
    useful |= {ceil_div(count, 8) * 8 for count in useful}
    most = min(MAX_LANES, ceil_div(max(widths), 8) * 8)
    return sorted(n for n in useful | {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32} if n <= most)

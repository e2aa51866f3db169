"""From a graph and its samples to shift pairs: exactly where that can be, and else by rounding."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.errors import InputError, require
from shiftpair_golden.importing.coding import (
    Coded,
    by_channel,
    file_coded,
    fixed_point,
    raw_supply,
)
from shiftpair_golden.importing.exact import InexactError, exactly, has_few_bits
from shiftpair_golden.importing.feeding import Feed
from shiftpair_golden.importing.flows import Flow
from shiftpair_golden.importing.functions import MAX_LEVELS
from shiftpair_golden.importing.graph import COARSE_LEVELS, Graph, complete_spans, network_of
from shiftpair_golden.importing.samples import NEEDS_DATA, Samples
from shiftpair_golden.importing.scalings import Scaling
from shiftpair_golden.importing.trained import ImportedNetwork
from shiftpair_golden.model.heads import Head
from shiftpair_golden.nn.affine import Affine
from shiftpair_golden.nn.network import Network
from shiftpair_golden.options.importing import ImportOptions
from shiftpair_golden.progress import Progress
from shiftpair_golden.quantise.calibration import calibrated, calibrated_on
from shiftpair_golden.quantise.rounding import quantise
from shiftpair_golden.quantise.tuning import distilling
from shiftpair_golden.training.widening import Widths

_INPUT_NOISE = 0.01  # of the outputs' deviation: about what the hidden codes add


@dataclass(frozen=True)
class Conversion:
    """`flows` are the sums that `head` takes. `typical` are some of the `rows` to calibrate on.

    A head that always rounds says why in `why_inexact`.
    """

    why_inexact: ClassVar[str | None] = None

    graph: Graph
    flows: list[Flow]
    head: Head
    samples: Samples
    rows: Dataset
    typical: Dataset
    options: ImportOptions
    rng: np.random.Generator
    progress: Progress

    @property
    def _inputs(self) -> tuple[Graph, Feed, Scaling]:
        return self.graph, self.samples.feed, self.samples.scaling

    @property
    def _classes(self) -> int:
        return len(getattr(self.head, "labels", ()))

    def exact(self) -> tuple[ImportedNetwork, str | None]:
        """Also gives what was rounded after all. Raises `InexactError` with the reason for none."""
        options = self.options
        if not self.graph.is_quantised:
            raise InexactError("the file is in floating point")
        if self.why_inexact:
            raise InexactError(self.why_inexact)
        if options.exact is False or options.stated.keys() & {"hidden_bits", "epochs"}:
            raise InexactError("its options ask for rounding")
        if options.input_bits and self.samples.feed.rows.picture:
            raise InexactError("--input-bits rounds its pictures")
        coded = file_coded(*self._inputs)
        coded = coded or fixed_point(*self._inputs, options.input_bits or 16, self.samples.reach)
        tensors = self.graph.fused(self.flows, coded.supply, MAX_LEVELS, exact=True)
        if not (options.exact or has_few_bits(tensors)):
            raise InexactError("its weights have eight bits or more")
        assert coded.supply.span
        codes = range(int(coded.supply.span[0]), int(coded.supply.span[1]) + 1)
        found = exactly(tensors, codes, self._classes, table=coded.form.encoding == "table")
        if (bits := found.codebook.code_bits) > options.stated.get("weight_bits", bits):
            raise InexactError(f"its weights need codes of {bits} bits, above --weight-bits")
        form = coded.repeated(found.picks)
        trained = ImportedNetwork(
            input=form,
            network=found.network,
            codebooks=(found.codebook,) * len(found.network.layers),
            hidden_bits=options.hidden_bits,
            head=_with_values(self.head, found.of_sums),
            calibration=self.typical.inputs(form),
        )
        return trained, found.flaw

    def rounded(self, widths: Widths) -> ImportedNetwork:
        graph, bits, measured = self.graph, self.options.hidden_bits, len(self.typical) > 0
        own = {"hidden_bits": bits, "weight_bits": widths.weight_bits}
        if found := self._on_settled_codes(widths.input_bits):
            coded, (original, head) = found[0], self._balanced(found[1])
            codes = self.typical.inputs(coded.form) if measured else None
            form, network, head, of_sums = calibrated_on(coded.form, original, head, codes, **own)
        else:
            raw = raw_supply(*self._inputs)
            original, head = self._balanced(network_of(graph.fused(self.flows, raw, COARSE_LEVELS)))
            form, network, head, of_sums = calibrated(
                original, head, self.rows, self.typical, input_bits=widths.input_bits, **own
            )
        tune, codes = None, self.typical.inputs(form)
        if epochs := self.options.epochs:
            inputs = self.rows.inputs(form)
            sums = of_sums(original(inputs if found else self.rows.values))
            tune = distilling(
                network,
                inputs,
                bits,
                sums=sums,
                epochs=epochs,
                rng=self.rng,
                progress=self.progress,
            )
        books, tails = quantise(
            network, codes if measured else None, bits, widths.weight_bits, tune
        )
        return ImportedNetwork(
            input=form,
            codebooks=books,
            network=network,
            hidden_bits=bits,
            head=head,
            calibration=codes,
            tails=tails,
        )

    @property
    def is_dense(self) -> bool:
        return self.graph.function(self.flows, COARSE_LEVELS).network.is_dense

    def _on_settled_codes(self, bits: int | None) -> tuple[Coded, Network] | None:
        if not (coded := self._settled_codes(bits)):
            return None
        tensors = self.graph.fused(self.flows, coded.supply, COARSE_LEVELS)
        require(len(self.typical) or complete_spans(tensors), NEEDS_DATA)
        return coded, network_of(tensors)

    def _settled_codes(self, bits: int | None) -> Coded | None:
        """None where the quantiser may choose them: for a dense network, or for plain pixels."""
        if self.graph.entry or (self.samples.feed.rows.picture and not len(self.typical)):
            self.options.refuse("pictures with no --data", "input_bits")
            return file_coded(*self._inputs)
        if not len(self.typical):
            raise InputError(NEEDS_DATA)
        if self.rows.encoding != "table" or self.is_dense:
            return None
        exact = self.graph.function(self.flows, COARSE_LEVELS)
        wanted = exact(self.samples.feed(self.typical.values, self.samples.scaling))
        for width in [bits] if bits else [8, 12, 16]:
            coded = by_channel(*self._inputs, width)
            real = self.typical.inputs(coded.form) * coded.supply.gain + coded.supply.shift
            found = exact.network(real)
            if (found - wanted).std() <= _INPUT_NOISE * wanted.std(axis=0).mean():
                break
        return coded

    def _balanced(self, network: Network) -> tuple[Network, Head]:
        return network, self.head


class CornConversion(Conversion):
    why_inexact = "a corn head rounds its probabilities"


class ClassValueConversion(Conversion):
    def _balanced(self, network: Network) -> tuple[Network, Head]:
        """Values beside a class get weights of its size, since one codebook serves both."""
        sizes = np.abs(network.layers[-1].weights).max(axis=0)
        gains = (sizes[: self._classes].max() or 1) / np.where(sizes, sizes, 1)
        gains[: self._classes] = 1
        head = _with_values(self.head, Affine(1 / gains, 0 * gains))
        return Affine(gains, 0 * gains).after(network), head


def _with_values(head: Head, of_sums: Affine) -> Head:
    """The head whose values, which are the last sums, pass through this map first."""
    values = getattr(head, "values", ())
    gains, rises = (each[len(each) - len(values) :].tolist() for each in of_sums)
    scaled = tuple(
        each.model_copy(
            update={"scale": each.scale * gain, "offset": each.offset + each.scale * rise}
        )
        for each, gain, rise in zip(values, gains, rises, strict=True)
    )
    return head.model_copy(update={"values": scaled}) if values else head

"""Cores such as users build, with random numbers in them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shiftpair_golden.data.dataset import Column, Dataset, raster_format
from shiftpair_golden.data.formats import binary_format, scaled_format
from shiftpair_golden.data.raw import with_front_end
from shiftpair_golden.model.activations import Table
from shiftpair_golden.model.connections import TensorShape, Window
from shiftpair_golden.model.heads import ClassHead, DecisionHead, Head, Scale, ValueHead
from shiftpair_golden.model.input_format import Box, InputFormat, Sliding
from shiftpair_golden.model.integer_model import IntegerModel, Layer
from shiftpair_golden.model.shift_pairs import power_codebook, window_codebook
from shiftpair_golden.nn.network import Network
from shiftpair_golden.options.export import ImportedExport
from shiftpair_golden.options.training import TrainOptions
from shiftpair_golden.ordinal.targets import quantity_near
from shiftpair_golden.quantise.export import integer_layers
from shiftpair_golden.tasks.catalogue import task_of
from shiftpair_golden.tasks.ordinal import thermometric_head
from shiftpair_golden.tasks.task import Calibration


def random_core(seed: int) -> tuple[IntegerModel, dict[str, Any]]:
    """A model of any kind, and options for its core. Two in five have feature maps."""
    rng = np.random.default_rng(seed)

    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    dense = seed % 5 < 3
    model = _dense_model(rng, pick) if dense else _convolutional_model(rng, pick)
    ways = pick(1, 1, 1, 2, 4) if dense else pick(1, 2, 2, 4)
    return model, {
        "lanes": pick(1, 2, 3, 4, 6, 8, 12, 20)
        if dense and ways == 1
        else pick(2, 4, 8, 16 // ways),
        "inputs_per_cycle": ways,
        "drain": pick(1, 1, 2, 4),
        "map_word": pick(2, 4, 8, 16),
        "bus_bits": pick(8, 32, 32),
        "loadable": pick(False, False, True),
    }


def random_front_end(seed: int) -> tuple[IntegerModel, dict[str, Any]]:
    """Before the least of networks: a box, or a table or a recording with ramps or thresholds."""
    rng = np.random.default_rng(seed)
    columns = tuple(Column(name=f"x{n}") for n in range(rng.integers(1, 12)))
    window = Sliding(period=None, length=int(rng.choice([8, 32])), hop=4) if seed % 2 else None
    values = rng.standard_t(
        rng.choice([2, 30]), (500, len(columns) * (window.length if window else 1))
    )
    values = np.rint(values * 10 ** rng.uniform(1, 5)).clip(-8e6, 8e6)
    rows = Dataset(
        encoding="windows" if window else "table",
        columns=columns,
        values=values,
        truth=values[:, :0],
        window=window,
    )
    form = binary_format(rows) if seed % 5 == 2 else scaled_format(rows, int(rng.choice([8, 12])))
    form = with_front_end(form, rows, TrainOptions())
    if seed % 6 == 4:
        form = raster_format(Box(picture=(int(rng.integers(16, 129)),) * 2, raster=(32, 20)))
    codes = np.ones((form.size, 2), int)
    layer = Layer(codebook=power_codebook(0), weight_codes=codes, bias=codes[0], activation=None)
    model = IntegerModel(input=form, layers=(layer,), head=ClassHead(labels=("a", "b")))
    return model, {"lanes": 1, "bus_bits": int(rng.choice([16, 32, 32])), "loadable": seed % 3 == 0}


def _dense_model(rng: np.random.Generator, pick: Callable[..., Any]) -> IntegerModel:
    bits = pick(1, 1, 4, 8, 8)
    size = int(rng.integers(40, 300) if bits == 1 else rng.integers(4, 40))
    form = InputFormat(size=size, bits=bits, signed=bits > 1)
    hidden = rng.integers(6, 48, pick(1, 1, 2)).tolist()
    head: Head
    kind, outputs = (
        pick("ordinal", "ordinal", "ordinal", "class", "value", "mixture"),
        pick(2, 3, 10),
    )
    if kind == "ordinal":
        power, count = pick(1, 1, 1.5), pick(1, 1, 2, 12)
        levels = [np.arange(rng.integers(3, 17)) ** power for _ in range(count)]
        head = thermometric_head([quantity_near("y", each) for each in levels], pick(3, 5, 9, 17))
        outputs = sum(head.sizes)
    elif kind == "mixture":
        classes = tuple(np.repeat(np.arange(outputs), pick(4, 10)).tolist())
        head = DecisionHead(labels=("c",) * outputs, classes=classes, reject_below=50)
        hidden, outputs = [], len(classes)
    elif kind == "class":
        head = ClassHead(labels=("c",) * outputs, reject_below=50)
    else:
        head = ValueHead(values=(Scale(name="y", scale=1),) * outputs)
    activation, centre = pick("relu", "relu", "sigmoid"), np.zeros(size)
    network = Network.random(
        centre, [*hidden, outputs], rng, activation=activation, input_scale=form.unit
    )
    for layer in network.layers:
        layer.bias[:] = rng.normal(size=len(layer.bias))
    books = network.best_codebooks(pick(8, 8, 4))
    layers, unit = integer_layers(network, books, pick(2, 4, 6, 8))
    inputs, exporting = None, ImportedExport(reject_pct=0)
    if kind == "ordinal":
        inputs, exporting = (
            rng.integers(0, 2, (50, size)),
            ImportedExport(variance=pick(True, False)),
        )
    return task_of(head).export(form, layers, Calibration(inputs, unit), exporting)


def _convolutional_model(rng: np.random.Generator, pick: Callable[..., Any]) -> IntegerModel:
    """As training gives, with 4 bits and one term; or as an import does, with 8 and a pair."""
    imported = pick(True, False)
    bits, book = (8, window_codebook(0)) if imported else (4, power_codebook(0))
    input_shape = shape = TensorShape(pick(16, 28, 49), pick(1, 10, 20), pick(1, 1, 3))
    form = InputFormat(size=shape.size, bits=pick(8, 8 if imported else 1))
    layers: list[Layer] = []

    def add(inputs: int, units: int, last: bool = False, **connections: Any) -> None:
        table = Table(
            shift=4 if imported else pick(5, 6, 7), first=0, entries=tuple(range(1 << bits))
        )
        layers.append(
            Layer(
                codebook=book,
                weight_codes=rng.integers(0, len(book.pairs), (inputs, units)),
                bias=rng.integers(-999, 999, units),
                channel_shifts=rng.integers(0, 7, units) if imported and not last else None,
                activation=None if last else table,
                **connections,
            )
        )

    for number in range(pick(2, 3, 4, 8)):
        kind = pick("full", "full", "residual", "depthwise", "max pool") if number else "full"
        step = 2 if kind in ("full", "max pool") and shape.rows > 3 else 1
        window = Window.same(shape, (pick(3, 3, 5), min(3, shape.columns)), (step, step))
        units = pick(8, 16) if kind == "full" else shape.channels
        if kind in ("full", "residual"):
            added = number if kind == "residual" else None
            add(window.taps * shape.channels, units, window=window, residual=added)
        else:
            add(window.taps if kind == "depthwise" else 1, units, window=window, operation=kind)
        shape = TensorShape(*window.output_size(shape), units)
    add(shape.size, 10, last=True)
    head = ClassHead(labels=("c",) * 10, reject_below=50)
    return IntegerModel(input=form, layers=tuple(layers), head=head, input_shape=input_shape)

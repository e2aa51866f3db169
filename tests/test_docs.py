"""The manual, held to the code. test_acceptance.py runs the tutorial."""

import json
import re
import shlex
import zlib

import numpy as np
import pandas as pd
import pytest
from amaranth.sim import Simulator
from typer.main import get_command

from scripts import options_page
from shiftpair.cli.app import app
from shiftpair_golden.model.connections import Window
from shiftpair_hw.axi import AxiCore
from shiftpair_hw.boards.catalogue import BOARDS
from shiftpair_hw.bus.registers import IDENTITY, REGISTERS, STATUS_BITS
from shiftpair_hw.devices.catalogue import DEVICES
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.generate import generate
from shiftpair_hw.output.manifest import Manifest
from tests.support.graph_models import Outline, graph_model
from tests.support.manual import PAGES, ROOT, blocks, commands
from tests.support.models import random_decision_model, random_model

COMMANDS = get_command(app).commands


def text_of(page):
    return (ROOT / page).read_text("utf-8")


@pytest.mark.slow
def test_the_manuals_python_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in ("usage", "core", "formats"):
        for code in blocks(f"docs/{page}.md", "python"):
            exec(code, names := {})
    assert "(5, 20) [7 2 1 0 4]" in capsys.readouterr().out
    assert "module reader(" in (tmp_path / "reader/rtl/reader.v").read_text()
    table = pd.read_csv("reader/weights.csv")
    assert f"`{','.join(table)}`" in text_of("docs/formats.md")
    assert (names["weights"][table.input, table.unit] == table.weight).all()


def test_every_link_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            titles = re.findall(r"(?m)^#+ (.*)", text_of(target).lower()) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
            assert anchor in anchors, (page.name, file, anchor)


def test_the_manuals_registers_are_the_cores():
    text = text_of("docs/firmware.md")
    assert re.findall(r"(?m)^\| 0x(\w+) \| `(\w+)` \| (.*?) \|", text) == [
        (f"{4 * n:02X}", name, each.access) for n, (name, each) in enumerate(REGISTERS.items())
    ]
    assert re.findall(r"(?m)^\| \d \| `(\w+)`", text) == list(STATUS_BITS)
    assert f"0x{IDENTITY:08X}" in text


def test_the_page_of_options_follows_from_their_models():
    assert options_page.PAGE.read_text() == options_page.page()


def test_the_readme_lists_every_page_and_its_commands_are_the_manuals():
    listed = re.findall(r"(?m)^\| \[.*\]\((.*?)\)", text_of("README.md"))
    assert sorted(ROOT / name for name in listed) == PAGES[1:]
    own = commands("README.md")
    assert own
    shown = [line for page in ("tutorial", "import") for line in commands(f"docs/{page}.md")]
    assert own == [line for line in shown if line in own]


def test_every_command_in_the_manual_parses():
    lines = [line for page in PAGES for line in commands(page) if line.startswith("shiftpair ")]
    assert lines
    for line in lines:
        _, name, *arguments = shlex.split(line, comments=True)
        COMMANDS[name].make_context(name, arguments)


def test_every_command_option_device_and_board_is_in_the_manual():
    words = set(re.findall(r"[\w-]+", " ".join(map(text_of, PAGES))))
    options = [option for command in COMMANDS.values() for option in command.params]
    flags = {flag for option in options for flag in option.opts if flag.startswith("--")}
    assert {*COMMANDS, *flags - {"--output"}, *DEVICES, *BOARDS} - words == set()
    helped = set(re.findall(r"[\w-]+", " ".join(option.help or "" for option in options)))
    assert {*DEVICES, *BOARDS} - helped == set()


@pytest.mark.parametrize(
    "model",
    [random_model(variance_bits=8), random_decision_model(rule="features")],
    ids=["thermometric", "decision"],
)
def test_ports_keys_and_the_weight_image_are_as_described(model):
    files = generate(model, CoreOptions(lanes=3, loadable=True))
    core = Manifest.model_validate_json(files["manifest.json"])
    ports = re.findall(r"(?m)^\| `(\w+)` \| (\w+put) \| (\d+) \|", text_of("docs/core.md"))
    assert ports == [(port.name, port.direction, str(port.bits)) for port in core.ports]
    keys = re.findall(r'"(\w+)":', core.model_dump_json(exclude={"result": {"status_codes"}}))
    keys += re.findall(r'"(\w+)":', json.dumps(model.model_dump(mode="json", context={})))
    assert set(keys) - set(re.findall(r"[`.](\w+)", text_of("docs/formats.md"))) == set()
    assert files["weights.bin"] == image_by_the_manual(model, core)


@pytest.mark.slow
def test_the_keys_and_the_weight_image_of_a_model_with_maps_are_as_described():
    window = Window(kernel=(2, 2), stride=(1, 2), dilation=(2, 1), padding=((1, 1), (0, 1)))
    outlines = [
        Outline(6, window, activation="channel comparators", signed=True, shifted=True),
        Outline(window=Window.same((4, 2, 6), (3, 1)), operation="depthwise", residual=1),
        Outline(3, source=2),
    ]
    model = graph_model((4, 3, 3), outlines)
    files = generate(model, CoreOptions(lanes=4, inputs_per_cycle=2, drain=2, loadable=True))
    keys = re.findall(r'"(\w+)":', json.dumps(model.model_dump(mode="json", context={})))
    assert set(keys) - set(re.findall(r"[`.](\w+)", text_of("docs/formats.md"))) == set()
    core = Manifest.model_validate_json(files["manifest.json"])
    assert (core.inputs_per_cycle, core.drain) == (2, 2)
    assert files["weights.bin"] == image_by_the_manual(model, core)


def packed(values, bits, slots):
    return sum(int(each) % 2**bits << n * bits for n, each in enumerate(values)), bits * slots


def runs(order, count):
    return [list(order[first : first + count]) for first in range(0, len(order), count)]


def bias_bits(model):
    sizes = []
    for layer, codes in zip(model.layers, model.input_ranges, strict=True):
        reads = layer.inputs * layer.terms_per_weight
        sizes += [reads * np.abs(layer.codebook.values).max() * max(-codes[0], codes[-1])]
        sizes += [layer.bias.max(), ~layer.bias.min()]
    return int(max(sizes)).bit_length() + 1


def image_by_the_manual(model, core):
    sum_bits, code_bits = core.probes.sum_bits, core.weight_row_bits // core.lanes
    layers, words = list(zip(model.layers, core.layers, core.probes.unit_orders, strict=True)), []
    for way in range(ways := core.inputs_per_cycle):
        for layer, plan, order in layers:
            full = layer.operation == "full"
            codes = np.pad(layer.weight_codes, ((0, -layer.inputs % ways * full), (0, 1)))
            own = codes[way::ways] if full else codes * (way == 0)
            for units in runs(order, plan.pass_units):
                words += [packed(row, code_bits, core.lanes) for row in own[:, units]]
    shift_bits = 4 * any(layer.channel_shifts is not None for layer in model.layers)
    bits = sum_bits - 1 if model.is_dense else bias_bits(model)
    for layer, plan, order in layers:
        shifts = 0 if layer.channel_shifts is None else layer.channel_shifts << bits
        fields = np.append(layer.bias % 2**bits + shifts, 0)
        words += [packed(fields[n], bits + shift_bits, core.drain) for n in runs(order, plan.drain)]
    for layer, plan, order in layers:
        if getattr(rule := layer.activation, "kind", None) == "channel comparators":
            tables = [rule.thresholds[units].ravel() for units in runs(order, plan.drain)]
            words += [packed(table, sum_bits + 1, len(table)) for table in tables]
            continue
        words += [(each, sum_bits + 1) for each in getattr(rule, "thresholds", ())]
        words += [(rule.gap, sum_bits)] if hasattr(rule, "gap") else []
    if quantities := core.result.quantities:
        square = max(int(np.ptp(each.levels)) for each in quantities) ** 2
        bits = (square << model.head.variance_bits).bit_length()
        words += [(-1 if q.reject_above is None else q.reject_above, bits) for q in quantities]
    else:
        words.append((core.result.reject_below, sum_bits + 1))
    body = bytes.fromhex(core.loader.signature)
    body += b"".join((word % 2**bits).to_bytes(-(-bits // 8), "little") for word, bits in words)
    return body + zlib.crc32(body).to_bytes(4, "little")


def test_the_timing_diagram_is_what_the_core_does():
    """The diagram's inputs drive a core, whose outputs must be the diagram's."""
    header, *rows = blocks("docs/core.md", "text")[0].splitlines()
    cycles = {found[0]: found.start() + 1 for found in re.finditer(r"(?<= )\S+", header)}
    drawn = {row.split()[0]: row for row in rows if not re.match(r"clk|\w+_tdata", row)}
    top = AxiCore(FoldedCore(random_model(inputs=6, bits=8, hidden=(3,), sizes=(2,))))

    def tick(ctx):
        ctx.set(top.clk, 1)
        ctx.set(top.clk, 0)

    async def bench(ctx):
        for cycle, column in cycles.items():
            for _ in range(100 if cycle == "n" else 0):
                if not ctx.get(top.m_axis_tvalid):
                    tick(ctx)
            levels = {name: "_‾".find(row[column]) for name, row in drawn.items()}
            for name, level in levels.items():
                if level >= 0 and top.signature.members[name].flow.name == "In":
                    ctx.set(getattr(top, name), level)
                assert level in (-1, ctx.get(getattr(top, name))), (name, cycle)
            tick(ctx)

    assert (len(cycles), len(drawn)) == (9, 7)
    simulator = Simulator(top)
    simulator.add_testbench(bench)
    simulator.run()

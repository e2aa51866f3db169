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

from shiftpair.cli.app import app
from shiftpair_hw.axi import AxiCore
from shiftpair_hw.boards.catalogue import BOARDS
from shiftpair_hw.devices.catalogue import DEVICES
from shiftpair_hw.folded.core import FoldedCore
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.generate import generate
from shiftpair_hw.output.manifest import Manifest
from tests.support.manual import PAGES, ROOT, blocks, commands
from tests.support.models import random_decision_model, random_model

COMMANDS = get_command(app).commands


def text_of(page):
    return (ROOT / page).read_text("utf-8")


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


def test_the_readme_lists_every_page_and_its_commands_are_the_tutorials():
    listed = re.findall(r"(?m)^\| \[.*\]\((.*?)\)", text_of("README.md"))
    assert sorted(ROOT / name for name in listed) == PAGES[1:]
    own = commands("README.md")
    assert own
    assert own == [line for line in commands("docs/tutorial.md") if line in own]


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


def image_by_the_manual(model, core):
    sum_bits, code_bits = core.probes.sum_bits, core.weight_row_bits // core.lanes
    layers = list(zip(model.layers, map(list, core.probes.unit_orders), strict=True))
    words = [
        (sum(code << lane * code_bits for lane, code in enumerate(row)), core.weight_row_bits)
        for layer, order in layers
        for first in range(0, layer.units, core.lanes)
        for row in layer.weight_codes[:, order[first : first + core.lanes]].tolist()
    ]
    words += [(int(bias), sum_bits - 1) for layer, order in layers for bias in layer.bias[order]]
    for rule in (layer.activation for layer in model.layers):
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

    assert (len(cycles), len(drawn)) == (11, 7)
    simulator = Simulator(top)
    simulator.add_testbench(bench)
    simulator.run()

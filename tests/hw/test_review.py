"""What a reviewer asks of the Verilog: two linters pass, and it explains itself."""

import re
import subprocess

import pytest
from pyslang.driver import Driver

from tests.support.designs import seeded_designs, wide_designs
from tests.support.front_ends import fronted_designs
from tests.support.map_designs import MAP_DESIGNS

# A net that the generator did not name is called after what it serves, and its operation.
UNNAMED = (
    r"(?!layer\d+_sum|probe_)\w+_(sum|difference|choice|entry|shifted|match|less|when|bits)(_?\d+)?"
)


def on(bus, design):
    design.options.update(bus=bus, bus_bits=32)
    return design


DESIGNS = {
    "loadable": lambda: on("axi-lite", seeded_designs([2])[0]),
    "unrolled": lambda: on("spi", seeded_designs([1])[0]),
    "maps": lambda: MAP_DESIGNS["block"],
    "front end": lambda: on("wishbone", fronted_designs([2])[0]),
}
MORE = [lambda n=n, of=of: of([n])[0] for of in (seeded_designs, wide_designs) for n in range(18)]


@pytest.fixture(
    scope="module",
    params=[
        *(pytest.param(make, id=name) for name, make in DESIGNS.items()),
        *(pytest.param(make, marks=pytest.mark.regression) for make in MORE),
    ],
)
def source(request, tmp_path_factory):
    return request.param().dut(tmp_path_factory.mktemp("review"), 1).sources[0]


def verilators_warnings(path):
    command = ["verilator", "--lint-only", "-Wall", path]
    return subprocess.run(command, capture_output=True, text=True).stderr


def slang_accepts(path):
    driver = Driver()
    driver.addStandardArgs()
    assert driver.parseCommandLine(f"slang -Werror -Wwidth-trunc -Wport-width-trunc {path}")
    assert driver.processOptions()
    return driver.parseAllSources() and driver.runFullCompilation(quiet=True)


def test_both_linters_pass_and_would_show_a_width_error(source, tmp_path):
    assert verilators_warnings(source) == ""
    assert slang_accepts(source)
    narrowed = re.sub(r"\n  wire \[[2-9]:0\]( \w+ =)", r"\n  wire [1:0]\1", source.read_text())
    (wrong := tmp_path / source.name).write_text(narrowed)
    assert "%Warning-WIDTH" in verilators_warnings(wrong)
    assert not slang_accepts(wrong)


def test_the_only_waiver_is_one_line_long(source):
    text = source.read_text()
    one_line = r"// verilator lint_off (DECLFILENAME)\nmodule .*// verilator lint_on \1\n"
    assert "lint_off" not in re.sub(one_line, "", text)


def test_each_module_says_what_it_does_and_the_top_explains_its_ports(source):
    text = source.read_text()
    opened = re.findall(r"(?m)((?:^//.*\n)*)^module (\w+)", text)
    for comment, name in opened:
        assert re.match(rf"(?s)// {name}: \S.*\n// Protocol: \S.*\n// Latency: \S", comment), name
    ports = text[text.index("\nmodule ") : text.index("\n);")].splitlines()[2:]
    assert ports
    assert text.isascii()
    assert all(re.search(r"  // \w", line) for line in ports)


def test_at_most_a_twentieth_of_the_nets_have_no_name_of_their_own(source):
    text = re.sub(r"(?s)`ifdef FORMAL.*?`endif", "", source.read_text())
    nets = re.findall(r"\b(?:wire|reg) +(?:signed )?(?:\[\d+:0\] )?(\w+)", text)
    unnamed = [net for net in nets if re.fullmatch(UNNAMED, net)]
    assert not [net for net in nets if re.fullmatch(r"_?[a-z]?_?\d+_", net)]
    assert len(unnamed) <= len(nets) / 20, unnamed

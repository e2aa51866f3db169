"""The files beside the Verilog, each in the tool that it is for."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import yaml

from shiftpair.hand_over.files import c_header, hand_over_files
from shiftpair.hand_over.header_check import changed_pieces
from shiftpair_golden.data.dataset import Dataset, columns_of
from shiftpair_golden.data.ranges import outside_range
from shiftpair_golden.errors import InputError
from shiftpair_golden.model.connections import TensorShape
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.input_format import InputFormat, OneHot, Scaled, Thermometer
from shiftpair_hw.options import CoreOptions
from shiftpair_hw.output.generate import generate
from shiftpair_sim.packing import pack_results, pack_samples
from tests.support.files import dut_in
from tests.support.graph_models import Outline, convolution, graph_model
from tests.support.models import random_decision_model, random_model, random_plain_model

WORDS = ("*/", "</script>", '"', "\\", "??/", "module", "température", "a\nb", "%s é1")
TABLE = (
    Scaled(name=WORDS[0], knots=(-1e-6, 0.1, 0.3, 7e9), codes=(-255, -3, 4, 255)),
    OneHot(name=WORDS[3], categories=WORDS, hot=128),
    Thermometer(name=WORDS[6], thresholds=(-2.5, 0.1, 1 / 3), span=(-3, 7)),
    Scaled(name=WORDS[4], knots=(0, 1), codes=(-127, 127)),
)


def revised(value, **changes):
    return value.model_copy(update=changes)


def table_model():
    model = random_model(
        inputs=14, bits=9, signed=True, hidden=[3], sizes=[8, 2], equal=False, variance_bits=10
    )
    first, second = model.head.quantities
    quantities = (revised(first, labels=WORDS), revised(second, name='"', scale=0.3, offset=-7.1))
    form = InputFormat(size=14, bits=9, signed=True, encoding="table", columns=TABLE)
    return revised(model, input=form, head=revised(model.head, quantities=quantities))


def picture_model():
    model = random_decision_model(inputs=24, features=True)
    rule = Thermometer(name="pixel", thresholds=(40, 127.5), span=(0, 200))
    form = InputFormat(
        size=24, bits=1, encoding="pixels", columns=[rule], picture=TensorShape(2, 2, 3)
    )
    return revised(model, input=form, head=revised(model.head, labels=WORDS[:3]))


def map_model():
    layers = [convolution(2, stride=2), convolution(2, 1, residual=1), Outline(3)]
    return graph_model((4, 3, 2), layers, head="class and values")


CORES = {
    "maps": (map_model, {"inputs_per_cycle": 2}),
    "table": (table_model, {"bus_bits": 16, "aresetn": True}),
    "picture": (picture_model, {"bus_bits": 8, "loadable": True}),
    "values": (lambda: random_plain_model("value"), {"bus_bits": 128}),
    "unrolled": (lambda: random_plain_model("class"), {"unrolled": True, "lanes": None}),
}


@pytest.fixture(scope="module")
def cores(tmp_path_factory):
    """All in one folder, as in a chip that holds several."""
    folder, made = tmp_path_factory.mktemp("rtl"), {}
    for name, (model, options) in CORES.items():
        key = f"{name}_core"
        made[name] = dut_in(folder, model(), name=key, **({"lanes": 4} | options))
        for file, text in hand_over_files(made[name], 48).items():
            (folder / file).write_text(text, encoding="ascii")
    return made


def run_c(dut, folder, body):
    """The lines that `body` prints, which must be the same in C and in C++."""
    headers = "".join(f'#include "{name}_core.h"\n' for name in [*CORES, "table"])
    (folder / "main.c").write_text(f"#include <stdio.h>\n{headers}int main(void) {{ {body} }}\n")
    printed = set()
    for compiler in ("cc -std=c99", "c++ -std=c++11 -x c++"):
        flags = "-Wall -Wextra -Werror -pedantic -Wshadow -o main main.c -I"
        subprocess.run([*f"{compiler} {flags}".split(), dut.rtl], cwd=folder, check=True)
        printed.add(subprocess.run(folder / "main", capture_output=True, check=True).stdout)
    (text,) = printed
    return text.decode().split("\0")[:-1]


def braces(rows):
    return repr(np.asarray(rows).tolist()).replace("[", "{").replace("]", "}")


def show(form, *values):
    return "".join(f'printf("{form}%c", {value}, 0);' for value in values)


def raw_rows(form, rng):
    if form.picture:
        values = rng.choice([0, 39, 40, 127, 128, 255], (20, form.picture.size))
        return Dataset(encoding="pixels", picture=form.picture, values=values, truth=values[:, :0])
    halves = (np.arange(254) + 0.5) / 254
    ties = np.concatenate([halves, np.nextafter(halves, 0), [-1, 0, 1, 2]])
    edges = [-1e300, -2.5, -1e-6, 0.1, 0.3, 1 / 3, 7e9, 1e300, *rng.normal(0.2, 0.2, 30), 3e9]
    columns = [rng.choice(each, len(ties)) for each in (edges, len(WORDS), edges)]
    values = np.column_stack([*columns, ties])
    return Dataset(columns=columns_of(form), values=values, truth=values[:, :0])


@pytest.mark.parametrize(("name", "raw_type"), [("table", "double"), ("picture", "uint8_t")])
def test_the_header_makes_the_same_frames_from_raw_values(cores, name, raw_type, rng, tmp_path):
    dut, core = cores[name], f"{name}_core"
    rows = raw_rows(dut.model.input, rng)
    body = f"""
        static const {raw_type} raw[][{rows.values.shape[1]}] = {braces(rows.values)};
        {core}_code codes[{core.upper()}_INPUTS];
        uint8_t frame[{core.upper()}_SAMPLE_BYTES];
        for (int row = 0; row < {len(rows)}; row++) {{
            if ({core}_encode(raw[row], codes) > 0) return 1;
            {core}_pack(codes, frame);
            for (size_t at = 0; at < sizeof frame; at++) {show("%d", "frame[at]")}
        }}"""
    frames = pack_samples(dut.manifest.sample, rows.inputs(dut.model.input))
    assert list(map(int, run_c(dut, tmp_path, body))) == frames.ravel().tolist()


def test_the_header_and_predict_flag_the_same_values(cores, tmp_path):
    form, rows, expected = cores["table"].model.input, [], []
    assert (TABLE[2].limits, TABLE[3].limits) == ((-4, 8), (-0.1, 1.1))
    for column in (0, 2, 3):
        for limit, away in zip(TABLE[column].limits, (-np.inf, np.inf), strict=True):
            for value, flag in ((limit, 0), (np.nextafter(limit, away), -1 - column)):
                rows.append([value if place == column else 0 for place in range(4)])
                expected.append(flag)
    values = np.array(rows)
    outside = outside_range(
        Dataset(columns=columns_of(form), values=values, truth=values[:, :0]), form
    )
    numbers = {rule.name: -number for number, rule in enumerate(TABLE, 1)}
    assert sum(numbers[name] * flags for name, flags in outside.items()).tolist() == expected
    body = f"table_core_code codes[TABLE_CORE_INPUTS]; double raw[][4] = {braces(values)};"
    body += show("%d", *(f"table_core_encode(raw[{n}], codes)" for n in range(len(rows))))
    body += "picture_core_code bits[PICTURE_CORE_INPUTS]; uint8_t pixels[12] = {0};"
    for shade in (220, 221):
        body += f"pixels[5] = {shade};" + show("%d", "picture_core_encode(pixels, bits)")
    assert list(map(int, run_c(cores["table"], tmp_path, body))) == [*expected, 0, -6]
    form, pixels = cores["picture"].model.input, np.eye(2, 12, dtype=np.uint8) * [[220], [221]]
    pictures = Dataset(encoding="pixels", picture=form.picture, values=pixels, truth=pixels[:, :0])
    assert outside_range(pictures, form)["pixel"].tolist() == [False, True]


@pytest.mark.parametrize("name", CORES)
def test_an_edited_header_is_judged_by_its_code(cores, name):
    core = cores[name].manifest
    header, macro = c_header(core), f"{core.name.upper()}_INPUTS"
    harmless = "// mine\n" + header.replace("    ", "\t").replace(
        "\n\n", "\n/* a note */ int mine;\n"
    )
    assert changed_pieces(harmless, core) == []
    assert changed_pieces(re.sub(rf"(#define {macro} .*)", r"\1 + 1", header), core) == [macro]
    assert changed_pieces(header.replace("* 256", "* 2560"), core) == [f"{core.name}_little_endian"]


def test_the_header_keeps_users_words_and_refuses_bad_values(cores, tmp_path):
    words = [f'"{"".join(f"{chr(92)}x{byte:x}" for byte in word.encode())}"' for word in WORDS]
    body = "table_core_code codes[TABLE_CORE_INPUTS]; volatile double zero = 0;"
    body += "double bad[][4] = {{0, -1, 0, 0}, {0, 9, 0, 0}, {0, .5, 0, 0}, {0, 0, 0, zero/zero}};"
    body += show("%s", *(f"table_core_column_name({n})" for n in range(4)))
    body += show("%s", "table_core_target_name(1)")
    body += show("%d", *(f"table_core_category(1, {word})" for word in [*words, '"other"']))
    body += show("%d", *(f"table_core_encode(bad[{n}], codes)" for n in range(4)))
    numbers = [*range(len(WORDS)), -1, 2, 2, 2, 4]
    expected = [*(rule.name for rule in TABLE), '"', *map(str, numbers)]
    assert run_c(cores["table"], tmp_path, body) == expected


def test_the_header_and_the_data_sheet_state_a_maps_shape_and_the_layers(cores, tmp_path):
    macros = (f"MAPS_CORE_INPUT_{name}" for name in ("ROWS", "COLUMNS", "CHANNELS"))
    assert run_c(cores["maps"], tmp_path, show("%d", *macros)) == ["4", "3", "2"]
    page = generate(map_model(), CoreOptions(lanes=4, inputs_per_cycle=2))["datasheet.md"].decode()
    for text in (
        "is input `(r * 3 + c) * 2 + k`",
        "The weights are 2 ROMs, each of 14 words of 24 bits",
        "| 1 | 3x3 convolution, stride 2x2, padding 1 | 4x3x2 | 2x2x2 | 3 | 1 |",
        "| 2 | 1x1 convolution, plus layer 1 | 2x2x2 | 2x2x2 |",
        "The classes are, from 0: 0; 1.",
        "| 0 | v0 | 0 + 0.5 * `value` |",
    ):
        assert text in page


def meanings(name, head, fields):
    """C expressions of `frame`, with what each should give for every sample."""
    if name == "values":
        return {"real_value(frame, 1)": head.real_values(fields["value"])[:, 1]}
    if name == "maps":
        return {
            "class_label(frame)": np.array(head.labels)[fields["class"][:, 0]],
            "real_value(frame, 0)": head.value_head.real_values(fields["value"])[:, 0],
        }
    if name == "unrolled":
        return {"class_label(frame)": np.array(head.labels)[fields["class"][:, 0]]}
    if name == "picture":
        return {
            "class_label(frame)": np.array(head.labels)[fields["class"][:, 0]],
            "feature(frame, 9)": fields["features"][:, 1] >> 1 & 1,
        }
    return {
        "real_mean(frame, 1)": head.real_values(fields["mean"])[:, 1],
        "real_variance(frame, 1)": head.real_variances(fields["variance"])[:, 1],
        "level_label(frame, 0)": np.array(WORDS)[fields["level"][:, 0]],
        "level_label(frame, 1) == NULL": np.ones(len(fields["level"])),
    }


@pytest.mark.parametrize("name", CORES)
def test_the_header_reads_every_field(cores, name, tmp_path):
    dut = cores[name]
    form, count = dut.manifest.result, len(dut.inputs)
    fields = evaluate(dut.model, dut.inputs) | {"status": np.arange(count)[:, None] % 3}
    wanted = meanings(name, dut.model.head, fields) | {
        f"read_{field.name}(frame, {index})": fields[field.name][:, index]
        for field in form.fields
        for index in range(field.count)
    }
    shown = "".join(
        show("%s", f"{name}_core_{call}")
        if values.dtype.kind == "U"
        else show("%.17g", f"(double)({name}_core_{call})")
        for call, values in wanted.items()
    )
    body = f"""
        static const uint8_t frames[][{form.frame_bytes}] = {braces(pack_results(form, fields))};
        for (int row = 0; row < {count}; row++) {{ const uint8_t *frame = frames[row]; {shown} }}"""
    printed = np.reshape(run_c(dut, tmp_path, body), (count, len(wanted)))
    for got, values in zip(printed.T, wanted.values(), strict=True):
        words = values.dtype.kind == "U"
        expected = list(values) if words else pytest.approx(list(values), rel=1e-14)
        assert list(got if words else got.astype(float)) == expected


def run_bench(folder, core):
    """Compiles the files that the FuseSoC core lists. Gives the exit status and the verdicts."""
    described = yaml.safe_load((folder / f"{core}.core").read_text())
    target = described["targets"]["sim"]
    listed = [file for each in target["filesets"] for file in described["filesets"][each]["files"]]
    sources = [file for file in listed if isinstance(file, str)]
    command = ["iverilog", "-g2005", "-s", target["toplevel"], "-o", "bench", *sources]
    subprocess.run(command, cwd=folder, check=True)
    done = subprocess.run(["vvp", "-n", "bench"], cwd=folder, capture_output=True, text=True)
    return done.returncode, re.findall(r"^(?:PASS|FAIL).*", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("name", CORES)
def test_the_bench_passes_a_right_core(cores, name):
    folder = cores[name].rtl
    frames = (folder / f"{name}_core_samples.hex").read_text().count("3_")
    assert frames > 30
    verdict = f"PASS: all {2 * frames} frames match the integer model"
    assert run_bench(folder, f"{name}_core") == (0, [verdict])


def driving(port, value):
    """Cuts the core from one of its ports, and holds the far side of the cut at `value`."""

    def damage(text):
        top, rest = text.split("endmodule", 1)
        opening, body = top.split("\n);\n", 1)
        direction, bits = re.search(rf"(input|output) +wire (\S* ?){port}\b", opening).groups()
        body, held = (
            re.sub(rf"(?<![.\w]){port}\b", "cut", body),
            "cut" if direction == "input" else port,
        )
        return f"{opening}\n);\nwire {bits}cut;\n{body}assign {held} = {value};\nendmodule{rest}"

    return damage


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        ("_results.hex", None, "results is missing"),
        ("_samples.hex", None, "samples is missing"),
        ("_results.hex", lambda text: text[: text.rindex("3_")], "results is missing, short"),
        ("_results.hex", lambda text: text[:-2] + "x\n", "or damaged"),
        ("_results.hex", lambda text: text[:-2] + "7\n", "a result differs"),
        (".v", lambda text: text.replace("total + ", "total - "), "a result differs"),
        (".v", driving("m_axis_tdata", "128'bx"), "a result differs"),
        (".v", driving("m_axis_tlast", "0"), "a result differs"),
        (".v", driving("m_axis_tvalid", "1'bz"), "X or Z"),
        (".v", driving("m_axis_tvalid", "0"), "hung"),
        (".v", driving("s_axis_tvalid", "1"), "differs"),
        (".v", driving("m_axis_tready", "1"), "differs|hung"),
    ],
)
def test_the_bench_fails_on_damage(cores, tmp_path, suffix, damage, cause):
    folder = shutil.copytree(cores["values"].rtl, tmp_path / "rtl")
    path = folder / f"values_core{suffix}"
    if damage:
        text = path.read_text()
        assert damage(text) != text
        path.write_text(damage(text))
    else:
        path.unlink()
    status, (verdict,) = run_bench(folder, "values_core")
    assert status == 1
    assert re.match(f"FAIL: .*({cause})", verdict)


def test_a_damaged_image_is_noticed_by_the_bench_and_a_foreign_one_by_the_header(cores, tmp_path):
    dut = cores["picture"]
    body = f"uint8_t image[] = {braces(list(dut.image))};"
    for change, size in (("", "sizeof image"), ("", "9"), ("image[7] ^= 1;", "sizeof image")):
        body += change + show("%d", f"picture_core_image_fits(image, {size})")
    assert run_c(dut, tmp_path, body) == ["1", "0", "0"]
    folder = shutil.copytree(dut.rtl, tmp_path / "rtl")
    damaged = replace(dut, image=dut.image[:-1] + bytes([dut.image[-1] ^ 1]))
    name = "picture_core_image.hex"
    (folder / name).write_text(hand_over_files(damaged, 48)[name])
    verdict = "FAIL: the core refused the weight image, after 0 right frames"
    assert run_bench(folder, "picture_core") == (1, [verdict])


def test_the_files_repeat_and_hold_no_path_and_the_clock_is_the_one_given(cores, tmp_path):
    dut = cores["table"]
    files = hand_over_files(dut, 62.5)
    assert files == hand_over_files(replace(dut, rtl=tmp_path), 62.5)
    assert "-period 16.000 [get_ports clk]" in files["table_core.sdc"]
    assert "-period 20.833 " in (dut.rtl / "table_core.xdc").read_text()
    assert files["table_core.pcf"].endswith("\nset_frequency clk 62.5\n")
    assert files["table_core.lpf"].endswith('\nFREQUENCY PORT "clk" 62.5 MHZ;\n')


@pytest.mark.parametrize("clock", [0, -1, float("nan"), float("inf")])
def test_an_impossible_clock_is_refused(clock):
    with pytest.raises(InputError, match="clock"):
        CoreOptions.of(clock=clock)

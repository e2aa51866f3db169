"""What each step shows on the terminal. Results are plain data, so nothing heavy is imported."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from shiftpair_golden.errors import listed
from shiftpair_golden.tasks.measures import MEASURES, measure_in

Result = dict[str, Any]
Lines = Iterator[RenderableType]

_STAGES = {
    "d": "d  coefficients on their levels",
    "e": "e  float network",
    "f": "f  shift-pair weights",
    "g": "g  integer model",
    "rtl": "   the Verilog's own outputs",
}
_ENCODINGS = {
    "raster": "bits of ink",
    "pixels": "bytes of pixels",
    "table": "numbers",
    "windows": "readings",
}
_COLUMNS = {"paper": "paper (NIST)", "paper_recipe": "its recipe here", "core": "this core"}


def show(console: Console, command: str, result: Result, folder: Path) -> None:
    """A command of several steps has each step's result under its name."""
    parts = {step: result[step] for step in _STEPS if isinstance(result.get(step), dict)}
    # A failed verification ends `--refit` before the command's own work.
    if command in _STEPS and not ("verify" in parts and result.get("passed") is False):
        parts[command] = result
    for step, part in parts.items():
        for line in _STEPS[step](part, folder):
            console.print(line, soft_wrap=isinstance(line, Text))


def _line(label: str, text: str, style: str = "") -> Text:
    return Text.assemble((f"{label:<10}", "bold"), (text, style))


def _figures(first: str, *titles: str) -> Table:
    """An empty table, with a column of names and then columns of numbers."""
    numbers = (Column(title, justify="right") for title in titles)
    return Table(first, *numbers, box=box.SIMPLE_HEAD, pad_edge=False)


def _train(result: Result, folder: Path) -> Lines:
    samples = f"{result['training_samples']:,} samples"
    if "model" in result:
        given = samples if result["training_samples"] else "no data"
        yield _line("Imported", f"{result['model']} with a {result['head']} head, and {given}")
        runtime = result.get("runtime", "onnxruntime")
        yield _line("", f"it takes samples {result['inputs']}; as read, it agrees with {runtime}")
        if "exactness" in result:
            yield _line("Fidelity", f"{result['exactness']}: {result['agreement']}")
    else:
        text = f"{result['kind']} on {samples}, preset {result['preset']}"
        yield _line("Trained", text + (" (unchanged, so kept)" if result["reused"] else ""))
    yield from (_line("", note) for note in result.get("notes", ()))
    if sample := result.get("sample"):
        shape = "x".join(map(str, sample["shape"]))
        yield _line("Samples", f"{shape} {_ENCODINGS[sample['encoding']]}")
    if result.get("layers"):
        yield _line("Layers", result["layers"])
    if result.get("device"):
        yield _line("", f"sized for the {result['device']}")
    if result.get("held_out"):
        yield _line("Held out", f"{result['held_out']}: {result['test_samples']:,} samples")
    if result.get("test_copies"):
        text = f"{result['test_copies']:,} of the given test samples are in the training data too"
        yield _line("Copies", text, "yellow")
    if result.get("dropped"):
        yield _line("Dropped", f"{result['dropped']:,} incomplete rows", "yellow")
    yield from _left_out(result.get("left_out", {}))


def _left_out(left_out: dict[str, str]) -> Lines:
    for reason in dict.fromkeys(left_out.values()):
        names = listed(name for name in left_out if left_out[name] == reason)
        yield _line("Left out", f"{names}: {reason}", "yellow")


def _export(result: Result, folder: Path) -> Lines:
    test = result["test"]
    key, _, form, _ = measure_in(test)
    model = f"{result['shape']}, {result['weights']:,} shift pairs"
    score = "no AUC without both kinds of sample," if test[key] is None else form.format(test[key])
    yield _line("Model", f"{model}: {score} on {test['samples']:,} test samples")
    for name, of in (("constant", "for the best constant answer"), ("float", "in floating point")):
        if test.get(f"{name}_{key}") is not None:
            yield _line("", f"{form.format(test[f'{name}_{key}'])} {of}")
    for name, error in test.get("value_mae", {}).items():
        yield _line("", f"{MEASURES['mae'].text.format(error)} in {name!r}")
    if test.get("rejected_pct"):
        rest = form.format(test[f"accepted_{key}"])
        yield _line("", f"{rest} after the core rejects {test['rejected_pct']:.2f}%")
    if "recall_pct" in test:
        yield from _classes(result)
    if "alarm_above" in test:
        yield from _alarms(test)
    if "failures_pct" in test:
        form = "kl1 fails on {failures_pct:.2f}%; {failures_after_half_pct:.2f}% of the surer half"
        yield _line("", form.format(**test))
    failures, accepted = result.get("failures", ()), result.get("accept_poor")
    if result.get("warning") and result["warning"] not in failures:
        yield _line("Warning", result["warning"], "yellow")
    label, style = ("Accepted", "yellow") if accepted else ("FAIL", "bold red")
    for failure in failures:
        yield _line(label, failure, style)
    if failures and not accepted:
        yield _line("", "To use it all the same, export it with --accept-poor")


def _alarms(test: Result) -> Lines:
    yield _line("Alarm", "for a score above {alarm_above:,}".format(**test))
    if test["normal_samples"]:
        text = "on {false_alarm_pct:.2f}% of the {normal_samples:,} samples that count as normal"
        yield _line("", text.format(**test))
    if test["anomalies"]:
        yield _line("", "on {detected_pct:.2f}% of the {anomalies:,} anomalies".format(**test))


def _classes(result: Result) -> Lines:
    test = result["test"]
    text = (
        "{balanced_error_pct:.2f}% balanced error; {constant_balanced_error_pct:.2f}% if constant"
    )
    yield _line("", text.format(**test))
    if result["rare_class"]:
        text = "a class is rare, so all weigh equally; --priors or --false-alarm-pct changes that"
        yield _line("Decision", text)
    titles = {
        "recall_pct": "Recall, %",
        "class_rejected_pct": "Rejected, %",
        "accepted_recall_pct": "Recall of the rest, %",
    }
    table = _figures("Class", "Samples", *titles.values())
    for label, count in test["class_samples"].items():
        shares = (test[key][label] for key in titles)
        table.add_row(Text(label), f"{count:,}", *("" if v is None else f"{v:.1f}" for v in shares))
    yield table


def _table(result: Result, folder: Path) -> Lines:
    titles = {
        "parameters": "Parameters",
        "error_pct": "Error, %",
        "feature_error_pct": "By features",
    }
    table = _figures("Components", *titles.values())
    for row in result["sizes"]:
        table.add_row(str(row["components"]), *(f"{round(row[key], 2):,}" for key in titles))
    yield table


def _predict(result: Result, folder: Path) -> Lines:
    part = " of the data's test part" * result["test_part"]
    yield _line("Predicted", f"{result['samples']:,} samples{part}: {result['output']}")
    yield from _left_out(result["left_out"])
    if result["out_of_range"]:
        columns = listed(result["out_of_range_by_column"])
        text = f"{result['out_of_range']:,} are outside the model's range, in {columns}"
        yield _line("Flagged", text, "yellow")


def _verilog(result: Result, folder: Path) -> Lines:
    lanes = result["lanes"]
    structure = "unrolled" if result.get("unrolled") else f"{lanes} lane{'s' * (lanes > 1)}"
    for name, words in (("inputs_per_cycle", "inputs a cycle"), ("drain", "sums drained a cycle")):
        if result.get(name, 1) > 1:
            structure += f", {result[name]} {words}"
    yield _line("Verilog", f"{folder / result['files'][0]}, {structure}")
    text = "worst-case cycles: latency {worst_latency_cycles:,}, interval {worst_interval_cycles:,}"
    yield _line("", text.format(**result))
    if cycles := result.get("cycles_per_instant"):
        text = f"it keeps up with an instant every {cycles:,} cycles"
        yield _line("", f"{text}: {12e6 / cycles:,.0f} a second at 12 MHz")
    if result.get("loader"):
        image = folder / "rtl" / result["loader"]["image"]
        yield _line("", f"loadable: it gives no results until it is sent {image}")
    if guess := result.get("estimate"):
        text = "about {luts:,} LUTs, {flip_flops:,} flip-flops and {block_rams} block RAMs"
        yield _line("", f"{text.format(**guess)} on the {result['device']}")


def _synth(result: Result, folder: Path) -> Lines:
    room = result["available"]
    text = (
        f"{result['device']}: {result['luts']:,} of {room['luts']:,} LUTs, "
        f"{result['flip_flops']:,} flip-flops, {result['block_rams']} of {room['block_rams']} "
        "block RAMs, "
    )
    large = f"{result['large_rams']} large RAMs, " if result["large_rams"] else ""
    yield _line("Size", f"{text}{large}{result['multipliers']} DSP blocks")
    if result["fmax_mhz"]:
        basis = "on the test samples" if result["cycles_measured"] else "at worst"
        text = "{fmax_mhz:.1f} MHz, {latency_us:,.2f} us latency, "
        text += "{samples_per_second:,.0f} samples a second"
        yield _line("Routed", f"{text.format(**result)} {basis}")
        if result["fmax_mhz"] < (asked := result.get("constraint_mhz") or 0):
            cure = "Write them with a lower --clock"
            yield _line("Warning", f"the constraint files ask for {asked:g} MHz. {cure}", "yellow")
    if not result["met"]:
        yield _line("FAIL", f"the clock of {result['clock_mhz']:g} MHz is missed", "bold red")


def _board(result: Result, folder: Path) -> Lines:
    if result.get("script"):
        yield _line("Size", "{board}: {luts:,} LUTs by Yosys".format(**result))
        yield _line("Vivado", f"{folder / result['script']} was written, and has not been run")
        return
    text = "{board}: {luts:,} LUTs, good for {fmax_mhz:.1f} MHz on a clock of {clock_mhz:g}"
    yield _line("Routed" if result["met"] else "FAIL", text.format(**result))
    for command, file in result["programs"]:
        yield _line("Program", f"{command} {folder / file}")


def _run(result: Result, folder: Path) -> Lines:
    text = "{bits_differing:,} of {bits_compared:,} bits differ over {samples:,} samples on {port}"
    if result["passed"]:
        yield _line("PASS", text.format(**result), "green")
    else:
        yield _line(
            "FAIL", f"{text}, first in sample {{first_wrong_sample}}".format(**result), "red"
        )


def _edited(result: Result, folder: Path) -> Lines:
    for name in result["edited"]:
        yield _line("Edited", f"{folder / name} was checked as it now is", "yellow")


def _prove(result: Result, folder: Path) -> Lines:
    yield from _edited(result, folder)
    for each in result["properties"]:
        label, style = ("FAIL", "bold red") if each["failure"] else ("Proved", "")
        yield _line(label, f"{each['name']:<17} {each['says']}", style)
        if each["failure"]:
            yield _line("", each["failure"])
        if each["trace"]:
            yield _line("", f"trace: {folder / each['trace']}")
    for number, text in enumerate(result["not_proved"]):
        yield _line("" if number else "Unproved", text, "yellow")
    if result["passed"]:
        text = f"all {len(result['proved'])} hold for all time, and each one's cover was reached"
        yield _line("PASS", text, "green")


def _verify(result: Result, folder: Path) -> Lines:
    yield from _edited(result, folder)
    names = {"verilator": "Verilator", "icarus": "cocotb on Icarus"}
    if result.get("netlist"):
        names["verilator"] = f"the {result['netlist']} netlist in Verilator"
    for simulator, count in result["real_samples"].items():
        runs = [run for run in result["scenarios"] if run["simulator"] == simulator]
        differing = sum(run["bits_differing"] for run in runs)
        directed = sum(run["samples"] for run in runs) - count
        text = f"{differing:,} differing bits over {count:,} test samples and {directed:,} directed"
        yield _line("Simulated", f"{names[simulator]}: {text}")
    if left := result.get("too_long_for_icarus"):
        yield _line("", f"too long for Icarus, so in Verilator alone: {len(left)} of its scenarios")
    if 0 < result["samples"] < (held := result.get("test_samples", 0)):
        yield _line("", f"--samples {held} simulates all of the test samples")
    if result.get("weights_compared"):
        yield _line(
            "Read back",
            "{weights_differing:,} of {weights_compared:,} weights differ".format(**result),
        )
    if result["passed"]:
        bits, cycles = result["bits_compared"], result["cycles_per_sample"]
        rate = f", at {cycles:,.1f} cycles a sample" if cycles else ""
        yield _line("PASS", f"all {bits:,} bits match the golden model{rate}", "green")
        return
    yield _line("FAIL", "the Verilog does not match the golden model", "bold red")
    if fault := result["mismatch"]:
        yield _line("", f"sample {fault['sample']} of {fault['scenario']}, in {fault['simulator']}")
        yield _line("", fault["message"])
        if fault["first_wrong_layer"]:
            yield _line("", f"first to go wrong: {fault['first_wrong_layer']}")
        if fault["waveform"]:
            yield _line("", f"waveform: {folder / fault['waveform']}")
    yield from map(Text, result["errors"])


def _report(result: Result, folder: Path) -> Lines:
    if stages := result.get("wrong_bits_pct"):
        columns = [key for key in _COLUMNS if key in stages]
        table = _figures("Wrong bits, %", *(_COLUMNS[key] for key in columns))
        for stage in stages["core"]:
            values = [stages[key].get(stage) for key in columns]
            table.add_row(_STAGES[stage], *("" if v is None else f"{v:.2f}" for v in values))
        yield table
    if result.get("verify", True) is None:
        yield _line("Unchecked", "no verification holds for the present files", "yellow")
    yield _line("Report", str(folder / result["page"]))


def _explore(result: Result, folder: Path) -> Lines:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Member", overflow="fold")
    for title in ("Validation", "Test", "Lanes", "LUTs", "RAMs", "Samples/s"):
        table.add_column(title, justify="right", no_wrap=True)
    for member in result["members"]:
        if core := member["core"]:
            sizes = (core[key] for key in ("lanes", "luts", "block_rams", "samples_per_second"))
            table.add_row(
                f"{'*' if member['project'] else ' '} {member['name']}",
                *(f"{member[part]:#.4g}" for part in ("validation", "test")),
                *(f"{size:,.0f}" for size in sizes),
                style="" if member["project"] else "dim",
            )
    measure = MEASURES[result["measure"]].text.partition("}")[2].strip()
    yield _line("Explored", f"{measure}, with estimates for the {result['device']}")
    table.add_row("  a constant answer", *map("{:#.4g}".format, result["constant"].values()))
    yield table
    for member in result["members"]:
        if member["refused"]:
            yield _line("Refused", f"{member['name']}: {member['refused']}", "yellow")
    for name in result["left"]:
        yield _line("Left", f"{folder / name} is off the front, but holds your changes", "yellow")
    yield _line("Front", f"the {len(result['front'])} marked * are projects in {folder / 'front'}")
    yield _line("Page", str(folder / result["page"]))


_STEPS: dict[str, Callable[[Result, Path], Lines]] = {
    "train": _train,
    "export": _export,
    "predict": _predict,
    "verilog": _verilog,
    "verify": _verify,
    "prove": _prove,
    "synth": _synth,
    "board": _board,
    "run": _run,
    "table": _table,
    "report": _report,
    "explore": _explore,
}

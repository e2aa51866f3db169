"""Each job beyond a plain table, at a usual size and at ten times that."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from onnx import TensorProto, helper, numpy_helper, save

from bench.speed.findings import Findings, Table, Verdict
from bench.speed.setting import TARGET, Bench, friedman, training_digits
from bench.speed.step import Step
from bench.speed.watching import Cost, call, empty_cache

_GROWTH = 10
_COLUMNS = 17
_CLASSES = {"target": TARGET, "epochs": 3}
_WINDOWS = {"target": TARGET, "window": 48, "hop": 24, "epochs": 2}

Job = Callable[[Path, int], list[Step]]
"""From a project's folder and a scale to the steps. It writes their data beside the folder."""


def _table(project: Path, rows: int, *, labelled: bool = True) -> Path:
    made = friedman(rows, _COLUMNS)
    table = pd.DataFrame(np.rint(500 * made.inputs).astype(int)).add_prefix("x")
    if labelled:
        table[TARGET] = np.digitize(made.targets[:, 0], [-0.5, 0.5])
    table.to_csv(path := project.with_suffix(".csv"), index=False)
    return path


def _log(project: Path, instants: int, channels: int) -> Path:
    rng, time = np.random.default_rng(0), np.arange(instants)
    state = time // 1_000 % 3
    tones = 900 * np.sin(time * (1 + state) / 7)[:, None]
    counts = tones + rng.normal(0, 300, (instants, channels))
    log = pd.DataFrame(counts.astype(int)).add_prefix("axis").assign(**{TARGET: state})
    log.to_csv(path := project.with_suffix(".csv"), index=False)
    return path


def _trained(kind: str, data: Path, project: Path, **options: object) -> list[Step]:
    return [Step("train", [kind, data], [project], options), Step("export", [project])]


def _predicted(data: Path, project: Path) -> Step:
    return Step("predict", [project, data], [project / "answers.csv"])


def _verified(project: Path, **core: object) -> list[Step]:
    checks = {"sim": "verilator"}
    return [Step("verilog", [project], [], core), Step("verify", [project], [], checks)]


def _long_log(project: Path, scale: int) -> list[Step]:
    data = _log(project, 50_000 * scale, 3)
    return [*_trained("classifier", data, project, **_WINDOWS), _predicted(data, project)]


def _wide_log(project: Path, scale: int) -> list[Step]:
    trained = _trained("classifier", _log(project, 20_000, 3 * scale), project, **_WINDOWS)
    return trained + _verified(project, lanes=8, bus="spi")


def _anomalies(project: Path, scale: int) -> list[Step]:
    data = _table(project, 3_000 * scale, labelled=False)
    return [*_trained("anomaly", data, project), _predicted(data, project)]


def _area(project: Path, scale: int) -> list[Step]:
    return _trained("classifier", _table(project, 10_000 * scale), project, **_CLASSES, area=0.05)


def _unrolled(project: Path, scale: int) -> list[Step]:
    steps = _trained("classifier", _table(project, 3_000), project, **_CLASSES, hidden=20 * scale)
    return [*steps, *_verified(project, unrolled=True), Step("prove", [project])]


def _boxed(project: Path, scale: int) -> list[Step]:
    digits, data = training_digits(1_000 * scale), project.with_suffix(".npz")
    pictures = np.pad(digits.rasters, ((0, 0), (3, 5), (12, 8))).astype(np.uint8) * 255
    np.savez(data, x=pictures, y=digits.truth[:, 0].astype(int))
    steps = _trained("mixture", data, project, box="40x40", preset="paper", components=20)
    return [*steps, _predicted(data, project), *_verified(project, lanes=8)]


def _imported(project: Path, scale: int) -> list[Step]:
    rng, units = np.random.default_rng(0), 150 * scale
    shapes = {"first": (_COLUMNS, units), "second": (units, 3)}
    weights = [
        numpy_helper.from_array(rng.normal(0, 0.01, shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]
    nodes = [
        helper.make_node("MatMul", ["x", "first"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "second"], ["scores"]),
        helper.make_node("Softmax", ["scores"], ["y"]),
    ]
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, size])
        for name, size in (("x", _COLUMNS), ("y", 3))
    )
    graph = helper.make_graph(nodes, "random", [x], [y], weights)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    save(model, file := project.with_suffix(".onnx"))
    data = _table(project, 5_000, labelled=False)
    return [Step("import", [file], [project], {"data": data, "until": "verilog"})]


JOBS: dict[str, Job] = {
    "A log of 50,000 instants": _long_log,
    "A log of 3 channels": _wide_log,
    "3,000 normal rows": _anomalies,
    "10,000 rows, for area": _area,
    "20 units, unrolled": _unrolled,
    "1,000 pictures, boxed": _boxed,
    "150 units, from ONNX": _imported,
}


def _costs(job: Job) -> dict[str, tuple[Cost, Cost, Cost]]:
    """Each step's as a command, as a call that finds any build cached, and as a larger command."""
    with TemporaryDirectory() as scratch:
        project, cache = Path(scratch, "project"), empty_cache(f"{scratch}/cache")
        steps = job(project, 1)
        commands = [step.as_command(cache) for step in steps]
        shutil.rmtree(project)
        calls = [call(step.api_seconds, cache) for step in steps]
        shutil.rmtree(project)
        larger = [step.as_command(cache) for step in job(project, _GROWTH)]
    costs = zip(commands, calls, larger, strict=True)
    return dict(zip((step.name for step in steps), costs, strict=True))


def every_feature(bench: Bench) -> Findings:
    table = Table(
        method=f"Commands on made-up data, the same as calls, and the commands with {_GROWTH} "
        "times the job's first figure.",
        columns={"Job": "{}", "Step": "`{}`", "Command, s": "{:.1f}", "Call, s": "{:.1f}"}
        | {"MB": "{:,.0f}", "10x, s": "{:.1f}", "10x, MB": "{:,.0f}"},
        rows=[],
    )
    growth = {}
    for title, job in JOBS.items():
        for n, (step, (usual, called, large)) in enumerate(_costs(job).items()):
            figures = usual.seconds, called.seconds, usual.megabytes, large.seconds, large.megabytes
            table.rows.append(["" if n else title, step, *figures])
            growth[f"`{step}`: {title}"] = large.seconds / usual.seconds
    worst = max(growth, key=growth.__getitem__)
    work = f"Time for 10x the job, at worst ({worst})"
    return Findings(
        tables=[table], verdicts=[Verdict.within(work, growth[worst], most=12, unit="x")]
    )

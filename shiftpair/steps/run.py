import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from shiftpair.options import RunOptions
from shiftpair.project import MODEL, RTL, VECTORS, Project, Result
from shiftpair_golden.arrays import Array
from shiftpair_golden.data.dataset import Dataset
from shiftpair_golden.data.streaming import samples_for
from shiftpair_golden.errors import ToolError, VerificationError
from shiftpair_golden.extras import needing_extra
from shiftpair_golden.model.evaluate import evaluate
from shiftpair_golden.model.integer_model import IntegerModel
from shiftpair_golden.progress import Progress, silent, single_step
from shiftpair_hw.boards.catalogue import Board, board_named
from shiftpair_sim.dut import Dut
from shiftpair_sim.packing import pack_results
from shiftpair_sim.simulators.tools import BuildError
from shiftpair_sim.stimulus.scenario import Scenario

SIMULATED = "simulated"
_TERMINAL_BAUD = 9600  # a pseudo-terminal ignores its rate, but macOS refuses an unusual one
_SIMULATED_HZ = 20_000  # of a large core, on a busy machine


def run(folder: Path | str, *, port: str, progress: Progress = silent, **options: Any) -> Result:
    """Load the weights into the board on `port`, stream samples, and hold its answers to the model.

    The samples are those of `data`, or the test vectors. The port "simulated" is the board's top
    level in Verilator. Raises `VerificationError` if a bit differs.
    """
    chosen = RunOptions.of("run", **options)
    with needing_extra("synth"):
        from shiftpair.host import Host, open_port

    with ExitStack() as stack:
        with Project.reading(folder) as project:
            project.need("train", "export", "verilog")
            model = IntegerModel.load(project / MODEL)
            inputs = np.array(list(islice(_inputs(project, model, chosen), chosen.samples)))
            dut = Dut.of(project / RTL, model, inputs)
            with needing_extra("synth"):
                if port == SIMULATED:
                    name = _simulate(stack, project, dut, progress)
                    line = open_port(name, dut.manifest, _TERMINAL_BAUD, _SIMULATED_HZ)
                else:
                    line = open_port(port, dut.manifest)
        core = dut.manifest
        host = Host(stack.enter_context(line), core)
        host.hello()
        if dut.image:
            with single_step(progress, "Loading the weights"):
                host.load(dut.image)
        answers, started = [], time.perf_counter()
        played = Scenario.sending(dut, inputs)
        for answer in host.results(played.frames):
            answers.append(np.frombuffer(answer, np.uint8))
            progress("Streaming samples", len(answers), len(inputs))
    fields = evaluate(model, played.inputs) | {"status": played.statuses[:, None]}
    expected = pack_results(core.result, fields)
    differing = np.bitwise_count(expected ^ np.stack(answers)).sum(axis=1)
    result = {
        "port": port,
        "passed": not differing.any(),
        "samples": len(inputs),
        "bits_compared": 8 * expected.size,
        "bits_differing": int(differing.sum()),
        "first_wrong_sample": int(differing.nonzero()[0][0]) if differing.any() else None,
        "seconds": time.perf_counter() - started,
    }
    if differing.any():
        raise VerificationError(f"the board's answers differ in {differing.sum():,} bits", result)
    return result


def _inputs(project: Project, model: IntegerModel, options: RunOptions) -> Iterator[Array]:
    given = samples_for(model.input, str(options.data), options).chunks if options.data else None
    for part in given or [Dataset.load(project / VECTORS)]:
        yield from part.sent(model.input)


def _simulate(stack: ExitStack, project: Project, dut: Dut, progress: Progress) -> str:
    # Terminals are POSIX's, and a real port must work without them.
    from shiftpair_sim.simulators.board import simulated_board

    last = project.last("board")
    stored = last.options.get("file") if last else None
    board = Board.model_validate(stored) if stored else board_named("icebreaker")
    mhz = last.result["clock_mhz"] if last and stored else None
    with single_step(progress, "Building the simulated board"):
        try:
            return stack.enter_context(simulated_board(dut, board, mhz))
        except BuildError as error:
            raise ToolError(str(error)) from None

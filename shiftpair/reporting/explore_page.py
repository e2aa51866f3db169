"""The page of an exploration: error against area, and against speed."""

from markupsafe import Markup
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from shiftpair.exploring.front import pareto_front
from shiftpair.project import Result
from shiftpair.reporting.drawing import BLUE, INK, MUTED, ORANGE, Chart
from shiftpair.reporting.page import render_page
from shiftpair_golden.tasks.measures import MEASURES


def explore_page(result: Result) -> str:
    title = MEASURES[result["measure"]].title
    placed = [member for member in result["members"] if member["core"]]
    charts = {
        "area": _chart(placed, "luts", 1, "LUTs, estimated", title),
        "speed": _chart(placed, "samples_per_second", -1, "Samples a second, estimated", title),
    }
    return render_page("explore.html", result | {"measure_title": title}, charts)


def _chart(members: list[Result], figure: str, sign: int, across: str, up: str) -> Markup:
    """`sign` makes a cost of `figure`. The front is numbered as in the page's table."""
    front = [member for member in members if member["project"]]
    others = [member for member in members if not member["project"]]
    by_name = {member["name"]: member for member in front}
    costs = {name: (sign * m["core"][figure], m["validation"]) for name, m in by_name.items()}

    def points(some: list[Result], error: str) -> tuple[list[float], list[float]]:
        return [each["core"][figure] for each in some], [each[error] for each in some]

    chart = Chart()
    with chart.axes(height=4) as axes:
        edge = points([by_name[name] for name in pareto_front(costs)], "validation")
        axes.step(*edge, where="post", color=BLUE, linewidth=1, alpha=0.5)
        axes.plot(*points(front, "validation"), "o", color=BLUE, label="Front", zorder=3)
        axes.plot(*points(front, "test"), "x", color=ORANGE, label="The same, on test data")
        if others:
            axes.plot(*points(others, "validation"), ".", color=MUTED, label="Others")
        for number, place in enumerate(zip(*points(front, "validation"), strict=True), 1):
            axes.annotate(str(number), place, (5, 4), textcoords="offset points", color=INK, size=8)
        axes.set(xlabel=across, ylabel=up)
        low, high = axes.dataLim.intervalx
        if high > 5 * low:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, handletextpad=0.1)
    return chart.svg

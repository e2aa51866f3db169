"""What a part finds: tables of figures with their method, and verdicts on the targets."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, TypeAdapter


class Table(BaseModel):
    """`columns` maps each title to the format of its figures. None stands for no figure."""

    method: str
    columns: dict[str, str]
    rows: list[list[str | int | float | None]]

    @property
    def header(self) -> str:
        return _line(self.columns)

    def markdown(self) -> str:
        lines = [self.header, "|---" * len(self.columns) + "|"]
        for row in self.rows:
            cells = zip(self.columns.values(), row, strict=True)
            lines.append(_line("-" if cell is None else form.format(cell) for form, cell in cells))
        return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


class Verdict(BaseModel):
    work: str
    target: str
    measured: str
    met: bool

    @classmethod
    def faster(cls, work: str, peer: str, ratio: float, *, least: float) -> Self:
        target = f"{least:g}x as fast as {peer}"
        return cls(work=work, target=target, measured=f"{ratio:.3g}x", met=ratio >= least)

    @classmethod
    def within(cls, work: str, figure: float, *, most: float, unit: str) -> Self:
        target = f"at most {most:g}{unit}"
        return cls(work=work, target=target, measured=f"{figure:.3g}{unit}", met=figure <= most)


class Findings(BaseModel):
    tables: list[Table] = []
    verdicts: list[Verdict] = []


BY_PART = TypeAdapter(dict[str, Findings])


def targets_table(parts: Iterable[Findings]) -> Table:
    return Table(
        method="The targets.",
        columns=dict.fromkeys(("Work", "Target", "Measured", "Verdict"), "{}"),
        rows=[
            [each.work, each.target, each.measured, "MET" if each.met else "MISSED"]
            for findings in parts
            for each in findings.verdicts
        ],
    )

"""What an imported network's outputs mean: a class, values, or the levels of a CORN head."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.rows import Column, Rows
from shiftpair_golden.errors import InputError, choose, listed, require
from shiftpair_golden.importing.chain import Affine, Chain
from shiftpair_golden.importing.graph import Graph
from shiftpair_golden.model.heads import ClassHead, Head, Scale, ThermometricHead, ValueHead
from shiftpair_golden.ordinal.targets import exact_quantity, labels_for, quantity_for
from shiftpair_golden.tables.cells import label_key
from shiftpair_golden.training.export import thermometric_head
from shiftpair_golden.training.sigmoid import sigmoid
from shiftpair_golden.training.trained import error_of, float_answers

_SMOOTHING = 3e-4


@dataclass(frozen=True)
class Task:
    """`chain` gives the sums that `head` takes."""

    chain: Chain
    head: Head

    def relabelled(self, rows: Rows) -> Rows:
        """For classes, the rows whose truth is a position in the head's labels."""
        if not isinstance(self.head, ClassHead):
            return rows
        target, labels = rows.targets[0], self.head.labels
        distinct, places = np.unique(rows.truth[:, 0], return_inverse=True)
        positions = {label_key(label): number for number, label in enumerate(labels)}
        found = _names(target, distinct)
        if unknown := [name for name in found if label_key(name) not in positions]:
            raise InputError(
                f"{target.name!r} holds {listed(unknown)}, and the model's classes are "
                f"{listed(labels)}. Name them, in the model's order, with --levels"
            )
        truth = np.array([float(positions[label_key(name)]) for name in found])[places, None]
        targets = (Column(name=target.name, categories=labels),)
        return rows.model_copy(update={"targets": targets, "truth": truth})

    def answers(self, sums: Floats) -> Array:
        """As the network's makers would read it. CORN takes the median level."""
        if not isinstance(self.head, ThermometricHead):
            return float_answers(self.head, sums)
        above = np.cumprod(sigmoid(sums), axis=1) > 0.5
        return np.asarray(self.head.quantities[0].real_levels[above.sum(axis=1, keepdims=True)])

    def misfit(self, sums: Floats, truth: Floats) -> float:
        """Lowest where the network is fed as it was trained. Scores far too sure raise it too."""
        if not isinstance(self.head, ClassHead):
            return error_of(self.head, self.answers(sums), truth)
        surprise = -log_softmax(sums, axis=1)
        own = np.take_along_axis(surprise, truth.astype(np.intp), axis=1)
        return float(own.mean() + _SMOOTHING * surprise.mean())


def check_head(name: str | None) -> None:
    if name is not None:
        choose("head", name, dict.fromkeys(["class", "value", "corn"]))


def task_for(graph: Graph, rows: Rows, name: str | None, levels: tuple[str, ...]) -> Task:
    """With no `name`, the head follows from the graph's last operator and its number of outputs."""
    chain, target = graph.result.chain, rows.targets[0]
    distinct = np.unique(rows.truth[:, 0])
    count = len(levels or target.categories or distinct)
    name = name or _likely_head(graph, rows, count)
    if name == "value":
        sized = chain.outputs == len(rows.targets)
        require(sized, f"the model gives {chain.outputs} values, for {len(rows.targets)} --target")
        words = [each.name for each in rows.targets if each.categories]
        require(not words, f"values are numbers, and {listed(words)} holds words")
        require(not graph.result.decides, "the model ends in a softmax, so its head is 'class'")
        return Task(
            chain, ValueHead(values=tuple(Scale(name=t.name, scale=1) for t in rows.targets))
        )
    require(len(rows.targets) == 1, f"a {name} head has one --target")
    chain = chain.before_last_sigmoid()
    if name == "corn":
        require(
            count == chain.outputs + 1,
            f"{chain.outputs} CORN outputs mean {chain.outputs + 1} levels, and {target.name!r} "
            f"has {count}. List them with --levels",
        )
        require(levels or not target.categories, "list the words in their order with --levels")
        places = np.array(levels or distinct, float) if not target.categories else None
        quantity = places is not None and exact_quantity(target.name, places)
        quantity = quantity or quantity_for(target, rows.truth[:, 0], levels or count)
        return Task(chain, thermometric_head([quantity], 17))
    if chain.outputs == 1:
        chain = chain.then(Affine(np.array([[0.0, 1.0]]), np.zeros(2)))
    positions = not target.categories and np.isin(distinct, range(chain.outputs)).all()
    found = tuple(map(str, range(chain.outputs))) if positions else _names(target, distinct)
    labels = levels or graph.labels or found
    require(
        len(labels) == chain.outputs,
        f"the model has {chain.outputs} classes, and there are {len(labels)} labels: "
        f"{listed(labels)}. List them in the model's order with --levels",
    )
    return Task(chain, ClassHead(labels=labels))


def _likely_head(graph: Graph, rows: Rows, levels: int) -> str:
    outputs = graph.result.chain.outputs
    if graph.result.decides:
        return "class"
    if outputs == len(rows.targets):
        return "class" if outputs == 1 and levels == 2 else "value"
    if len(rows.targets) > 1 or levels > 2 * outputs:
        return "value"
    return "corn" if outputs == levels - 1 else "class"


def _names(target: Column, distinct: Floats) -> tuple[str, ...]:
    if target.categories:
        return tuple(target.categories[int(each)] for each in distinct)
    return labels_for(distinct)

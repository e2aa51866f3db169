"""What an imported network's outputs mean: a class, values, or the levels of a CORN head."""

import csv
import io
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.data.dataset import Column, Dataset
from shiftpair_golden.data.tables.cells import label_key
from shiftpair_golden.errors import InputError, listed, require
from shiftpair_golden.importing.chain import Affine, Chain
from shiftpair_golden.importing.graph import Graph
from shiftpair_golden.model.heads import ClassHead, Head, Scale, ThermometricHead, ValueHead
from shiftpair_golden.nn.sigmoid import sigmoid
from shiftpair_golden.ordinal.targets import exact_quantity, labels_for, quantity_for
from shiftpair_golden.tasks.catalogue import task_of
from shiftpair_golden.tasks.ordinal import thermometric_head


@dataclass(frozen=True)
class Task:
    """`chain` gives the sums that `head` takes."""

    chain: Chain
    head: Head

    def relabelled(self, rows: Dataset) -> Dataset:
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
            return task_of(self.head).float_answers(sums)
        above = np.cumprod(sigmoid(sums), axis=1) > 0.5
        return np.asarray(self.head.quantities[0].real_levels[above.sum(axis=1, keepdims=True)])


def task_for(graph: Graph, rows: Dataset, name: str | None, levels: tuple[str, ...]) -> Task:
    """With no `name`, the head is the only one that the graph and the targets allow."""
    distinct = np.unique(rows.truth[:, 0])
    count = len(levels or rows.targets[0].categories or distinct)
    name = name or _settled_head(graph, rows, count)
    require(
        name == "class" or not graph.decides,
        "the model ends in a softmax or an argmax, so its head is 'class'",
    )
    if name == "value":
        return _values(graph, rows.targets)
    require(len(rows.targets) == 1, f"a {name} head has one --target")
    require(
        graph.decides or len(graph.outputs) == 1,
        f"a {name} head cannot carry all of the outputs {listed(graph.outputs)}. "
        "Give --head value, with a --target for each, or export a model for each",
    )
    chain, target = graph.chain.before_last_sigmoid(), rows.targets[0]
    if name == "class":
        return _classes(chain, target, distinct, levels or graph.labels)
    require(
        count == chain.outputs + 1,
        f"{chain.outputs} CORN outputs mean {chain.outputs + 1} levels, and {target.name!r} "
        f"has {count}. List them with --levels",
    )
    require(levels or not target.categories, "list the words in their order with --levels")
    places = np.array(levels or distinct, float) if not target.categories else None
    quantity = places is not None and exact_quantity(target.name, places)
    quantity = quantity or quantity_for(
        target.model_copy(update={"levels": levels or count}), rows.truth[:, 0]
    )
    return Task(chain, thermometric_head([quantity], 17))


def _settled_head(graph: Graph, rows: Dataset, levels: int) -> str:
    """One output for two numbers may yet be a value, which `fit_checks` looks into."""
    outputs = graph.chain.outputs
    if graph.decides:
        return "class"
    if len(rows.targets) > 1 or len(graph.outputs) > 1:
        return "value"
    if levels == max(outputs, 2):
        return "class"
    require(
        outputs == 1,
        f"the model gives {outputs} numbers, and {rows.targets[0].name!r} has {levels} distinct "
        "values. Say what they are: --head class for a score for each class, --head corn for "
        "CORN's conditional logits, or --head value with a --target for each",
    )
    return "value"


def _values(graph: Graph, targets: tuple[Column, ...]) -> Task:
    """Outputs go to the targets in turn, or by name where each is named after one."""
    chain, names = graph.chain, [target.name for target in targets]
    require(
        chain.outputs == len(names),
        f"the model gives {chain.outputs} values in {listed(graph.outputs)}, for {len(names)} "
        "--target. Name a column for each",
    )
    words = [each.name for each in targets if each.categories]
    require(not words, f"values are numbers, and {listed(words)} holds words")
    if sorted(graph.outputs) == sorted(names):
        order = [list(graph.outputs).index(name) for name in names]
        chain = chain.then(Affine(np.eye(len(names))[:, order], np.zeros(len(names))))
    return Task(chain, ValueHead(values=tuple(Scale(name=name, scale=1) for name in names)))


def _classes(chain: Chain, target: Column, distinct: Floats, stated: tuple[str, ...]) -> Task:
    found = _names(target, distinct)
    if not target.categories and np.isin(distinct, range(max(chain.outputs, 2))).all():
        found = tuple(map(str, range(max(chain.outputs, 2))))
    if chain.outputs == 1:
        require(
            stated or len(found) != 2 or found in (("0", "1"), ("-1", "1")),
            f"the model gives one logit, and the file does not say which of {listed(found)} it "
            f"means. List that one last: --levels {as_option(found)} or "
            f"--levels {as_option(found[::-1])}",
        )
        chain = chain.then(Affine(np.array([[0.0, 1.0]]), np.zeros(2)))
    labels = stated or found
    require(
        len(labels) == len(set(map(label_key, labels))) == chain.outputs,
        f"the model has {chain.outputs} classes, and the labels are {listed(labels)}. "
        "List one for each, in the model's order, with --levels",
    )
    return Task(chain, ClassHead(labels=labels))


def as_option(names: Iterable[str]) -> str:
    """A list as it would be typed in a shell."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return shlex.quote(line.getvalue())


def _names(target: Column, distinct: Floats) -> tuple[str, ...]:
    if target.categories:
        return tuple(target.categories[int(each)] for each in distinct)
    return labels_for(distinct)

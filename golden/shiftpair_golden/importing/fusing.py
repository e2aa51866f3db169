"""Fuses a file's operators into as few tensors as give the same values, each of them one layer."""

from collections import Counter
from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from shiftpair_golden.arrays import Array
from shiftpair_golden.importing.functions import IDENTITY, Span, clip, has_thresholds, line
from shiftpair_golden.importing.tensors import Tensor, Term, diagonal, in_order, readers_in

Readers = Counter[Tensor]
Rule = Callable[[Tensor, Readers], bool]
"""Changes a tensor, but not its values, and says whether it did."""


def fused(output: Tensor, *, exact: bool) -> list[Tensor]:
    """In place. Each tensor then has one term, and perhaps a residual as its second.

    With `exact`, a mean or depthwise layer that nothing rounds joins the 1x1 layer after it.
    """
    rules: list[Rule] = [_merge_terms, _stack_sources, _absorb_linear, _inline_wiring]
    rules += [_absorb_function, _activate_before_pool, *[_absorb_by_channel] * exact]
    _settle(output, [_pass_scaling_on])
    _settle(output, rules)
    # A scaling that padding kept out of the next layer's weights goes into the table before it.
    _settle(output, [*rules, lambda t, readers: t is not output and _compose(t, readers)])
    for tensor in in_order(output)[1:]:
        _bare_residual(tensor)
    if output.function or output.terms[1:] or not output.terms:
        output = output.passed_on()
    for tensor in in_order(output)[1:]:
        _leave_one_residual(tensor)
    return in_order(output)


def _settle(output: Tensor, rules: list[Rule]) -> None:
    changed = True
    while changed:
        changed, readers = False, readers_in(in_order(output))
        for tensor in in_order(output)[1:]:
            while any(rule(tensor, readers) for rule in rules):
                changed, readers = True, readers_in(in_order(output))


def _swap(tensor: Tensor, old: list[Term], new: list[Term]) -> bool:
    tensor.terms = [term for term in tensor.terms if all(term is not each for each in old)] + new
    return True


def _are_alike(first: Term, second: Term) -> bool:
    return first.window == second.window and first.operation == second.operation == "full"


def _merge_terms(tensor: Tensor, readers: Readers) -> bool:
    for first, second in combinations(tensor.terms, 2):
        if first.source is second.source and _are_alike(first, second):
            both = first._replace(weights=first.weights + second.weights)
            return _swap(tensor, [first, second], [both])
    return False


def _stack_sources(tensor: Tensor, readers: Readers) -> bool:
    """Branches of like layers become one branch, with their units side by side."""
    for first, second in combinations(tensor.terms, 2):
        source = _are_alike(first, second) and _stacked(first.source, second.source, readers)
        if source:
            by_tap: Array = np.concatenate([first.by_tap, second.by_tap], axis=1)
            weights = by_tap.reshape(-1, by_tap.shape[2])
            weights = sparse.csr_array(weights) if first.is_wiring and second.is_wiring else weights
            return _swap(tensor, [first, second], [Term(source, weights, first.window)])
    return False


def _stacked(first: Tensor, second: Tensor, readers: Readers) -> Tensor | None:
    pair = first, second
    if any(len(each.terms) != 1 or readers[each] > 1 for each in pair):
        return None
    (ours,), (theirs,) = first.terms, second.terms
    functions = [each.function or IDENTITY for each in pair]
    alike = first.shape[:2] == second.shape[:2] and _are_alike(ours, theirs)
    if not (alike and first.span == second.span and functions[0].equals(functions[1])):
        return None
    if ours.source is theirs.source:
        source, weights = ours.source, np.hstack([ours.table, theirs.table])
    elif found := _stacked(ours.source, theirs.source, readers):
        source, weights = (
            found,
            np.vstack(list(map(block_diag, ours.by_tap, theirs.by_tap, strict=True))),
        )
    else:
        return None
    shape, bias = first.shape._replace(channels=weights.shape[1]), np.r_[first.bias, second.bias]
    term, number = Term(source, weights, ours.window), max(first.number, second.number)
    return Tensor(shape, [term], bias, first.function, first.span, number)


def _absorb_linear(tensor: Tensor, readers: Readers) -> bool:
    """Of several sources the latest is absorbed, so that a residual can be summed in place."""
    for outer in sorted(tensor.terms, key=lambda term: -term.source.number):
        source, gains = outer.source, outer.gains
        alone = all(term.is_wiring for term in tensor.terms if term is not outer)
        if not (source.is_linear and readers[source] == 1 and outer.is_pointwise and alone):
            continue
        if any(term.operation != "full" for term in source.terms) and gains is None:
            continue
        if source.terms[1:] and not outer.is_wiring:
            continue
        inputs = sum(term.weights.shape[0] for term in source.terms if not term.is_wiring)
        inner, units = outer.weights.shape
        free = source.shape.positions == 1 and source.span is None
        if outer.is_wiring or free or inputs * units <= (inputs + units) * inner:
            tensor.span = _span_of(tensor)
            tensor.bias = tensor.bias + outer.response(source.bias)
            terms = [term._replace(weights=term.weights @ outer.weights) for term in source.terms]
            return _swap(tensor, [outer], terms)
    return False


def _span_of(tensor: Tensor) -> Span | None:
    """If it is element-wise, its source's span may narrow its own."""
    span, gains = tensor.terms[0].source.span, tensor.gains
    if span is None or gains is None:
        return tensor.span
    values = (tensor.function or IDENTITY)(np.linspace(*span, 1024)[:, None] * gains + tensor.bias)
    values = values.clip(*tensor.span or (-np.inf, np.inf))
    return min(0.0, float(values.min())), max(0.0, float(values.max()))


def _pass_scaling_on(tensor: Tensor, readers: Readers) -> bool:
    """After a join or a pool it goes into the next layer, so that their codes can stay exact."""

    def follows_a_join(source: Tensor) -> bool:
        inner = source.terms[0].source.terms
        light = all(term.is_wiring_or_pool for term in inner)
        return light and len(source.terms) == readers[source] == 1 and not source.span

    return _inline_wiring(tensor, readers, follows_a_join)


def _inline_wiring(
    tensor: Tensor, readers: Readers, wanted: Callable[[Tensor], bool] = bool
) -> bool:
    for outer in tensor.terms:
        source = outer.source
        if not (source.is_linear and all(t.is_wiring for t in source.terms) and wanted(source)):
            continue
        if source.terms[1:] and not (outer.is_wiring and outer.is_pointwise):
            continue
        if outer.is_padded and source.bias.any():
            continue
        if outer.operation == "full":
            terms = [_before_full(inner, outer) for inner in source.terms]
        elif source.gains is not None and (outer.operation != "max pool" or source.gains.min() > 0):
            terms = [outer.scaled(source.gains)._replace(source=source.terms[0].source)]
        else:
            continue
        if all(terms):
            tensor.bias = tensor.bias + outer.response(source.bias)
            return _swap(tensor, [outer], list(filter(None, terms)))
    return False


def _before_full(inner: Term, outer: Term) -> Term | None:
    if inner.is_pointwise:
        each_tap = sparse.kron(sparse.eye_array(outer.window.taps), inner.weights, format="csr")
        return outer._replace(source=inner.source, weights=each_tap @ outer.weights)
    return inner._replace(weights=inner.weights @ outer.weights) if outer.is_pointwise else None


def _absorb_function(tensor: Tensor, readers: Readers) -> bool:
    """A mere scaling waits, since the next layer's weights are the better place for it."""
    bare = _is_bare(tensor.terms[0]) and not tensor.bias.any()
    return bool(tensor.function or bare) and _compose(tensor, readers)


def _compose(tensor: Tensor, readers: Readers) -> bool:
    """A function of a function is one table, or if it differs by channel, one set of thresholds."""
    source, gains = tensor.terms[0].source, tensor.gains
    if gains is None or source.function is None or readers[source] > 1:
        return False
    inner = clip(*source.span).after(source.function) if source.span else source.function
    function = (tensor.function or IDENTITY).after(line(gains, tensor.bias).after(inner))
    signs = np.ones(len(gains))
    if not function.alike:
        signs = np.where(function.rises, signs, -signs)
        function = function.after(line(signs, 0 * signs))
        if not has_thresholds(function):
            return False
    tensor.span, tensor.terms = _span_of(tensor), [term.scaled(signs) for term in source.terms]
    tensor.function, tensor.bias = function, source.bias * signs
    return True


def _activate_before_pool(tensor: Tensor, readers: Readers) -> bool:
    """A rising function and a maximum commute, and the pool then reads the function's codes."""
    (term, *others), function = tensor.terms, tensor.function
    if others or term.operation != "max pool" or function is None or readers[term.source] > 1:
        return False
    reaches_values = np.less(np.max(term.window.padding, axis=1), term.window.kernel).all()
    if not (
        term.source.terms and reaches_values and term.weights.min() > 0 and function.rises.all()
    ):
        return False
    source = term.source
    scaled = [Term(source, diagonal(term.weights[0]))]
    before = Tensor(source.shape, scaled, tensor.bias, function, tensor.span, source.number)
    tensor.terms = [term._replace(source=before, weights=np.ones_like(term.weights))]
    tensor.bias, tensor.function = 0 * tensor.bias, None
    return True


def _absorb_by_channel(tensor: Tensor, readers: Readers) -> bool:
    outer = tensor.terms[0]
    source = outer.source
    if outer.is_wiring or not (source.is_linear and outer.is_pointwise and readers[source] == 1):
        return False
    if [term.operation for term in source.terms] not in (["sum pool"], ["depthwise"]):
        return False
    inner = source.terms[0].as_full()
    tensor.bias = tensor.bias + outer.response(source.bias)
    return _swap(tensor, [outer], [inner._replace(weights=inner.weights @ outer.weights)])


def _bare_residual(tensor: Tensor) -> None:
    """Thresholds can take over a scaling of a whole join, whose parts then need none."""
    wired = [term for term in tensor.terms if term.is_wiring]
    if tensor.terms[1:] and wired and tensor.function and has_thresholds(tensor.function):
        gains = np.max([abs(term.weights).max(axis=0).toarray().ravel() for term in wired], axis=0)
        gains = np.where(gains, gains, 1)
        tensor.function = tensor.function.after(line(gains, 0 * gains))
        tensor.terms, tensor.bias = [t.scaled(1 / gains) for t in tensor.terms], tensor.bias / gains


def _leave_one_residual(tensor: Tensor) -> None:
    """Any other terms become linear layers of their own."""
    *others, main = sorted(tensor.terms, key=lambda term: (not _is_bare(term), term.source.number))
    if others[1:] or not all(map(_is_bare, others)):
        rest = Tensor(tensor.shape, others, 0 * tensor.bias, number=tensor.number)
        _leave_one_residual(rest)
        others = rest.passed_on().terms
    tensor.terms = [main, *others]


def _is_bare(term: Term) -> bool:
    return term.gains is not None and np.allclose(term.gains, 1, rtol=1e-12, atol=0)

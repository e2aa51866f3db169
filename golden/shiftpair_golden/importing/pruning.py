"""Drops the channels of fused tensors that never change, or that nothing reads."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from shiftpair_golden.arrays import Array, Floats
from shiftpair_golden.importing.functions import IDENTITY, Function
from shiftpair_golden.importing.tensors import Tensor, Term, diagonal

Bounds = dict[Tensor, tuple[Floats, Floats]]

_GRAIN = 8  # lanes and map words suit channels in multiples of this
_UNBOUNDED = 1e15
_UNSEEN = 1e-3  # of a span: a quarter of a step of eight bits


def bounds_of(tensors: list[Tensor]) -> Bounds:
    """The least and the greatest value of each channel, over all inputs."""
    bounds: Bounds = {}
    for tensor in tensors:
        low, high = tensor.bias.copy(), tensor.bias.copy()
        for term in tensor.terms:
            least, most = bounds[term.source]
            if term.is_padded:
                least, most = np.minimum(least, 0), np.maximum(most, 0)
            parts = ((term.weights + sign * abs(term.weights)) / 2 for sign in (1, -1))
            plus, minus = (term._replace(weights=each) for each in parts)
            low = low + plus.response(least) + minus.response(most)
            high = high + plus.response(most) + minus.response(least)
        if not tensor.terms:
            low, high = low - _UNBOUNDED, high + _UNBOUNDED
        function = tensor.function or IDENTITY
        rises = function.rises | (low == high)
        low = np.where(rises, function(low), -_UNBOUNDED)
        high = np.where(rises, function(high), _UNBOUNDED)
        span = tensor.span or (-_UNBOUNDED, _UNBOUNDED)
        bounds[tensor] = low.clip(*span), high.clip(*span)
    return bounds


def prune(tensors: list[Tensor]) -> None:
    """In place. The input and the output keep all of their channels."""
    bounds = bounds_of(tensors)
    for tensor in tensors[1:]:
        _fold_constants(tensor, bounds)
    # Tensors that are joined channel by channel keep the same channels.
    groups, used = DisjointSet(tensors), {each: np.zeros(len(each.bias), bool) for each in tensors}
    used[tensors[0]][:] = used[tensors[-1]][:] = True
    for tensor in tensors[:0:-1]:
        for term in tensor.terms:
            if _is_by_channel(term):
                groups.merge(tensor, term.source)
                used[term.source] |= used[tensor]
            else:
                used[term.source] |= term.by_tap[..., used[tensor]].any(axis=(0, 2))
    kept: dict[Tensor, Array] = {}
    for group in groups.subsets():
        kept |= dict.fromkeys(group, _rounded_up(np.any([used[each] for each in group], axis=0)))
    for tensor in tensors[1:]:
        tensor.terms = [_narrowed(term, kept[term.source], kept[tensor]) for term in tensor.terms]
    for tensor in tensors[1:]:
        if tensor.function and not tensor.function.alike:
            tensor.function = _on_channels(tensor.function, kept[tensor])
        tensor.bias = tensor.bias[kept[tensor]]
        tensor.shape = tensor.shape._replace(channels=len(tensor.bias))


def _is_by_channel(term: Term) -> bool:
    return term.operation != "full" or term.gains is not None


def _fold_constants(tensor: Tensor, bounds: Bounds) -> None:
    """A channel that moves too little for its file's own codes to show counts as constant."""
    term = tensor.terms[0]
    (low, high), span = bounds[term.source], term.source.span
    middle = (low + high) / 2
    constant = high - low <= (_UNSEEN * (span[1] - span[0]) if span else 0)
    if term.is_padded:
        constant &= low == 0
        middle = 0 * middle
    if constant.any() and term.source.terms and not _is_by_channel(term):
        tensor.bias = tensor.bias + term.response(middle * constant)
        rows = diagonal(np.tile(1.0 * ~constant, term.window.taps))
        tensor.terms[0] = term._replace(weights=rows @ term.weights)


def _rounded_up(used: Array) -> Array:
    kept = used.copy()
    kept[np.flatnonzero(~used)[: -used.sum() % _GRAIN if used.any() else _GRAIN]] = True
    return kept


def _narrowed(term: Term, channels: Array, units: Array) -> Term:
    if term.operation != "full":
        return term._replace(weights=term.weights[:, units])
    return term._replace(weights=term.weights[np.tile(channels, term.window.taps)][:, units])


def _on_channels(function: Function, kept: Array) -> Function:
    def apply(values: Floats) -> Floats:
        whole = np.zeros((*values.shape[:-1], len(kept)))
        whole[..., kept] = values
        return function(whole)[..., kept]

    return replace(function, apply=apply)

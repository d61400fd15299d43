"""Replacing a case's values with zeros, ones and small round numbers."""

from collections.abc import Iterator

import numpy as np

from verif.core.dtypes import Array
from verif.core.tensor import TensorSpec
from verif.shrink.search import Search

_MOST_PARTS = 8


def simplify_operands(search: Search) -> None:
    for operand in range(len(search.draft.tensors)):
        _simplify(search, operand, slice(None))


def simplify_elements(search: Search) -> None:
    """One by one, or in a few parts where there are many."""
    for operand, spec in enumerate(search.draft.tensors):
        step = max(1, -(-spec.size // _MOST_PARTS))
        for start in range(0, spec.size, step):
            _simplify(search, operand, slice(start, start + step))


def _simplify(search: Search, operand: int, part: slice) -> None:
    draft = search.draft
    spec, values = draft.tensors[operand], draft.values[operand].reshape(-1)
    for real in _plainer(spec.dtype.to_real(values[part]) - spec.stored_zero, spec):
        changed = values.copy()
        changed[part] = spec.dtype.from_real(real + spec.stored_zero)
        if search.attempt([draft.with_values(operand, changed.reshape(spec.shape))]):
            return


def _plainer(real: Array, spec: TensorSpec) -> Iterator[Array]:
    yield np.zeros(real.shape)
    yield np.ones(real.shape)
    if real.size > 1:
        yield 1.0 + np.arange(real.size) % 100
    if not spec.dtype.is_float:
        yield np.clip(real, -9, 9)
        yield np.clip(real, -100, 100)
        return
    is_finite = np.isfinite(real)
    for steps in (1, 8):
        yield np.where(is_finite, np.rint(steps * np.clip(real, -100, 100)) / steps + 0.0, real)

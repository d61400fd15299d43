"""The subnormals that a TOSA device may lose while it only moves data."""

from collections.abc import Mapping

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Implementation
from verif.core.graph import Graph
from verif.core.operator import Builder, FormatAnswer
from verif.ops.kit.arithmetic.steps import flushed_to_zero

_FLUSHING_NODES = ("IDENTITY", "SELECT")


def tosa_flushing(correct: Implementation, builders: Mapping[str, Builder]) -> FormatAnswer:
    """Those nodes may flush, and so may CONST. Every other one that moves data must be exact."""

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        pairs = list(zip(case.operands, operands, strict=True))
        flushed = [_flushed(spec.dtype, values) for spec, values in pairs]
        builder = builders.get("tosa")
        if not builder or builder.obstacle(case) or _are_same(flushed, operands):
            return None
        builder.build(graph := Graph(case, operands), case)
        flushes_all = any(node.op in _FLUSHING_NODES for node in graph.nodes)
        seen = [
            lost if flushes_all or spec.constant else kept
            for (spec, kept), lost in zip(pairs, flushed, strict=True)
        ]
        if _are_same(seen, operands):
            return None
        outputs = zip(correct(case, operands), correct(case, seen), strict=True)
        return [Expected(np.array(kept)).also(kept != lost, lost, lost) for kept, lost in outputs]

    return FormatAnswer("tosa", "tosa", "TOSA 1.0 may flush subnormals", compute)


def _flushed(dtype: DType, stored: Array) -> Array:
    if not dtype.is_float:
        return stored
    real = dtype.to_real(stored)
    flushed = flushed_to_zero(dtype, real)
    return stored if flushed is real else dtype.from_real(flushed)


def _are_same(first: Arrays, second: Arrays) -> bool:
    return all(a is b for a, b in zip(first, second, strict=True))

"""What the cases of operators that only move data have in common."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.kit.cases import variant

TYPES: tuple[DType, ...] = tuple(dtype for dtype in DType if dtype not in (DType.I48, DType.I64))


def value_edges(case: Case) -> Iterator[Case]:
    """The case again with the type's extremes, special values and outermost zero points."""

    def edge(word: str, tag: str) -> Case:
        return variant(case, word, tags=(*case.tags, tag))

    dtype = case.dtype
    if dtype is not DType.BOOL:
        yield replace(edge("extremes", "extremes"), data="extremes")
    if dtype.is_float:
        yield replace(edge("special", "special"), data="special")
    if dtype in (DType.QI8, DType.QU8):
        for word, end in (("lowest", dtype.lowest), ("highest", dtype.highest)):
            quantization = Quantization((0.25,), (int(end),))
            yield requantized(edge(f"zeropoint_{word}", "zero_point"), quantization)


def requantized(case: Case, new: Quantization) -> Case:
    """With these parameters for every quantized tensor."""
    operands, outputs = _requantized(case.operands, new), _requantized(case.outputs, new)
    return replace(case, operands=operands, outputs=outputs)


def _requantized(specs: Iterable[TensorSpec], new: Quantization) -> tuple[TensorSpec, ...]:
    return tuple(replace(s, quantization=new) if s.quantization else s for s in specs)

"""Pairs of shapes, with each kind of data and of scales."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from verif.core.case import RUNTIME_PARAMETERS, Case, case_id
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.ops.binary.row import Binary
from verif.ops.binary.scales import FINE_OUTPUT
from verif.ops.binary.values import palettes
from verif.ops.kit.cases import variant
from verif.ops.kit.nodes.forms import types_of
from verif.ops.kit.shapes import CLASSIC, PAST_COUNTERS, broadcast, random_shape
from verif.ops.kit.types import BOOL

_PAIRS: tuple[tuple[Shape, Shape], ...] = (
    ((), ()),
    ((3, 7), ()),
    ((), (3, 7)),
    ((5, 6), (1, 1)),
    ((6, 6), (6,)),
    ((6, 6), (6, 1)),
    ((7, 1), (1, 7)),
    ((5,), (2, 3, 5)),
    ((3, 4, 5), (3, 1, 5)),
    ((2, 1, 5, 1), (1, 4, 5, 3)),
    ((2, 1, 3, 1, 2), (3, 1, 2, 2)),
    ((2, 3, 2, 3, 2), (2, 3, 2, 3, 2)),
    ((2, 323), (2, 323)),
    ((0, 3), (3,)),
    (PAST_COUNTERS, PAST_COUNTERS[1:]),
)
_CONSTANTS: tuple[tuple[Shape, Shape, int], ...] = (
    ((2, 5, 9), (9,), -1),
    ((2, 19), (), -1),
    ((5, 9), (5, 9), -2),
)
_DYNAMIC: tuple[tuple[Shape, Shape], ...] = (((5, 3), (5, 3)), ((1, 3), (4, 3)))
_ROOMY: Shape = (23, 25)
RANKS_DIFFER = "TOSA broadcasts only operands of one rank"


def all_cases(row: Binary) -> Iterator[Case]:
    cases = (case for dtype in types_of(row.forms) for case in _of_type(row, dtype))
    return _unique(_tagged(row, case) for case in cases)


def random_cases(row: Binary, stream: Stream) -> Iterator[Case]:
    shape = random_shape(stream)
    left, right = (tuple(stream.choice((n, n, 1)) for n in shape) for _ in range(2))
    right = right[stream.integer(0, len(right) - 1) :]
    cases = (_case(row, dtype, left, right, "random") for dtype in types_of(row.forms))
    return (_tagged(row, variant(case, "random")) for case in cases)


def with_operands(case: Case, operands: Sequence[TensorSpec], *words: str) -> Case:
    """The id and the output's shape follow the operands."""
    fed = next(index for index, spec in enumerate(operands) if not spec.constant)
    others = [shape_name(spec.shape) for index, spec in enumerate(operands) if index != fed]
    partners = f"with{'_'.join(others)}" if len(others) < 3 else f"of{len(operands)}"
    shape = broadcast(*(spec.shape for spec in operands))
    return replace(
        case,
        id=case_id(case.op, operands[fed].shape, case.dtype, partners, *words),
        operands=tuple(operands),
        outputs=(replace(case.outputs[0], shape=shape, dynamic=operands[0].dynamic),),
    )


def _tagged(row: Binary, case: Case) -> Case:
    is_fed = row.has_weights and not case.operands[1].constant
    return replace(case, tags=(*case.tags, RUNTIME_PARAMETERS)) if is_fed else case


def _of_type(row: Binary, dtype: DType) -> Iterator[Case]:
    if dtype in row.classic:
        yield from (_case(row, dtype, shape, shape, "classic") for shape in CLASSIC)
    for left, right in _PAIRS:
        yield _case(row, dtype, left, right, "shapes" if left == right else "broadcast")
    for left, right, position in _CONSTANTS:
        case = _case(row, dtype, left, right, "constant")
        operands = list(case.operands)
        operands[position] = replace(operands[position], constant=True)
        yield with_operands(case, operands, f"constant{position % len(operands)}")
    for left, right in _DYNAMIC:
        case = _case(row, dtype, left, right, "dynamic")
        yield with_operands(case, [replace(s, dynamic=(0,)) for s in case.operands], "dynamic0")
    for word in filter(None, row.scales(dtype)):
        data = "magnitudes" if word == FINE_OUTPUT else "distinct"
        yield _case(row, dtype, _ROOMY, _ROOMY, "scales", data, word)
    usual = {case.data: case for case in _with_each_data(row, dtype)}
    yield from usual.values()
    yield from row.variants(usual)
    yield from _refusals(row, usual["distinct"])


def _with_each_data(row: Binary, dtype: DType) -> Iterator[Case]:
    yield _case(row, dtype, (15, 17), (15, 17), "shapes")
    if dtype is BOOL:
        return
    yield _case(row, dtype, _ROOMY, _ROOMY, "magnitudes", "magnitudes")
    if row.amounts(dtype) is None:
        yield _case(row, dtype, _ROOMY, _ROOMY, "close", "close")
    for data, (lefts, rights) in palettes(row, dtype).items():
        table = len(lefts), len(rights)
        # Undefined pairs are replaced one by one, which needs both operands in full.
        shapes = ((table[0], 1), (1, table[1])) if dtype.is_quantized else (table, table)
        yield _case(row, dtype, *shapes, data, data)


def _refusals(row: Binary, case: Case) -> Iterator[Case]:
    def shaped(shape: Shape, last: Shape, rule: str, **changes: Any) -> Case:
        operands = [spec.reshaped(shape) for spec in case.operands[:-1]]
        made = with_operands(case, [*operands, case.operands[-1].reshaped(last)], "refusal")
        return replace(made, rule=rule, tags=("refusal",), **changes)

    yield shaped((2, 6), (2, 3), "lengths that differ, with neither 1, do not broadcast")
    if any(form.format == "tosa" and case.dtype in form.types for form in row.forms):
        yield shaped((2, 3), (3,), RANKS_DIFFER, meant_for=("tosa",))


def _case(
    row: Binary,
    dtype: DType,
    left: Shape,
    right: Shape,
    tag: str,
    data: str = "distinct",
    scales: str = "",
) -> Case:
    first, second, output = row.scales(dtype)[scales]
    blank = Case("", row.name, dtype, (), (output,), tags=(tag,), data=data)
    operands = row.arrange(first.reshaped(left), second.reshaped(right))
    return with_operands(blank, operands, scales or data.replace("distinct", ""))


def _unique(cases: Iterator[Case]) -> Iterator[Case]:
    """An operator that broadcasts less makes one case of several pairs."""
    first: dict[str, Case] = {}
    for case in cases:
        first.setdefault(case.id, case)
    return iter(first.values())

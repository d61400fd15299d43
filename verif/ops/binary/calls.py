"""Pairs of shapes, with each kind of data and of scales."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from verif.core.call import USUAL_DATA, Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.rule import Rule
from verif.core.tensor import Shape, TensorSpec
from verif.ops.binary.scales import FINE_OUTPUT, Scales
from verif.ops.binary.values import Domain
from verif.ops.kit.calls import data_word
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC, PAST_COUNTERS, broadcast, random_shape
from verif.ops.kit.types import BF16, BOOL, F32, I32, I64

Variants = Callable[[Mapping[str, Call]], Iterable[Call]]
BROADCASTS = Rule(
    "lengths that differ, with neither 1, do not broadcast",
    word="refusal",
    fault="clashing_lengths_accepted",
)
RANKS_DIFFER = Rule(
    "TOSA broadcasts only operands of one rank",
    ("tosa",),
    word="refusal",
    fault="unequal_ranks_accepted",
    binds_only_models=True,
)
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
_MANY_PAIRS: Shape = (23, 25)


class _Table(NamedTuple):
    """What is tested in one type."""

    pairs: Sequence[tuple[Shape, Shape]]
    constants: Sequence[tuple[Shape, Shape, int]]
    dynamic: Sequence[tuple[Shape, Shape]]
    left_out: Collection[str] = ()
    """Names of data and of scales."""


_FULL = _Table(_PAIRS, _CONSTANTS, _DYNAMIC)
# Each row is the only one to show some fault.
_LEAN = _Table(
    pairs=(
        ((), ()),
        ((2, 1, 3, 1, 2), (3, 1, 2, 2)),
        ((0, 3), (3,)),
        ((263, 1), (1, 267)),  # Several rows and columns past 2^8: one may be right by chance.
    ),
    constants=(((6, 6), (6,), -1), ((9,), (2, 5, 9), -2)),
    dynamic=_DYNAMIC[:1],
    left_out=(
        USUAL_DATA,
        "exhaustive",
        "coarse_first",
        "coarse_second",
        "zeropoints_apart",
        "zeropoints_highest",
    ),
)


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """How an operator's tables differ from those of the rest."""

    classic: Collection[DType] = (F32, I32)
    """The types in which Arm's shapes are tested."""
    arrange: Callable[[TensorSpec, TensorSpec], Sequence[TensorSpec]] = lambda *pair: pair
    """The operands, if they are not just any two tensors that broadcast."""
    variants: Variants = lambda usual: ()
    """More calls, from one type's usual ones by the name of their data."""
    is_lean: bool = False
    """Whether every type has the short table, as i64 and bf16 always do."""


def table_calls(pairs: Pairs, scales: Scales, domain: Domain, operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        make = _maker(pairs, scales, operator, dtype)
        table = _LEAN if pairs.is_lean or dtype in (I64, BF16) else _FULL
        if dtype in pairs.classic and table is _FULL:
            yield from (make(shape, shape, "classic") for shape in CLASSIC)
        for left, right in table.pairs:
            yield make(left, right, "shapes" if left == right else "broadcast")
        for left, right, position in table.constants:
            call = make(left, right, "constant").with_operand(position, constant=True)
            yield call.variant(f"constant{position % len(call.operands)}")
        for left, right in table.dynamic:
            call = make(left, right, "dynamic")
            operands = tuple(replace(spec, dynamic=(0,)) for spec in call.operands)
            yield call.variant("dynamic0", operands=operands)
        for word in filter(None, scales.table(dtype)):
            data = "magnitudes" if word == FINE_OUTPUT else USUAL_DATA
            if word not in table.left_out:
                yield make(_MANY_PAIRS, _MANY_PAIRS, "scales", data, word)
        usual = {call.data: call for call in _with_each_data(make, domain, dtype)}
        yield from (call for call in usual.values() if call.data not in table.left_out)
        yield from pairs.variants(usual)
        if (undefined := domain.undefined) and dtype.is_float:
            formats = tuple(name for name in FORMATS if name != undefined.format)
            yield usual["special"].variant(undefined.tag, meant_for=formats).tagged(undefined.tag)
        yield _refusal(operator, usual[USUAL_DATA], (2, 6), (2, 3), BROADCASTS)
        yield _refusal(operator, usual[USUAL_DATA], (2, 3), (3,), RANKS_DIFFER)


def random_calls(
    pairs: Pairs, scales: Scales, operator: Operator, stream: Stream
) -> Iterator[Call]:
    shape = random_shape(stream)
    left, right = (tuple(stream.choice((n, n, 1)) for n in shape) for _ in range(2))
    right = right[stream.integer(0, len(right) - 1) :]
    for dtype in operator.types:
        yield _maker(pairs, scales, operator, dtype)(left, right, "random").variant("random")


def _maker(pairs: Pairs, scales: Scales, operator: Operator, dtype: DType) -> Callable[..., Call]:
    def make(left: Shape, right: Shape, tag: str, data: str = USUAL_DATA, word: str = "") -> Call:
        """`word` names the scales."""
        first, second, output = scales.table(dtype)[word]
        operands = tuple(pairs.arrange(first.reshaped(left), second.reshaped(right)))
        call = Call(dtype, operands, operator.attribute_classes[0](), (output,), data=data)
        return call.variant(word or data_word(call), tags=(tag,))

    return make


def _with_each_data(make: Callable[..., Call], domain: Domain, dtype: DType) -> Iterator[Call]:
    yield make((15, 17), (15, 17), "shapes")
    if dtype is BOOL:
        return
    yield make(_MANY_PAIRS, _MANY_PAIRS, "magnitudes", "magnitudes")
    if domain.amounts(dtype) is None:
        yield make(_MANY_PAIRS, _MANY_PAIRS, "close", "close")
    for data, (lefts, rights) in domain.palettes(dtype).items():
        table = len(lefts), len(rights)
        # Undefined pairs are replaced one by one, which needs both operands in full.
        shapes = ((table[0], 1), (1, table[1])) if dtype.is_quantized else (table, table)
        yield make(*shapes, data, data)


def _refusal(operator: Operator, call: Call, shape: Shape, last: Shape, rule: Rule) -> Call:
    operands = (*(s.reshaped(shape) for s in call.operands[:-1]), call.operands[-1].reshaped(last))
    output = call.outputs[0].reshaped(broadcast(shape, last))
    return call.breaking(rule, operands=operands, outputs=(output,)).tagged(*operator.tags(call))

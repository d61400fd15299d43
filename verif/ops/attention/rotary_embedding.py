"""rotary_embedding: pairs of a head's elements, each turned by an angle of its token."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from verif.core.answer import Computation
from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.attention.heads import merge_heads, split_heads
from verif.ops.attention.nodes import as_stated
from verif.ops.attention.products import floats_below
from verif.ops.attention.refusals import refused
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.bounds import dot_product, finite_sizes
from verif.ops.kit.arithmetic.faults import loading_faults
from verif.ops.kit.arithmetic.response import reaching
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.refusable import refusable
from verif.ops.kit.types import BF16, F16, F32, FLOATS, I64

_RANK = refusable("the input must have 3 or 4 axes", "rank_unchecked")
_HEADS_STATED = refusable("a 3-D input needs num_heads", "heads_unchecked")
_WITHIN_HEAD = refusable("rotary_embedding_dim must be from 0 to the head size", "dim_unchecked")
_CACHES_FIT = refusable(
    "both caches must be [positions, pairs] with position ids, or else [batch, tokens, pairs]",
    "cache_shape_unchecked",
)


class RotaryEmbedding(Attributes):
    interleaved: bool = False
    """A pair is two neighbours, not one element from each half."""
    rotary_embedding_dim: int = 0
    """Only this many of a head's elements are turned; all of them if it is 0."""
    num_heads: int | None = None
    """For a 3-D input."""


def _heads(call: Call[RotaryEmbedding]) -> int:
    return input_shape(call)[1] if rank_of(call) == 4 else call.attributes.num_heads or 0


def _head_size(call: Call) -> int:
    return input_shape(call)[-1] // (_heads(call) if rank_of(call) == 3 else 1)


def _turned(call: Call[RotaryEmbedding]) -> int:
    return call.attributes.rotary_embedding_dim or _head_size(call)


def _infer(call: Call[RotaryEmbedding]) -> list[TensorSpec]:
    data, cosines, sines, *ids = call.operands
    _RANK.require(rank_of(call) in (3, 4))
    require(data.size, "the input must not be empty")
    heads = _heads(call)
    _HEADS_STATED.require(heads > 0)
    if rank_of(call) == 3:
        require(data.shape[2] % heads == 0, "num_heads must divide the last axis")
    else:
        require(call.attributes.num_heads in (None, heads), "num_heads must be the input's")
    _WITHIN_HEAD.require(0 < _turned(call) <= _head_size(call))
    is_even = _head_size(call) % 2 == _turned(call) % 2 == 0
    require(is_even, "the head size and rotary_embedding_dim must be even")
    tokens = (data.shape[0], data.shape[-2])
    require(all(each.shape == tokens for each in ids), "position ids must be [batch, tokens]")
    rows = cosines.shape[:1] if ids else tokens
    _CACHES_FIT.require(
        cosines.size and cosines.shape == sines.shape == (*rows, _turned(call) // 2)
    )
    return [call.output(data.shape, data.dynamic)]


def _pairs(case: Case[RotaryEmbedding], start: int = 0) -> tuple[Array, Array]:
    """Where in a head the first and the second element of each pair are."""
    places = start + np.arange(_turned(case))
    half = len(places) // 2
    if case.attributes.interleaved:
        return places[0::2], places[1::2]
    return places[:half], places[half:]


@dataclass(frozen=True)
class _Steps:
    pairs: Callable[[Case], tuple[Array, Array]] = _pairs
    positions: Callable[[Array], Array] = lambda ids: ids
    turn: Callable[..., tuple[Array, Array]] = lambda x, y, cos, sin: (
        cos * x - sin * y,
        sin * x + cos * y,
    )
    rest: Callable[[Array], Array] = np.copy
    split: Callable[[Array, int], Array] = split_heads

    def rotated(self, case: Case, data: Array, cos: Array, sin: Array, *ids: Array) -> Array:
        heads = self.split(data, _heads(case)) if data.ndim == 3 else data
        if ids:
            cos, sin = cos[self.positions(*ids)], sin[self.positions(*ids)]
        (first, second), result = self.pairs(case), self.rest(heads)
        result[..., first], result[..., second] = self.turn(
            heads[..., first], heads[..., second], cos[:, None], sin[:, None]
        )
        return merge_heads(result) if data.ndim == 3 else result


_SIZES = _Steps(
    turn=lambda x, y, cos, sin: (cos * x + sin * y, sin * x + cos * y), rest=np.zeros_like
)


def _magnitudes(case: Case, *reals: Array) -> Array:
    """The same sums over absolute values; 0 where an element is only copied."""
    return _SIZES.rotated(case, *map(finite_sizes, reals[:3]), *reals[3:])


_RIGHT = Arithmetic(
    _Steps().rotated, lambda case, exact, *reals: dot_product(case, _magnitudes(case, *reals), 2)
)


def _check_values(case: Case, operands: Arrays) -> None:
    for ids in operands[3:]:
        is_inside = (ids >= 0) & (ids < len(operands[1]))
        require(is_inside.all(), "each position id must be a row of the caches")
    sizes = _magnitudes(case, *_RIGHT.loaded(case, operands))
    require((sizes <= case.dtype.highest).all(), "no sum of two products may be able to overflow")


def _fill(case: Case, stream: Stream) -> Arrays:
    """The caches are any numbers below 1: nothing says that their squares add up to it."""
    data, cosines, sines, *ids = case.operands
    last = max(cosines.shape[0] - 1, 0)
    return [
        PATTERNS[case.data](data, stream),
        *(floats_below(1, spec, stream, USUAL_DATA) for spec in (cosines, sines)),
        *(_positions(spec, last, stream) for spec in ids),
    ]


def _positions(spec: TensorSpec, last: int, stream: Stream) -> Array:
    ids = stream.integers(spec.size, 0, last)
    ids[-1:], ids[:1] = 0, last
    return ids.reshape(spec.shape)


def _call(shape: Shape, positions: int | None = None, **attributes: Any) -> Call:
    """With position ids if the caches have that many `positions`."""
    tokens = (shape[0], shape[-2])
    pairs = _turned(call_of(RotaryEmbedding, shape, **attributes)) // 2
    if positions is None:
        return call_of(RotaryEmbedding, shape, *[(*tokens, pairs)] * 2, **attributes)
    ids = TensorSpec(I64, tokens)
    return call_of(RotaryEmbedding, shape, *[(positions, pairs)] * 2, ids, **attributes)


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        full = _call((2, 131, 36), 300, num_heads=3, interleaved=True, rotary_embedding_dim=8)
        yield full.in_type(dtype).but(data="special").tagged("directed", "special", "long")
        yield _call((2, 3, 4, 8)).with_dynamic(0).in_type(dtype).tagged("directed")
    layouts = (((2, 3, 5, 12), None), ((2, 5, 36), 3))
    for dtype in FLOATS:
        rows = product(layouts, (None, 11), (None, True), (None, 6))
        for (shape, heads), positions, interleaved, turned in rows:
            stated = {"interleaved": interleaved, "rotary_embedding_dim": turned}
            yield _call(shape, positions, num_heads=heads, **stated).in_type(dtype).tagged("sweep")
        directed = (
            _call((1, 1, 1, 2), 1),
            _call((2, 4, 1, 128), 40),
            _call((1, 2, 3, 70), 9, interleaved=True),
            _call((1, 2, 3, 8), 9, interleaved=False, rotary_embedding_dim=0, num_heads=2),
            _call((1, 2, 3, 8), 9, rotary_embedding_dim=8),
            _call((1, 2, 3, 8), 9, rotary_embedding_dim=2),
            _call((1, 2, 3, 8), 9).with_operand(1, constant=True).with_operand(2, constant=True),
        )
        yield from (call.in_type(dtype).tagged("directed") for call in directed)
    usual = _call((2, 3, 5, 8), 9)
    yield refused(_RANK, usual.with_operand(0, shape=(5, 8)))
    yield refused(_HEADS_STATED, usual.with_operand(0, shape=(2, 5, 8)))
    yield refused(_WITHIN_HEAD, _call((2, 3, 5, 8), 9, rotary_embedding_dim=10))
    yield refused(_CACHES_FIT, usual.with_operand(1, shape=(9, 3)).with_operand(2, shape=(9, 3)))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    pairs = stream.integer(1, 20)
    call = _call(
        (stream.integer(1, 3), stream.integer(1, 4), stream.integer(1, 9), 2 * pairs),
        stream.choice((None, stream.integer(9, 40))),
        interleaved=stream.choice((False, True)),
        rotary_embedding_dim=2 * stream.integer(0, pairs),
    )
    return map(call.in_type, operator.types)


def _fault(name: str, explanation: str, applies: Condition, **steps: Any) -> Fault:
    return Fault(name, explanation, Arithmetic(replace(_Steps(), **steps).rotated).run, applies)


def _has_ids(case: Case) -> bool:
    return len(case.operands) == 4


def _is_partial(case: Case) -> bool:
    return _turned(case) < _head_size(case)


_FAULTS = (
    common.UNKNOWN_LENGTH_REFUSED,
    *common.named(loading_faults(_RIGHT), "f32_read_as_f16 nan_read_as_zero infinity_saturated"),
    _fault(
        "turned_backward",
        "the sine has the wrong sign",
        lambda case: True,
        turn=lambda x, y, cos, sin: (cos * x + sin * y, cos * y - sin * x),
    ),
    _fault(
        "turned_in_place",
        "a pair's second element is computed from the first one's result",
        lambda case: True,
        turn=lambda x, y, cos, sin: (cos * x - sin * y, sin * (cos * x - sin * y) + cos * y),
    ),
    _fault(
        "always_interleaved",
        "neighbours are paired, whatever the attribute says",
        lambda case: not case.attributes.interleaved,
        pairs=lambda case: _pairs(case.with_attributes(interleaved=True)),
    ),
    _fault(
        "last_elements_turned",
        "a partial rotation takes the end of each head, not its start",
        _is_partial,
        pairs=lambda case: _pairs(case, _head_size(case) - _turned(case)),
    ),
    _fault(
        "rest_not_copied",
        "the elements past rotary_embedding_dim are left zero",
        _is_partial,
        rest=np.zeros_like,
    ),
    _fault(
        "positions_consecutive",
        "only a batch's first position id is read, and the later ones are counted from it",
        _has_ids,
        positions=lambda ids: (ids[:, :1] + np.arange(ids.shape[1])) % (ids.max() + 1),
    ),
    _fault(
        "first_positions_repeated",
        "every batch has the first one's position ids",
        _has_ids,
        positions=lambda ids: ids[:1],
    ),
    _fault("position_of_8_bits", "position ids wrap at 256", _has_ids, positions=lambda i: i % 256),
    _fault(
        "heads_split_without_transpose",
        "a 3-D input is reshaped straight to [batch, head, token, size]",
        lambda case: rank_of(case) == 3,
        split=lambda packed, heads: packed.reshape(len(packed), heads, packed.shape[1], -1),
    ),
)


def _reach(case: Case, centres: Arrays, radii: Arrays) -> Array:
    of_sizes, sizes = replace(_SIZES, rest=np.copy), [abs(each) for each in centres]
    largest = of_sizes.rotated(case, *map(np.add, sizes, radii))
    return np.asarray(largest - of_sizes.rotated(case, *sizes))


_ROTARY_EMBEDDING = Operator(
    name="rotary_embedding",
    operands=[
        Operand("data"),
        Operand("cos_cache"),
        Operand("sin_cache"),
        Operand("position_ids", [I64], "optional"),
    ],
    attributes=RotaryEmbedding,
    infer=_infer,
    check_values=_check_values,
    reference=_RIGHT.reference,
    response=reaching(_reach, terms=lambda case: 2),
    computation=Computation.APPROXIMATED,
    forms=[
        onnx(
            "RotaryEmbedding",
            (F32, F16, BF16),
            opset=23,
            result=lambda case: case.outputs[0],
            interleaved=as_stated("interleaved"),
            rotary_embedding_dim=as_stated("rotary_embedding_dim"),
            num_heads=as_stated("num_heads"),
        )
    ],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    tags=form_tags,
    rules=[_RANK, _HEADS_STATED, _WITHIN_HEAD, _CACHES_FIT],
    faults=_FAULTS,
    defects=[
        Defect(
            "more_tokens_than_positions",
            "onnxruntime-unoptimized",
            "1.32",
            "more tokens than the caches have rows are refused, though every position id is a row",
            lambda case: _has_ids(case) and input_shape(case)[-2] > case.operands[1].shape[0],
            "gap",
            example='op = "rotary_embedding", dtype = "f32", inputs = [{ shape = [1, 1, 3, 2] }, '
            "{ shape = [2, 1] }, { shape = [2, 1] }, { shape = [1, 3] }]",
        )
    ],
)
ROTARY_EMBEDDING = _ROTARY_EMBEDDING.extended(
    faults=common.without(generic_faults(_ROTARY_EMBEDDING), "element_counter_of_16_bits")
)

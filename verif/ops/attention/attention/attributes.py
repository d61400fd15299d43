"""What a call of attention states, the lengths that follow from it, and its rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.attention.refusals import refusable
from verif.ops.kit.operands import require_within_limits, unknown_lengths
from verif.ops.kit.shapes import with_rank
from verif.ops.kit.types import BOOL

T = TypeVar("T")
_MOST_SCORES = 2**22
"""The bound takes some twenty arrays of that size."""

ONE_RANK = refusable("query, key and value must all have 3 axes, or all 4", "rank_unchecked")
HEADS_STATED = refusable("3-D inputs need q_num_heads and kv_num_heads", "heads_unchecked")
WHOLE_GROUPS = refusable("the key's heads must divide the query's", "heads_unchecked")
ONE_HEAD_SIZE = refusable("query and key must have one head size", "lengths_unchecked")
VALUE_PER_KEY = refusable("key and value must have the same heads and tokens", "lengths_unchecked")
MASK_FITS = refusable("the mask must broadcast to the scores", "mask_shape_unchecked")
RULES = (ONE_RANK, HEADS_STATED, WHOLE_GROUPS, ONE_HEAD_SIZE, VALUE_PER_KEY, MASK_FITS)


class Attention(Attributes):
    mask: Literal["boolean", "additive"] | None = None
    """The fourth input is a mask of this kind. Two further inputs are past keys and values."""
    is_causal: bool = False
    """A query sees no key that comes after it."""
    scale: Float32 | None = None
    """Of the scores; 1 / sqrt(head size) unless stated."""
    softcap: Float32 = 0.0
    """Unless it is 0, a score s becomes softcap * tanh(s / softcap)."""
    q_num_heads: int | None = None
    """For 3-D inputs."""
    kv_num_heads: int | None = None
    """For 3-D inputs."""
    nonpad_kv_seqlen: tuple[int, ...] | None = None
    """How many keys of each batch are not padding. The model takes it as its last input."""
    qk_matmul_output_mode: Literal[0, 1, 2, 3] | None = None
    """Adds an output: the scores (0), after the softcap (1), the mask (2) or the softmax (3)."""
    present: bool | None = None
    """Whether all keys and values are outputs too. Unless stated, they are if there is a past."""
    softmax_precision: Literal["f32"] | None = None
    """The type in which the softmax is computed, if not the inputs'."""
    opset: Literal[23, 24] = 23
    """24 adds nonpad_kv_seqlen, and masks that are shorter than the keys."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return () if self.nonpad_kv_seqlen is None else ("nonpad_kv_seqlen",)


@dataclass(frozen=True)
class Inputs(Generic[T]):
    """A call's tensors by their roles: as specs, as arrays or as a graph's values."""

    query: T
    key: T
    value: T
    mask: T | None
    past_key: T | None = None
    past_value: T | None = None


def inputs_of(call: Call[Attention], operands: Sequence[T]) -> Inputs[T]:
    query, key, value, *optional = operands[: len(call.tensors)]
    mask = optional.pop(0) if call.attributes.mask else None
    return Inputs(query, key, value, mask, *optional)


@dataclass(frozen=True, kw_only=True)
class Lengths:
    batch: int
    heads: int
    kv_heads: int
    queries: int
    new_keys: int
    past_keys: int
    head_size: int
    value_size: int

    @property
    def keys(self) -> int:
        return self.past_keys + self.new_keys

    @property
    def scores(self) -> Shape:
        return (self.batch, self.heads, self.queries, self.keys)


def is_packed(call: Call) -> bool:
    """Whether all heads lie side by side on the last axis."""
    return len(call.operands[0].shape) == 3


def has_past(call: Call[Attention]) -> bool:
    return inputs_of(call, call.operands).past_key is not None


def has_present(call: Call[Attention]) -> bool:
    stated = call.attributes.present
    return has_past(call) if stated is None else stated


def scale_of(call: Call[Attention]) -> float:
    stated = call.attributes.scale
    return 1 / math.sqrt(lengths_of(call).head_size) if stated is None else stated


def lengths_of(call: Call[Attention]) -> Lengths:
    """It checks that the query, the keys and the values agree on them."""
    stated, specs = call.attributes, inputs_of(call, call.operands)
    ranks = {len(spec.shape) for spec in (specs.query, specs.key, specs.value)}
    ONE_RANK.require(ranks in ({3}, {4}))
    batch, heads, queries, head_size = _by_heads(specs.query, stated.q_num_heads)
    key_batch, kv_heads, new_keys, key_size = _by_heads(specs.key, stated.kv_num_heads)
    value_batch, *of_values, value_size = _by_heads(specs.value, stated.kv_num_heads)
    require(batch == key_batch == value_batch, "query, key and value must have one batch size")
    VALUE_PER_KEY.require(of_values == [kv_heads, new_keys])
    WHOLE_GROUPS.require(heads % kv_heads == 0)
    ONE_HEAD_SIZE.require(head_size == key_size)
    past_keys = 0
    if specs.past_key and specs.past_value:
        past_keys = with_rank(specs.past_key.shape, 4)[2]
        require(
            specs.past_key.shape == (batch, kv_heads, past_keys, head_size)
            and specs.past_value.shape == (batch, kv_heads, past_keys, value_size),
            "past keys and values must be [batch, key heads, past tokens, their head size]",
        )
    return Lengths(
        batch=batch,
        heads=heads,
        kv_heads=kv_heads,
        queries=queries,
        new_keys=new_keys,
        past_keys=past_keys,
        head_size=head_size,
        value_size=value_size,
    )


def _by_heads(spec: TensorSpec, heads: int | None) -> Shape:
    require(spec.size, "query, key and value must not be empty")
    if len(spec.shape) == 4:
        require(heads is None, "only 3-D inputs take q_num_heads and kv_num_heads")
        return spec.shape
    HEADS_STATED.require(heads is not None)
    assert heads is not None
    batch, tokens, hidden = spec.shape
    require(heads > 0 and hidden % heads == 0, "the number of heads must divide the last axis")
    return (batch, heads, tokens, hidden // heads)


def infer(call: Call[Attention]) -> list[TensorSpec]:
    stated = call.attributes
    _check_operands(call)
    n = lengths_of(call)
    require(math.prod(n.scores) <= _MOST_SCORES, f"there may be at most {_MOST_SCORES:,} scores")
    # The reference gives each query head its own keys and values.
    require_within_limits([call.output((n.batch, n.heads, n.keys, n.head_size + n.value_size))])
    highest = call.dtype.highest
    require(0 <= scale_of(call) <= highest, "scale must be in the type's range, and not negative")
    require(
        stated.softcap == 0 or call.dtype.smallest_normal <= stated.softcap <= highest,
        "softcap must be 0, or a positive normal number of the type",
    )
    mask = inputs_of(call, call.operands).mask
    if mask:
        _check_mask(mask.shape, n, stated.opset)
    if (valid := stated.nonpad_kv_seqlen) is not None:
        require(stated.opset == 24, "nonpad_kv_seqlen needs opset 24")
        require(not has_past(call), "nonpad_kv_seqlen does not go with past keys")
        require(len(valid) == n.batch, "nonpad_kv_seqlen must have one length for each batch")
        require(
            min(valid) >= 0 and max(valid) <= (mask.shape[-1] if mask else n.keys),
            "nonpad_kv_seqlen must be from 0 to the number of keys, and within the mask",
        )

    shapes: list[Shape] = [(n.batch, n.heads, n.queries, n.value_size)]
    if is_packed(call):
        shapes = [(n.batch, n.queries, n.heads * n.value_size)]
    if has_present(call):
        shapes += [(n.batch, n.kv_heads, n.keys, size) for size in (n.head_size, n.value_size)]
    if stated.qk_matmul_output_mode is not None:
        shapes.append(n.scores)
    outputs = [call.output(shape) for shape in shapes]
    return list(unknown_lengths(outputs)) if any(s.dynamic for s in call.operands) else outputs


def _check_operands(call: Call[Attention]) -> None:
    kind, optional = call.attributes.mask, list(call.tensors[3:])
    require(
        len(optional) - bool(kind) in (0, 2),
        "after the value come a mask if `mask` is stated, then past keys and values or neither",
    )
    if kind == "boolean":
        require(optional.pop(0).dtype is BOOL, "a boolean mask must have the type bool")
    require(all(s.dtype is call.dtype for s in optional), "only a boolean mask can be bool")


def _check_mask(shape: Shape, n: Lengths, opset: int) -> None:
    MASK_FITS.require(len(shape) <= 4)
    *outer, columns = with_rank(shape, 4)
    MASK_FITS.require(all(own in (1, whole) for own, whole in zip(outer, n.scores, strict=False)))
    if opset == 23:
        MASK_FITS.require(columns in (1, n.keys))
    else:
        MASK_FITS.require(columns <= n.keys)
        require(
            shape and (columns > 1 or columns == n.keys),
            "opset 24 can broadcast or pad a mask of one column, so it must have more",
        )

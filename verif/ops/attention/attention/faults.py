"""Mistakes in the steps of attention."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault, only_kernels
from verif.ops.attention.attention.attributes import (
    Attention,
    has_past,
    inputs_of,
    is_packed,
    lengths_of,
    scale_of,
)
from verif.ops.attention.attention.reference import (
    Steps,
    below_maximum,
    exponentials,
    keys_before_queries,
    mask_bias,
    softmax,
)
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED, misreading
from verif.ops.kit.types import F16, F32

_TILE = 64


def _fault(name: str, explanation: str, applies: Condition, **steps: Any) -> Fault:
    return Fault(name, explanation, replace(Steps(), **steps).run, applies)


def _is_causal(case: Case[Attention]) -> bool:
    return case.attributes.is_causal


def _is_padded(case: Case[Attention]) -> bool:
    return case.attributes.nonpad_kv_seqlen is not None


def _has_short_mask(case: Case[Attention]) -> bool:
    mask = inputs_of(case, case.operands).mask
    return bool(mask and case.attributes.opset == 24 and mask.shape[-1] < lengths_of(case).keys)


def _first_mask(case: Case, mask: Array) -> Array:
    return mask_bias(case, mask[(0,) * (mask.ndim - 2)])


def _unshifted(scores: Array) -> Array:
    terms = rounded_to(F32, exponentials(np.minimum(scores, 100)))
    is_empty = (scores == -np.inf).all(-1, keepdims=True)
    return np.where(is_empty, 0.0, terms / terms.sum(-1, keepdims=True))


def _tiles_not_rescaled(scores: Array) -> Array:
    ends = range(_TILE, scores.shape[-1] + _TILE, _TILE)
    tiles = [below_maximum(scores[..., :end])[..., end - _TILE :] for end in ends]
    return softmax(np.concatenate(tiles, -1))


FAULTS = (
    UNKNOWN_LENGTH_REFUSED,
    Fault(
        "scale_ignored",
        "a stated scale is replaced by 1 / sqrt(head size)",
        misreading(Steps().run, scale=None),
        lambda case: case.attributes.scale is not None,
    ),
    _fault(
        "scale_applied_twice",
        "query and key are each multiplied by the scale, not by its root",
        lambda case: scale_of(case) not in (0, 1),
        scale=lambda case: scale_of(case) * scale_of(case),
    ),
    _fault(
        "scale_from_hidden_size",
        "the default scale of 3-D inputs comes from the size of all heads together",
        lambda case: is_packed(case) and case.attributes.scale is None,
        scale=lambda case: 1 / math.sqrt(case.operands[0].shape[-1]),
    ),
    _fault(
        "scale_from_value_size",
        "the default scale comes from the head size of the values",
        lambda case: case.attributes.scale is None,
        scale=lambda case: 1 / math.sqrt(lengths_of(case).value_size),
    ),
    _fault(
        "heads_split_without_transpose",
        "3-D inputs are reshaped straight to [batch, head, token, size]",
        is_packed,
        split=lambda packed, heads: packed.reshape(len(packed), heads, packed.shape[1], -1),
    ),
    _fault(
        "heads_merged_without_transpose",
        "the heads' results are written one after another, not side by side",
        is_packed,
        merge=lambda split: split.reshape(len(split), split.shape[2], -1),
    ),
    _fault(
        "groups_interleaved",
        "query head h uses key head h mod kv_num_heads, not h div the group size",
        lambda case: 1 < lengths_of(case).kv_heads < lengths_of(case).heads,
        share=lambda heads, group: np.tile(heads, (1, group, 1, 1)),
    ),
    _fault(
        "past_appended_last",
        "the new keys and values are put before the past ones",
        has_past,
        append=lambda past, new: np.concatenate([new, past], 2),
    ),
    _fault(
        "causal_ignores_past",
        "the causal diagonal starts at the first key, though past keys come before it",
        lambda case: _is_causal(case) and has_past(case),
        causal_offset=lambda case: np.array(0),
    ),
    _fault(
        "causal_aligned_to_last_key",
        "the causal diagonal always ends at the last key",
        _is_causal,
        causal_offset=lambda case: np.array(lengths_of(case).keys - lengths_of(case).queries),
    ),
    _fault(
        "causal_excludes_own_key",
        "a causal query does not see the key at its own position",
        _is_causal,
        causal_offset=lambda case: keys_before_queries(case) - 1,
    ),
    _fault(
        "causal_drops_mask",
        "the mask is not read when is_causal is set",
        lambda case: _is_causal(case) and case.attributes.mask,
        mask_bias=lambda case, mask: np.zeros(1),
    ),
    _fault(
        "boolean_mask_inverted",
        "true masks a key out",
        lambda case: case.attributes.mask == "boolean",
        mask_bias=lambda case, mask: mask_bias(case, ~mask),
    ),
    _fault(
        "boolean_mask_added",
        "a boolean mask is added to the scores as 0 and 1",
        lambda case: case.attributes.mask == "boolean",
        mask_bias=lambda case, mask: mask_bias(case, mask * 1.0),
    ),
    _fault(
        "mask_scaled",
        "the mask is added before the scores are scaled",
        lambda case: case.attributes.mask == "additive" and scale_of(case),
        mask_bias=lambda case, mask: mask_bias(case, mask) * scale_of(case),
    ),
    _fault(
        "first_mask_repeated",
        "every batch and head reads the mask's first matrix",
        lambda case: case.attributes.mask and math.prod(case.operands[3].shape[:-2]) > 1,
        mask_bias=_first_mask,
    ),
    _fault(
        "short_mask_padded_with_zeros",
        "the keys past the end of a short mask take part",
        _has_short_mask,
        mask_bias=partial(mask_bias, padding=0.0),
    ),
    _fault(
        "padding_attended",
        "nonpad_kv_seqlen masks no key",
        _is_padded,
        valid_keys=lambda case: np.array(lengths_of(case).keys),
    ),
    _fault(
        "first_length_repeated",
        "every batch has the first one's nonpad_kv_seqlen",
        _is_padded,
        valid_keys=lambda case: np.array(case.attributes.nonpad_kv_seqlen[0]),
    ),
    _fault(
        "softcap_clips",
        "scores are clipped to the softcap, without a tanh",
        lambda case: case.attributes.softcap,
        softcap=lambda scores, cap: np.clip(scores, -cap, cap),
    ),
    _fault(
        "empty_row_averaged",
        "masked scores are finite, so a query without keys gets the mean of all values",
        lambda case: case.attributes.mask or _is_padded(case),
        softmax=lambda scores: softmax(np.maximum(scores, F32.lowest)),
    ),
    _fault(
        "maximum_not_subtracted",
        "the softmax takes the exponentials of the scores as they are",
        lambda case: True,
        softmax=_unshifted,
    ),
    _fault(
        "tiles_not_rescaled",
        f"keys are taken {_TILE} at a time, and a new maximum does not rescale the earlier sums",
        lambda case: lengths_of(case).keys > _TILE,
        softmax=_tiles_not_rescaled,
    ),
    _fault(
        "weights_kept_in_f16",
        "the softmax of f32 scores is stored in f16",
        lambda case: True,
        softmax=lambda scores: rounded_to(F16, softmax(scores)),
    ).within(only_kernels([F32], "it is a fault of f32")),
    Fault(
        "qk_output_mode_ignored",
        "the fourth output always holds the plain scores",
        misreading(Steps().run, qk_matmul_output_mode=0),
        lambda case: case.attributes.qk_matmul_output_mode,
    ),
)

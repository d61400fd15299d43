"""ONNX's steps: scores, softcap, mask, softmax, and the weighted sum of the values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.attention.attention.attributes import (
    Attention,
    has_present,
    inputs_of,
    is_packed,
    lengths_of,
    scale_of,
)
from verif.ops.attention.heads import merge_heads, split_heads
from verif.ops.attention.products import matrix_product
from verif.ops.kit.arithmetic.elementary import exp, tanh
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.slabs import in_slabs

_NEGLIGIBLE = -200.0
"""The exponential of this is far below every type's smallest number."""


def exponentials(exponents: Array) -> Array:
    return np.where(exponents < _NEGLIGIBLE, 0.0, in_slabs(exp, exponents))


def below_maximum(scores: Array) -> Array:
    """A row without any key stays at minus infinity."""
    largest = scores.max(-1, keepdims=True)
    return np.asarray(scores - np.where(largest == -np.inf, 0.0, largest))


def softmax(scores: Array) -> Array:
    """A row without any key gives zeros."""
    terms = exponentials(below_maximum(scores))
    return np.asarray(terms / np.maximum(terms.sum(-1, keepdims=True), 1))


def softcapped(scores: Array, cap: float) -> Array:
    return cap * in_slabs(tanh, scores / cap) if cap else scores


def keys_before_queries(case: Case[Attention]) -> Array:
    """For each batch. Causal query i sees the keys up to i plus this."""
    n, valid = lengths_of(case), case.attributes.nonpad_kv_seqlen
    return np.full(n.batch, n.past_keys) if valid is None else np.array(valid) - n.queries


def mask_bias(case: Case[Attention], mask: Array, padding: float = -np.inf) -> Array:
    bias = np.where(mask, 0.0, -np.inf) if mask.dtype == bool else mask
    if case.attributes.opset == 23:
        return bias
    missing = lengths_of(case).keys - bias.shape[-1]
    return np.concatenate([bias, np.full((*bias.shape[:-1], missing), padding)], -1)


@dataclass(frozen=True, kw_only=True)
class Stages:
    """All are [batch, head, token, ...]. `keys` and `values` have a head for each query head."""

    queries: Array
    keys: Array
    values: Array
    present: tuple[Array, Array]
    bias: Array
    scores: Array
    halfway: Array
    """After the first of softcap and mask."""
    logits: Array
    """After both."""
    weights: Array
    result: Array

    @property
    def by_mode(self) -> tuple[Array, ...]:
        return (self.scores, self.halfway, self.logits, self.weights)


@dataclass(frozen=True)
class Steps:
    """A fault, or an earlier definition, is a copy with some steps replaced."""

    split: Callable[[Array, int], Array] = split_heads
    merge: Callable[[Array], Array] = merge_heads
    append: Callable[[Array, Array], Array] = lambda past, new: np.concatenate([past, new], 2)
    share: Callable[[Array, int], Array] = lambda heads, group: heads.repeat(group, 1)
    scale: Callable[[Case], float] = scale_of
    mask_bias: Callable[[Case, Array], Array] = mask_bias
    causal_offset: Callable[[Case], Array] = keys_before_queries
    valid_keys: Callable[[Case], Array] = lambda case: np.array(case.attributes.nonpad_kv_seqlen)
    softcap: Callable[[Array, float], Array] = softcapped
    masks_first: bool = False
    softmax: Callable[[Array], Array] = softmax

    def stages(self, case: Case[Attention], operands: Arrays) -> Stages:
        n, cap = lengths_of(case), case.attributes.softcap
        given = inputs_of(case, [load(*pair) for pair in zip(case.operands, operands, strict=True)])
        queries, keys, values = given.query, given.key, given.value
        if is_packed(case):
            queries = self.split(queries, n.heads)
            keys, values = self.split(keys, n.kv_heads), self.split(values, n.kv_heads)
        if given.past_key is not None and given.past_value is not None:
            keys, values = self.append(given.past_key, keys), self.append(given.past_value, values)
        present = (keys, values)
        keys, values = (self.share(each, n.heads // n.kv_heads) for each in present)

        scores = matrix_product(queries, keys.swapaxes(2, 3)) * self.scale(case)
        bias = self._bias(case, given.mask)
        halfway = scores + bias if self.masks_first else self.softcap(scores, cap)
        logits = self.softcap(halfway, cap) if self.masks_first else halfway + bias
        weights = self.softmax(logits)
        return Stages(
            queries=queries,
            keys=keys,
            values=values,
            present=present,
            bias=bias,
            scores=scores,
            halfway=halfway,
            logits=logits,
            weights=weights,
            result=matrix_product(weights, values),
        )

    def laid_out(self, case: Case, result: Array) -> Array:
        return self.merge(result) if is_packed(case) else result

    def run(self, case: Case[Attention], operands: Arrays) -> list[Array]:
        stages, mode = self.stages(case, operands), case.attributes.qk_matmul_output_mode
        outputs = [self.laid_out(case, stages.result)]
        if has_present(case):
            outputs += stages.present
        if mode is not None:
            outputs.append(stages.by_mode[mode])
        return [case.dtype.from_real(each) for each in outputs]

    def _bias(self, case: Case[Attention], mask: Array | None) -> Array:
        n = lengths_of(case)
        bias, key, query = np.zeros(n.scores), np.arange(n.keys), np.arange(n.queries)[:, None]
        if mask is not None:
            bias = bias + self.mask_bias(case, mask)
        if case.attributes.is_causal:
            last = query + self.causal_offset(case).reshape(-1, 1, 1, 1)
            bias = np.where(key <= last, bias, -np.inf)
        if case.attributes.nonpad_kv_seqlen is not None:
            bias = np.where(key < self.valid_keys(case).reshape(-1, 1, 1, 1), bias, -np.inf)
        return bias

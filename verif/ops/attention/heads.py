"""The two layouts of a sequence: [batch, token, hidden], and [batch, head, token, size]."""

from verif.core.dtypes import Array


def split_heads(packed: Array, heads: int) -> Array:
    batch, tokens, hidden = packed.shape
    return packed.reshape(batch, tokens, heads, hidden // heads).swapaxes(1, 2)


def merge_heads(split: Array) -> Array:
    batch, heads, tokens, size = split.shape
    return split.swapaxes(1, 2).reshape(batch, tokens, heads * size)

"""The tables of attention, and the values that fill them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.ops.attention.attention import attributes as rules
from verif.ops.attention.attention.attributes import Attention, Lengths, lengths_of, scale_of
from verif.ops.attention.products import floats_below, largest_reach
from verif.ops.attention.refusals import refused
from verif.ops.kit.calls import attribute_word, call_of, data_word, dynamic_word, numbers_word
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, BOOL, F16, F32, FLOATS, I64

_USUAL = Lengths(
    batch=2, heads=4, kv_heads=2, queries=3, new_keys=5, past_keys=0, head_size=8, value_size=6
)
_SHORT_NAMES = {
    "q_num_heads": "heads",
    "kv_num_heads": "kvheads",
    "is_causal": "causal",
    "nonpad_kv_seqlen": "nonpad",
    "qk_matmul_output_mode": "qk",
}


def _call(
    n: Lengths = _USUAL,
    *,
    packed: bool = False,
    boolean: Shape | None = None,
    additive: Shape | None = None,
    past: int | None = None,
    nonpad_kv_seqlen: tuple[int, ...] | None = None,
    **attributes: Any,
) -> Call:
    """`boolean` or `additive` is the shape of a mask, and `past` the number of past keys."""

    def shape(heads: int, tokens: int, size: int) -> Shape:
        return (n.batch, tokens, heads * size) if packed else (n.batch, heads, tokens, size)

    sizes = (n.head_size, n.value_size)
    operands: list[Shape | TensorSpec] = [shape(n.heads, n.queries, n.head_size)]
    operands += [shape(n.kv_heads, n.new_keys, size) for size in sizes]
    if packed:
        attributes |= {"q_num_heads": n.heads, "kv_num_heads": n.kv_heads}
    if boolean is not None:
        operands.append(TensorSpec(BOOL, boolean))
        attributes["mask"] = "boolean"
    if additive is not None:
        operands.append(additive)
        attributes["mask"] = "additive"
    if past is not None:
        operands += [(n.batch, n.kv_heads, past, size) for size in sizes]
    call = call_of(Attention, *operands, **attributes)
    if nonpad_kv_seqlen is None:
        return call
    return call.at_run_time(I64, nonpad_kv_seqlen=nonpad_kv_seqlen, opset=24)


def _with(**lengths: int) -> Lengths:
    return replace(_USUAL, **lengths)


def _combined() -> Iterator[Call]:
    """Between them they reach every fault."""
    wide = _with(head_size=16, value_size=5)
    yield _call(wide, packed=True, boolean=(2, 1, 3, 9), past=4, is_causal=True)
    yield _call(additive=(2, 4, 3, 5), scale=0.5, softcap=1.5, qk_matmul_output_mode=2)
    yield _call(boolean=(3, 4), opset=24).but(data="empty_rows")
    yield _call(nonpad_kv_seqlen=(4, 2)).with_dynamic(0, 2)
    yield _call(additive=(3, 5), is_causal=True).but(data="offset")
    long = _with(batch=1, heads=1, kv_heads=1, queries=259, new_keys=131, value_size=19)
    yield _call(long).tagged("long")


def _layouts() -> Iterator[Call]:
    for packed, (heads, kv_heads) in product((False, True), ((1, 1), (3, 3), (6, 2), (4, 1))):
        yield _call(_with(heads=heads, kv_heads=kv_heads), packed=packed)
    yield _call(_with(batch=1, queries=1, new_keys=1, head_size=1, value_size=1))
    yield _call(_with(batch=1, queries=17, new_keys=33, head_size=33, value_size=17), opset=24)
    yield _call(_with(batch=1, heads=2, queries=9, new_keys=9, head_size=64, value_size=64))
    yield _call(_with(batch=1, heads=2, kv_heads=1, queries=1, new_keys=1031)).tagged("long")


def _masks() -> Iterator[Call]:
    for shape in ((3, 5), (4, 3, 5), (2, 1, 3, 5), (1, 4, 3, 5), (2, 4, 3, 5)):
        yield _call(boolean=shape)
        yield _call(additive=shape, packed=True)
    yield _call(additive=(2, 1, 3, 5)).but(data="infinite")
    yield _call(additive=(2, 1, 3, 5)).but(data="lowest")
    yield _call(additive=(3, 5), qk_matmul_output_mode=3).but(data="empty_rows")
    yield _call(boolean=(3, 5)).with_operand(3, constant=True)


def _broadcast_masks() -> Iterator[Call]:
    yield _call(boolean=(2, 1, 1, 5))
    yield _call(additive=(5,))
    yield _call(boolean=(3, 1))
    yield _call(additive=(2, 1, 3, 3), opset=24)


def _causal() -> Iterator[Call]:
    for queries, new_keys in ((5, 5), (3, 5), (5, 3), (1, 5)):
        yield _call(_with(queries=queries, new_keys=new_keys), is_causal=True)
    yield _call(is_causal=False)
    yield _call(boolean=(3, 5), is_causal=True, opset=24)
    yield _call(_with(batch=1, heads=2, queries=70, new_keys=70), is_causal=True, packed=True)


def _caches() -> Iterator[Call]:
    decoding, chunk = _with(queries=1, new_keys=1), _with(new_keys=3)
    for packed in (False, True):
        yield _call(decoding, past=7, is_causal=True, packed=packed)
        yield _call(chunk, past=4, is_causal=True, packed=packed, opset=24)
    yield _call(past=2)
    yield _call(past=2, additive=(3, 7))
    yield _call(chunk, past=0, is_causal=True)
    yield _call(decoding, past=6).with_dynamic(0, 2)
    for valid in ((5, 5), (1, 3), (0, 4)):
        yield _call(nonpad_kv_seqlen=valid)
    yield _call(nonpad_kv_seqlen=(5, 3), is_causal=True)
    yield _call(nonpad_kv_seqlen=(2, 4), is_causal=True, packed=True)
    yield _call(_with(queries=1), nonpad_kv_seqlen=(2, 5), is_causal=True)
    yield _call(nonpad_kv_seqlen=(3, 4), additive=(2, 1, 3, 5))


def _scores() -> Iterator[Call]:
    yield from (_call(scale=scale) for scale in (0.0, 2.0**-10, 1.0, 24.0))
    yield from (_call(softcap=cap) for cap in (0.0, 0.125, 2.0, 50.0))
    yield _call(softcap=2.0, is_causal=True)
    yield _call(softcap=2.0, boolean=(3, 5))
    yield _call(softmax_precision="f32")


def _qk_outputs() -> Iterator[Call]:
    for mode in range(4):
        yield _call(qk_matmul_output_mode=mode)
        yield _call(qk_matmul_output_mode=mode, additive=(3, 7), past=2, softcap=2.0, packed=True)
    yield _call(qk_matmul_output_mode=2, boolean=(3, 5))
    yield _call(qk_matmul_output_mode=3, is_causal=True)


def _refusals() -> Iterator[Call]:
    usual = _call()
    yield refused(rules.ONE_RANK, usual.with_operand(1, shape=(2, 5, 16)))
    yield refused(rules.HEADS_STATED, call_of(Attention, (2, 3, 8), (2, 5, 8), (2, 5, 8)))
    yield refused(rules.WHOLE_GROUPS, _call(_with(heads=3)))
    yield refused(rules.ONE_HEAD_SIZE, usual.with_operand(1, shape=(2, 2, 5, 9)))
    yield refused(rules.VALUE_PER_KEY, usual.with_operand(2, shape=(2, 2, 6, 6)))
    yield refused(rules.MASK_FITS, _call(additive=(4, 5)))


def calls(operator: Operator) -> Iterator[Call]:
    for dtype, call in product((F32, F16, BF16), _combined()):
        yield call.in_type(dtype).tagged("directed")
    tables = {
        "heads": _layouts,
        "mask": _masks,
        "causal": _causal,
        "cache": _caches,
        "scores": _scores,
        "qk_output": _qk_outputs,
    }
    for dtype, (tag, table) in product(FLOATS, tables.items()):
        yield from (call.in_type(dtype).tagged("directed", tag) for call in table())
    # Small scores add next to nothing to the bound, which in bf16 is otherwise wide.
    for call in (_call(scale=2.0**-10), _call(_with(new_keys=2, head_size=1), scale=0.125)):
        yield call.in_type(BF16).tagged("directed", "scores")
    yield from (call.tagged("directed", "mask") for call in _broadcast_masks())
    yield from _refusals()


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    kv_heads, tokens = stream.integer(1, 3), stream.integer(1, 12)
    n = _with(
        batch=stream.integer(1, 3),
        heads=kv_heads * stream.integer(1, 3),
        kv_heads=kv_heads,
        queries=tokens,
        new_keys=tokens,
        head_size=stream.integer(1, 24),
        value_size=stream.integer(1, 24),
    )
    past = stream.choice((None, stream.integer(1, 20)))
    call = _call(
        n,
        packed=stream.choice((False, True)),
        additive=stream.choice((None, (tokens, tokens + (past or 0)))),
        past=past,
        is_causal=stream.choice((None, True)),
    )
    return map(call.in_type, operator.types)


def words(call: Call[Attention]) -> Iterator[str]:
    yield "with" + "_".join(shape_name(spec.shape) for spec in call.tensors[1:])
    for name, value in sorted(call.attributes.stated.items()):
        yield attribute_word(_SHORT_NAMES.get(name, name), value)
    if constants := [position for position, spec in enumerate(call.tensors) if spec.constant]:
        yield f"constant{numbers_word(constants)}"
    yield dynamic_word(call.operands[0].dynamic)
    yield data_word(call)


def fill(case: Case[Attention], stream: Stream) -> Arrays:
    """Scores of a few units, so that several keys share each query's weight."""
    reach = 2.0
    if not case.expects_refusal:
        growth = max(scale_of(case), 1) * lengths_of(case).head_size
        reach = largest_reach(lambda r: growth * r * r <= case.dtype.highest / 4, reach)
    return [
        _mask(spec, stream, case.data)
        if position == 3 and case.attributes.mask
        else floats_below(reach, spec, stream, USUAL_DATA)
        for position, spec in enumerate(case.tensors)
    ]


def _mask(spec: TensorSpec, stream: Stream, pattern: str) -> Array:
    """Each row keeps a key, except that `empty_rows` masks every other row whole."""
    rows, columns = math.prod(spec.shape[:-1]), math.prod(spec.shape[-1:])
    is_kept = stream.uniform(spec.size).reshape(rows, columns) < 0.6
    if columns:
        is_kept[np.arange(rows), stream.integers(rows, 0, columns - 1)] = True
    if pattern == "empty_rows":
        is_kept[1::2] = False
    is_kept = is_kept.reshape(spec.shape)
    if spec.dtype is BOOL:
        return is_kept
    bias = stream.uniform(spec.size, -2, 2).reshape(spec.shape)
    if pattern == "offset":  # Past where float32's exponential overflows.
        bias += 96
    elif pattern != USUAL_DATA:
        bias = np.where(is_kept, bias, spec.dtype.lowest if pattern == "lowest" else -np.inf)
    return spec.dtype.from_real(bias)

"""The calls that are tested: every method on every kind of grid, then directed and pairwise."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from typing import Any, NamedTuple

from verif.core.call import REFUSAL, USUAL_DATA, Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.grid import pairwise
from verif.core.rule import Rule
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.ops.grid_sample import attributes as rules
from verif.ops.grid_sample.attributes import KERNELS, ONNX_ATTRIBUTES, PADDINGS, GridSample
from verif.ops.kit.calls import data_word, rank_of
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32, FLOATS, I32


class Method(NamedTuple):
    kernel: str = "linear"
    padding: str = "zeros"
    align_corners: int = 0


class Hardware(NamedTuple):
    """A shape that strains an implementation's counters or vectors."""

    tag: str
    shape: Shape
    size: Shape
    padding: str
    align_corners: int
    channels_last: bool = False
    kernels: tuple[str, ...] = KERNELS


METHODS = [Method(*row) for row in product(KERNELS, PADDINGS, (0, 1))]
OPSETS = (16, 20, 22)

# Shapes are (batch, channels, *lengths) whatever the layout; sizes are the output's lengths.
_PLAIN = {2: ((2, 3, 5, 7), (6, 9)), 3: ((2, 2, 3, 5, 7), (4, 3, 6))}
_UNIT_IMAGES = [(1, 2, 1, 5), (1, 2, 5, 1), (2, 3, 1, 1)]
# Each kernel, alignment and type meets each of these, under one padding.
_UNIT_VOLUMES = {
    "zeros": [(1, 2, 1, 3, 4), (2, 2, 1, 1, 1)],
    "border": [(1, 2, 3, 1, 4)],
    "reflection": [(1, 2, 3, 4, 1)],
}
_CHANNEL_COUNTS = {9: "zeros", 16: "border", 33: "reflection", 67: "zeros", 257: "border"}
_LINEAR, _NEAREST = ("linear",), ("nearest",)
_HARDWARE = [
    *(
        Hardware("channels", (1, channels, 3, 4), (2, 3), padding, int(last), last)
        for (channels, padding), last in product(_CHANNEL_COUNTS.items(), (False, True))
    ),
    Hardware("long", (1, 1, 2, 4099), (3, 67), "reflection", 0),
    Hardware("long", (1, 1, 4099, 2), (67, 3), "reflection", 1),
    Hardware("long", (1, 1, 1, 70001), (2, 33), "zeros", 0),
    Hardware("long", (1, 1, 70001, 1), (33, 2), "zeros", 1),
    Hardware("long", (1, 1, 263, 301), (9, 11), "border", 0),
    Hardware("long", (1, 1, 5, 7), (1, 4099), "border", 1),
    Hardware("long", (1, 1, 5, 7), (4099, 1), "reflection", 0),
    Hardware("long", (1, 1, 2051, 2, 3), (259, 1, 2), "reflection", 1),
    Hardware("long", (1, 1, 5, 7), (257, 259), "zeros", 0, kernels=_LINEAR),
    Hardware("long", (1, 1, 5, 7), (257, 259), "border", 0, kernels=_NEAREST),
    Hardware("batch", (17, 2, 3, 4), (1, 1), "zeros", 0),
    # An output as large as the input invites a shortcut.
    Hardware("batch", (3, 3, 3, 3), (3, 3), "zeros", 1),
    Hardware("batch", (259, 1, 2, 3), (1, 2), "border", 0, kernels=("linear", "cubic")),
    Hardware("batch", (259, 1, 2, 3), (1, 2), "border", 1, kernels=_NEAREST),
    # Volumes have their own kernels. Cubic ones get no more cases, since no runtime confirms them.
    Hardware("channels", (1, 67, 2, 3, 4), (2, 1, 3), "border", 1, kernels=_LINEAR),
    Hardware("channels", (1, 67, 2, 3, 4), (2, 1, 3), "reflection", 0, kernels=_NEAREST),
    Hardware("channels", (2, 67, 2, 3, 4), (2, 1, 3), "reflection", 0, True, _LINEAR),
    Hardware("channels", (2, 67, 2, 3, 4), (2, 1, 3), "reflection", 1, True, _NEAREST),
    Hardware("long", (1, 1, 37, 41, 47), (2, 3, 67), "reflection", 1, kernels=_LINEAR),
    Hardware("long", (1, 1, 37, 41, 47), (2, 3, 67), "zeros", 0, kernels=_NEAREST),
]
_PAIRS: dict[str, Any] = {
    "method": METHODS,
    "dtype": FLOATS,
    "rank": (2, 3),
    "opset": OPSETS,
    "channels_last": (False, True),
    "variant": ("constant", "dynamic", "gridf32"),
}


def all_calls(operator: Operator) -> Iterator[Call]:
    for method, dtype in product(METHODS, FLOATS):
        yield from _images(method, dtype)
        yield from _volumes(method, dtype)
    for row, dtype in product(_HARDWARE, FLOATS):
        for kernel in row.kernels:
            call = partial(sampling, Method(kernel, row.padding, row.align_corners), dtype)
            yield call(row.shape, row.size, "inside", row.tag, channels_last=row.channels_last)
    for opset, dtype in product(OPSETS, FLOATS):
        yield from _in_opset(opset, dtype)
    yield from _pairwise()
    yield from _refusals()


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    rank = stream.choice((2, 2, 3))
    longest = 32 if rank == 2 else 9
    lengths = [stream.integer(1, longest) for _ in range(rank)]
    size = tuple(stream.integer(1, longest) for _ in range(rank))
    shape = (stream.integer(1, 3), stream.integer(1, 9), *lengths)
    for method, dtype in product(METHODS, FLOATS):
        opset = stream.choice(OPSETS if rank == 2 else OPSETS[1:])
        last = stream.choice((False, True))
        yield sampling(method, dtype, shape, size, "mixed", opset=opset, channels_last=last)


def words(call: Call[GridSample]) -> Iterator[str]:
    """A refusal's label has the words of the legal call that it was made from."""
    if call.rule:
        return
    own, (image, grid) = call.attributes, call.operands
    yield own.stated.get("mode", "nomode")
    yield own.stated.get("padding_mode", "nopadding")
    yield f"align{own.align_corners}" if "align_corners" in own.stated else "noalign"
    yield f"opset{own.model_opset}_{own.grid}_to{shape_name(grid.shape[1:-1])}"
    yield str(own.layout).lower() if own.channels_last else ""
    yield data_word(call)
    yield "constant" if grid.constant else ""
    yield "dynamic" if image.dynamic else ""
    yield "" if grid.dtype is image.dtype else f"grid{grid.dtype}"


def sampling(
    method: Method,
    dtype: DType,
    shape: Shape,
    size: Shape,
    grid: str,
    *tags: str,
    opset: int = 20,
    channels_last: bool = False,
    data: str = USUAL_DATA,
) -> Call[GridSample]:
    batch, channels, *lengths = shape
    letters = "DHW"[-len(size) :]
    stated: dict[str, Any] = {
        "mode": rules.mode_name(method.kernel, opset),
        "padding_mode": method.padding,
        "align_corners": method.align_corners,
        "opset": opset,
        "layout": f"N{letters}C" if channels_last else f"NC{letters}",
        "grid": grid,
    }
    image = TensorSpec(dtype, (batch, *lengths, channels) if channels_last else shape)
    points = TensorSpec(dtype, (batch, *size, len(size)))
    return Call(dtype, (image, points), GridSample(**stated), data=data, tags=tags)


def _with_spans(method: Method, batch: int, channels: int, *spans: int) -> Shape:
    """Spans that are powers of two let a grid hit every centre and tie exactly."""
    return (batch, channels, *(span + method.align_corners for span in spans))


def _images(method: Method, dtype: DType) -> Iterator[Call]:
    call, exact = partial(sampling, method, dtype), _with_spans(method, 2, 3, 4, 8)
    yield call(exact, (11, 13), "mixed", "mixed")
    yield from (call(exact, (5, 6), grid, grid) for grid in ("centres", "ties"))
    yield from (call(*_PLAIN[2], grid, grid) for grid in ("borders", "just_outside", "far"))
    if method.kernel == "nearest":
        yield from (call((1, 2, 6, 11), (9, 10), grid, grid) for grid in ("ties", "near_ties"))
    yield call(*_PLAIN[2], "wrapping", "far")
    # Float32 cannot tell where a reflection of such a coordinate ends.
    if dtype is F32 and method.padding != "reflection":
        yield from (call(*_PLAIN[2], grid, "far") for grid in ("huge", "vast"))
    yield from (call(unit, (5, 9), "mixed", "unit") for unit in _UNIT_IMAGES)
    yield call(_with_spans(method, 1, 3, 8, 16), (17, 19), "dyadic", "special", data="special")
    yield call(exact, (9, 11), "dyadic", "extremes", data="extremes")


def _volumes(method: Method, dtype: DType) -> Iterator[Call]:
    call, exact = partial(sampling, method, dtype), _with_spans(method, 2, 2, 2, 4, 8)
    yield call(exact, (5, 6, 7), "mixed", "mixed")
    yield from (call(unit, (3, 4, 5), "mixed", "unit") for unit in _UNIT_VOLUMES[method.padding])
    if method.kernel == "nearest":
        yield call(exact, (3, 4, 5), "ties", "ties")
    if method.kernel != "cubic":
        yield call(*_PLAIN[3], "just_outside", "just_outside")
    if (method.padding, method.align_corners) in (("zeros", 0), ("border", 1)):
        if method.kernel != "cubic":
            # On a shorter axis the grid values would overflow float16.
            yield call((1, 2, 5, 6, 7), (4, 4, 5), "wrapping", "far")
        for data in ("special", "extremes"):
            yield call(_with_spans(method, 1, 2, 4, 4, 8), (5, 6, 7), "dyadic", data, data=data)


def _in_opset(opset: int, dtype: DType) -> Iterator[Call]:
    def call(rank: int, method: Method, tag: str, *omitted: str) -> Call:
        stated = sampling(method, dtype, *_PLAIN[rank], "spread", tag, opset=opset)
        return stated.with_attributes(**dict.fromkeys(omitted))

    for kernel in KERNELS:
        yield call(2, Method(kernel, "reflection", 1), "opset")
    for omitted in (*combinations(ONNX_ATTRIBUTES, 1), ONNX_ATTRIBUTES):
        # What is given is not the default, and so cannot stand in for it.
        yield call(2, Method("cubic", "border", 1), "defaults", *omitted)
    yield call(2, Method("nearest"), "defaults", "padding_mode", "align_corners")
    if opset >= 20:
        yield call(3, Method(), "defaults", *ONNX_ATTRIBUTES)


def _pairwise() -> Iterator[Call]:
    def is_possible(row: dict[str, Any]) -> bool:
        has_rank = row["rank"] == 2 or row["opset"] >= 20
        return has_rank and (row["variant"] != "gridf32" or row["dtype"] is F16)

    for row in pairwise(_PAIRS, is_possible):
        (shape, size), variant = _PLAIN[row.pop("rank")], row.pop("variant")
        call = sampling(row.pop("method"), row.pop("dtype"), shape, size, "mixed", "pairs", **row)
        axes = tuple(range(rank_of(call)))
        yield {
            "constant": call.with_operand(1, constant=True),
            "dynamic": call.with_operand(0, dynamic=axes).with_operand(1, dynamic=axes[:-1]),
            "gridf32": call.with_operand(1, dtype=F32),
        }[variant]


def _refusals() -> Iterator[Call]:
    for opset, dtype in (*product(OPSETS, [F32]), (20, F16)):
        legal = _to_break(sampling(Method(), dtype, (2, 3, 4, 5), (3, 6), "inside", opset=opset))
        for mode in ("area", "linear" if opset < 20 else "bilinear"):
            unknown = legal.with_attributes(mode=mode)
            yield _refused(unknown, f"mode_{mode}", rules.known_mode(opset))
        wrapping = legal.with_attributes(padding_mode="wrap")
        yield _refused(wrapping, "padding_wrap", rules.KNOWN_PADDING)
        for flag in (2, -1):
            misaligned = legal.with_attributes(align_corners=flag)
            yield _refused(misaligned, f"align{flag}", rules.ALIGN_IS_FLAG)
        for word, shape, rule in (
            ("last1", (2, 3, 6, 1), rules.GRID_LAST_AXIS),
            ("last3", (2, 3, 6, 3), rules.GRID_LAST_AXIS),
            ("grid_rank3", (2, 18, 2), rules.GRID_RANK),
            ("grid_rank5", (2, 1, 3, 6, 2), rules.GRID_RANK),
            ("grid_batch1", (1, 3, 6, 2), rules.GRID_BATCH),
        ):
            yield _refused(legal.with_operand(1, shape=shape), word, rule)
        late = legal.with_operand(1, shape=(2, 3, 6, 3), dynamic=(3,))
        yield _refused(late, "last3_at_run_time", rules.GRID_LAST_AXIS)
        yield _refused(legal.with_operand(1, dtype=I32), "grid_i32", rules.GRID_TYPE)
        yield _refused(legal.with_operand(0, shape=(4, 5)), "rank2", rules.HAS_SPATIAL_AXES)
    volume = _to_break(sampling(Method(), F32, *_PLAIN[3], "inside", opset=16))
    yield _refused(volume, "rank5", rules.IMAGES_AT_OPSET_16)
    volume = _to_break(sampling(Method(), F32, *_PLAIN[3], "inside"))
    yield _refused(volume.with_operand(1, shape=(2, 4, 3, 6, 2)), "last2", rules.GRID_LAST_AXIS)
    for padding in PADDINGS:
        call = _to_break(sampling(Method("linear", padding), F32, *_PLAIN[2], "non_finite"))
        yield _refused(call, "values", rules.FINITE_GRID)


def _to_break(call: Call[GridSample]) -> Call:
    """With the output and the words that it keeps once it breaks a rule."""
    image, grid = call.operands
    return call.with_outputs((*image.shape[:2], *grid.shape[1:-1])).but(label=tuple(words(call)))


def _refused(call: Call, word: str, rule: Rule) -> Call:
    return call.variant(word).breaking(rule, tags=(REFUSAL, *["advisory"] * rule.advisory))

"""Products of matrices, with what compilers fold into them from either side.

The results are square, so a fold along the wrong axis still fits.
"""

from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.chains import Source
from verif.ops.graphs.patterns.flow import WIDE
from verif.ops.graphs.patterns.table import REAL_TYPES, Pattern
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8

_MATRIX, _SQUARE = Source((9, 7)), Source((9, 9))
_STACK, _CUBE = Source((2, 7, 5)), Source((5, 5, 5))
_PACKED = Source((16, 32))
"""Its rows and columns fill whole tiles of packed weights."""

_AFTER = [
    *_MATRIX.patterns(REAL_TYPES, "matmul add relu", taps=2),
    *_MATRIX.patterns((F32, QI8), "matmul.tb mul.signed", "linear mul add", "linear relu6"),
    *_MATRIX.patterns((F32, QU8), "linear.unbiased add", "linear leaky_relu"),
    *_MATRIX.patterns((F32, F16), "matmul batch_norm", "gemm.scaled relu"),
    *_MATRIX.patterns((F32,), "matmul div.scalar", taps=1),
    *_MATRIX.patterns(
        (F32,),
        "linear batch_norm relu",
        "linear hard_sigmoid",
        "linear.small tanh",
        "gemm.unbiased.scaled addn",
        "gemm.tb.scaled batch_norm",
        "gemm.scaled mul add",
    ),
    *_MATRIX.near_misses((F32, QI8), "matmul add.rows", "linear mul.rows", "linear.relu add"),
    *_MATRIX.near_misses((F32, QU8), "matmul sub.swapped", "linear relu mul.negative.scalar"),
    *_MATRIX.near_misses(
        (F32,),
        "matmul add.higher",
        "matmul mul.higher",
        "matmul mul.scalar.input",
        "matmul.input batch_norm",
        "matmul transpose batch_norm",
        "matmul reshape.stacked batch_norm",
        "linear.positive div.swapped.scalar",
        "left_matmul mul",
        "left_matmul add",
    ),
    *_STACK.patterns((F32, QI8, F16), "linear gelu"),
    *_STACK.patterns((F32, QI8), "matmul add", "matmul.batched.input mul.scalar"),
    *_STACK.patterns((F32,), "linear swish"),
    *_STACK.near_misses((F32, QI8), "matmul add.rows", "matmul mul.batch"),
    *_STACK.near_misses((F32,), "matmul batch_norm"),
    *_SQUARE.patterns((F32, QI8, QI16), "linear skip"),
    *_PACKED.patterns((F32, QI8, QU8), "linear residual relu"),
    *_PACKED.patterns((QU8,), "linear.signed add"),
    *_PACKED.patterns((F32,), "matmul.dequantized add"),
]
_BEFORE = [
    *_MATRIX.patterns((F32, QI8, F16), "transpose matmul.input.ta", taps=1),
    *_SQUARE.patterns((F32, QU8), "transpose linear", "mul.scalar matmul"),
    *_SQUARE.patterns(
        (F32,),
        "transpose gemm.ta.scaled transpose",
        "gemm.unbiased.tb transpose",
        "div.scalar matmul.input mul.scalar",
        "batch_norm linear",
    ),
    *_SQUARE.near_misses((F32, QI8), "mul.rows matmul"),
    *_CUBE.patterns((F32, QI8), "transpose matmul.batched.input"),
    *_STACK.patterns((F32, QI8), "reshape linear"),
    *_CUBE.near_misses(REAL_TYPES, "transpose.batch matmul.batched.input"),
    *_CUBE.near_misses((F32,), "transpose.outer matmul.batched.input"),
    *_STACK.near_misses((F32,), "reshape.reversed matmul"),
    *Source((9, 2, 2, 3), "NCHW").patterns((F32, QU8), "relayout reshape.flat linear"),
]


def _transposed_factors(
    graph: Builder, right: tuple[int, ...], left: tuple[int, ...] | None = None, tb: bool = False
) -> Tensor:
    """Only an exchange of the last two axes is a product's own flag."""
    a, b = (graph.input((3,) * (len(right) - 2) + (4, 4), WIDE) for _ in range(2))
    a = graph("transpose", a, perm=left) if left else a
    return graph("matmul", a, graph("transpose", b, perm=right), transpose_b=tb)


def _gram(graph: Builder) -> Tensor:
    """One tensor is both factors, and only one of them is transposed."""
    x = _MATRIX.flow(graph).source
    return graph("matmul", x, graph("transpose", x, perm=(1, 0)))


PATTERNS = [
    *_AFTER,
    *_BEFORE,
    Pattern(
        "matmul_of_transposes",
        _transposed_factors,
        (F32, QI8),
        [{"right": (0, 1, 3, 2)}, {"right": (0, 1, 3, 2), "left": (0, 1, 3, 2), "tb": True}],
        [{"right": (1, 0, 3, 2)}, {"right": (1, 0, 2, 3), "left": (0, 1, 3, 2)}],
        taps=1,
    ),
    Pattern("gram_matrix", _gram, (F32, QI8), taps=0),
]

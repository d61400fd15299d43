"""A case's operands: the image, and any parameters that the models take at run time."""

from dataclasses import replace

import numpy as np

from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.data import PATTERNS, Stream, extremes
from verif.core.dtypes import Arrays, DType
from verif.core.tensor import tensor
from verif.ops.kit.cases import variant

PARAMETER_TYPES = {"size": DType.I32, "roi": DType.F32, "scales": DType.F32, "sizes": DType.I64}


def operands(case: Case, stream: Stream) -> Arrays:
    spec = case.operands[0]
    blends = case.attributes.get("mode", "nearest") != "nearest"
    if case.data == "extremes" and blends and case.dtype in (DType.F32, DType.BF16):
        # A correct float32 blend overshoots and subtracts, which overflows at the very ends.
        image = extremes(spec, stream, headroom=8)
    else:
        image = PATTERNS[case.data](spec, stream)
    names = case.attributes.get("run_time", ())
    return [image, *(np.array(case.attributes[n], PARAMETER_TYPES[n].storage) for n in names)]


def fed_at_run_time(case: Case, *names: str) -> Case:
    """The same case with the named attributes as inputs, which leaves the output's size unknown."""
    parameters = [tensor(PARAMETER_TYPES[name], (len(case.attributes[name]),)) for name in names]
    layout, output = case.attributes["layout"], case.outputs[0]
    unknown = tuple(i for i, letter in enumerate(layout) if letter in "DHW" or "size" not in names)
    return variant(
        case,
        "runtime",
        operands=(case.operands[0], *parameters),
        outputs=(replace(output, dynamic=unknown),),
        attributes={**case.attributes, "run_time": names},
        tags=(*case.tags, "runtime", RUNTIME_PARAMETERS),
    )


def with_unknown_lengths(case: Case, letters: str) -> Case:
    unknown = tuple(sorted(case.attributes["layout"].index(letter) for letter in letters))
    output = case.outputs[0]
    return replace(
        case,
        id=f"{case.id}_any{letters.lower()}",
        operands=(replace(case.operands[0], dynamic=unknown), *case.operands[1:]),
        outputs=(replace(output, dynamic=tuple(sorted({*unknown, *output.dynamic}))),),
        tags=(*case.tags, "dynamic"),
    )

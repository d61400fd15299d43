"""The calls that are tested. Each convention has a module, which ends with its refusals."""

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.types import F32, I32, I64
from verif.ops.resize.plan import Convention

_TYPES = {"size": I32, "roi": F32, "scales": F32, "sizes": I64}


def at_run_time(call: Call, *names: str) -> Call:
    return call.at_run_time(_TYPES, run_time=names).variant("runtime")


def with_unknown_lengths(call: Call, letters: str) -> Call:
    axes = sorted(call.attributes.layout.index(letter) for letter in letters)
    return call.with_dynamic(*axes).variant(f"any{letters.lower()}")


def refusal(
    name: str, rule: Rule, shape: Shape, output: Shape, attributes: Convention, dtype: DType = F32
) -> Call:
    call = Call(dtype, (TensorSpec(dtype, shape),), attributes, label=(name,))
    return call.with_outputs(output).breaking(rule)

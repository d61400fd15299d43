"""Kinds of fault that any operator can have, as wrappers of its correct implementation."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.errors import Refusal
from verif.core.fault import Exemption, Fault, Implementation, only_formats, only_types
from verif.core.rule import Rule

Change = Callable[[DType, Array], Array]
WIDER_THAN_A_STEP = "the bound is wider than the last bit"
FLOATS_ONLY = only_types((t for t in DType if t.is_float), "only floats have such values")
INTEGERS_ONLY = only_types(
    (t for t in DType if not t.is_float and t is not DType.BOOL), "it is a fault of integers"
)
NO_INFINITY = Exemption("the type has no infinity", [DType.F8E4M3])
SIGNED_ONLY = only_types(
    (t for t in DType if t.storage.kind == "i"), "only signed integers have a lone minimum"
)


def not_in_tosa(what: str) -> tuple[Exemption]:
    return (Exemption(f"TOSA 1.0 has no {what}", formats=["tosa"]),)


def named(faults: Iterable[Fault], names: str) -> list[Fault]:
    """Some of a list of generic faults. Spaces separate the names."""
    by_name = {fault.name: fault for fault in faults}
    return [by_name[name] for name in names.split()]


def without(faults: Iterable[Fault], names: str) -> list[Fault]:
    by_name = {fault.name: fault for fault in faults}
    for name in names.split():
        del by_name[name]
    return list(by_name.values())


def after(correct: Implementation, change: Change) -> Implementation:
    """Spoils each output. `change` gets a copy in stored form."""

    def run(case: Case, operands: Arrays) -> Arrays:
        pairs = zip(case.outputs, correct(case, operands), strict=True)
        return [change(spec.dtype, np.array(values)) for spec, values in pairs]

    return run


def before(correct: Implementation, change: Change) -> Implementation:
    """Spoils the first operand that has the case's type. `change` gets a copy in stored form."""

    def run(case: Case, operands: Arrays) -> Arrays:
        spoiled = list(operands)
        index = [spec.dtype for spec in case.operands].index(case.dtype)
        spoiled[index] = change(case.dtype, np.array(operands[index]))
        return correct(case, spoiled)

    return run


def misreading(correct: Implementation, **attributes: object) -> Implementation:
    """Runs as if the attributes had these values; None stands for an omitted one."""
    return lambda case, operands: correct(case.with_attributes(**attributes), operands)


def refusing(case: Case, operands: Arrays) -> Arrays:
    raise Refusal("unsupported")


def accepting(case: Case, operands: Arrays) -> Arrays:
    """For a fault on refusal cases: any outputs will do."""
    return [np.zeros(spec.shape, spec.dtype.storage) for spec in case.outputs]


def acceptance_faults(rules: Sequence[Rule]) -> list[Fault]:
    """For each fault that the rules name, a device that runs the models that break them."""

    def fault(name: str) -> Fault:
        own = [rule for rule in rules if rule.fault == name]
        texts = " or ".join(dict.fromkeys(f'"{rule.text}"' for rule in own))
        exemptions = (
            only_formats((f for rule in own for f in rule.formats), "the format has no such rule"),
            only_types((t for rule in own for t in rule.types), "it is tested in other types"),
        )
        explanation = f"a model is run though it breaks a rule: {texts}"
        return Fault(
            name, explanation, accepting, lambda c: c.rule in own, exemptions, on_refusals=True
        )

    return [fault(name) for name in dict.fromkeys(rule.fault for rule in rules) if name]


RANK_5_REFUSED = Fault(
    "rank_5_refused",
    "a tensor with five axes is refused",
    refusing,
    lambda case: len(case.operands[0].shape) > 4,
)
UNKNOWN_LENGTH_REFUSED = Fault(
    "unknown_length_refused",
    "an input with a length that the model leaves unknown is refused",
    refusing,
    lambda case: any(spec.dynamic for spec in case.operands),
    not_in_tosa("unknown lengths"),
)
EMPTY_TENSOR_REFUSED = Fault(
    "empty_tensor_refused",
    "an input or output without elements is refused",
    refusing,
    lambda case: any(spec.size == 0 for spec in (case.operands[0], *case.outputs)),
    not_in_tosa("empty tensors"),
)


def row_counter_of_8_bits(correct: Implementation) -> Fault:
    def change(dtype: DType, values: Array) -> Array:
        rows = values.reshape(math.prod(values.shape[:-1]), *values.shape[-1:])
        rows[2**8 :] = 0
        return rows.reshape(values.shape)

    return Fault(
        "row_counter_of_8_bits",
        "only the first 256 rows of an output are written",
        after(correct, change),
        lambda case: any(math.prod(spec.shape[:-1]) > 2**8 for spec in case.outputs),
    )


def element_counter_of_16_bits(correct: Implementation) -> Fault:
    def change(dtype: DType, values: Array) -> Array:
        values.flat[2**16 :] = 0
        return values

    return Fault(
        "element_counter_of_16_bits",
        "only the first 65,536 elements of an output are written",
        after(correct, change),
        lambda case: any(spec.size > 2**16 for spec in case.outputs),
    )


def address_of_16_bits(correct: Implementation) -> Fault:
    return Fault(
        "address_of_16_bits",
        "an element's offset in the input wraps at 65,536",
        before(correct, lambda _, x: np.resize(x.ravel()[: 2**16], x.shape)),
        lambda case: case.operands[0].size > 2**16 and case.operands[0].dtype is case.dtype,
    )


def tail_dropped(correct: Implementation, width: int) -> Fault:
    def change(dtype: DType, values: Array) -> Array:
        if values.ndim and values.shape[-1] > width:
            values[..., values.shape[-1] // width * width :] = 0
        return values

    return Fault(
        f"tail_past_{width}_dropped",
        f"the innermost axis is done in vectors of {width}, and a partial last one is left zero",
        after(correct, change),
        lambda case: any(
            s.shape and s.shape[-1] > width and s.shape[-1] % width for s in case.outputs
        ),
    )


def first_batch_repeated(correct: Implementation) -> Fault:
    return Fault(
        "first_batch_repeated",
        "the input's outermost stride is zero, so every batch reads the first",
        before(correct, lambda _, values: values[:1].repeat(len(values), 0)),
        lambda case: case.operands[0].shape[:1] > (1,) and case.operands[0].dtype is case.dtype,
    )


def minimum_saturated(correct: Implementation) -> Fault:
    return Fault(
        "minimum_saturated",
        "integers are clamped to a symmetric range, so the type's minimum is never read",
        before(correct, lambda dtype, values: np.maximum(values, int(dtype.lowest) + 1)),
        lambda case: case.dtype.storage.kind == "i",
        (SIGNED_ONLY,),
    )


def float_edge_faults(correct: Implementation) -> list[Fault]:
    """Only data movement must keep subnormals and the sign of zero."""

    def fault(name: str, explanation: str, change: Change, *exempt: Exemption) -> Fault:
        def stored(dtype: DType, values: Array) -> Array:
            return dtype.from_real(change(dtype, dtype.to_real(values)))

        run = before(correct, stored)
        return Fault(
            name, explanation, run, lambda case: case.dtype.is_float, (FLOATS_ONLY, *exempt)
        )

    return [
        fault("nan_read_as_zero", "a NaN is read as zero", lambda _, x: np.where(x != x, 0, x)),
        fault(
            "infinity_saturated",
            "an infinity is read as the largest finite value",
            lambda dtype, x: np.clip(x, dtype.lowest, dtype.highest),
            NO_INFINITY,
        ),
        fault("negative_zero_lost", "-0 becomes +0 on the way through", lambda _, x: x + 0.0),
        fault(
            "subnormals_flushed",
            "subnormals become zero where they are only moved",
            lambda dtype, x: np.where(np.abs(x) < dtype.smallest_normal, np.copysign(0, x), x),
            Exemption("TOSA allows it", [t for t in DType if not t.is_fp8], ["tosa"]),
        ),
    ]

"""From a draft to a case, if its operator allows the call and defines its results."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.rule import IllegalCall, require
from verif.core.selection import CUSTOM_TAG
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.generate.custom.attributes import parse_attributes
from verif.generate.custom.entries import hashed_id
from verif.ops.kit.operator import Operator
from verif.shrink.companions import completions
from verif.shrink.draft import Change, Draft, cut_blocks, cut_scales

SHRUNK_TAG = "shrunk"
TAGS = (CUSTOM_TAG, SHRUNK_TAG)


@dataclass(frozen=True)
class Legality:
    operator: Operator
    original: Case
    formats: Sequence[str]
    """A case needs a model in one of these."""
    seed: int

    def draft_of(self, case: Case) -> Draft:
        return Draft.of(case)

    def completions(self, draft: Draft, changes: Sequence[Change], old: int) -> Iterator[Draft]:
        return completions(draft, changes, old, self.has_shapes)

    def has_shapes(self, draft: Draft) -> bool:
        """A quick test: whether the operator can infer the outputs."""
        try:
            self.operator.inferred(self._call(draft))
        except Exception:  # A plug-in's `infer` may trip over an illegal call, and name no rule.
            return False
        return True

    def case_of(self, draft: Draft) -> Case | None:
        try:
            return self._completed(draft)
        except Exception:  # As in `has_shapes`.
            return None

    def redrawn(self, draft: Draft) -> Iterator[Draft]:
        """With new values of the original's pattern, if that suits the call."""
        try:
            values = self.operator.operand_values(self._undrawn(draft), self.seed)
        except Exception:  # Only the usual pattern has to suit every call.
            return
        yield replace(draft, values=tuple(values[: len(draft.tensors)]))

    def _undrawn(self, draft: Draft) -> Case:
        return self._completed(draft).but(data=self.original.data, values={})

    def _completed(self, draft: Draft) -> Case:
        parse_attributes([draft.kind], json.loads(json.dumps(draft.attributes)))
        call = self._call(draft)
        require(call.inputs or not self.original.inputs, "an input must be left")
        outputs = requantized(self.operator.inferred(call), draft.outputs, draft.start)
        return self._with_any_values(self.operator.case_of(call.but(outputs=outputs)), draft)

    def _with_any_values(self, case: Case, draft: Draft) -> Case:
        *others, last = self._values(case, draft)
        for values in others:
            try:
                return self._with_values(case, draft, values)
            except IllegalCall:
                continue
        return self._with_values(case, draft, last)

    def _call(self, draft: Draft) -> Call:
        require(draft.kind.takes(draft.attributes), "an attribute is missing")
        attributes, known = draft.kind(**draft.attributes), self.original.parameters
        parameters = []
        for name in attributes.run_time_inputs:
            value: Any = getattr(attributes, name, None)
            require(name in known and value is not None, f"{name} cannot be an input")
            parameters.append(TensorSpec(known[name].dtype, np.shape(value)))
        operands = (*draft.tensors, *parameters)
        call = Call(self.original.dtype, operands, attributes, draft.outputs, tags=TAGS)
        call = call.but(invocations=draft.invocations)
        return call.but(values=dict(enumerate(draft.values)))  # They can decide an output's length.

    def _values(self, case: Case, draft: Draft) -> Iterator[Arrays]:
        """The draft's. Then, since a cut can leave indices out of range, with those clipped."""
        yield draft.values
        is_index = [
            position > 0 and spec.dtype.storage.kind == "i" and not spec.quantization
            for position, spec in enumerate(draft.tensors)
        ]
        if not any(is_index):
            return
        lengths = {n for spec in (*case.tensors, *case.outputs) for n in spec.shape if n}
        for length in sorted(lengths, reverse=True):
            yield [
                np.clip(values, -length, length - 1) if clips else values
                for values, clips in zip(draft.values, is_index, strict=True)
            ]

    def _with_values(self, case: Case, draft: Draft, values: Arrays) -> Case:
        given = {position: np.array(each, order="C") for position, each in enumerate(values)}
        case = case.but(values=given)
        require(self.operator.formats_of(case, self.formats), "the format has no such model")
        self.operator.check_values(case, self.operator.operand_values(case, self.seed))
        return case.but(id=hashed_id(case, case))


def requantized(
    inferred: Sequence[TensorSpec], formers: Sequence[TensorSpec], cut_start: int
) -> tuple[TensorSpec, ...]:
    """Outputs with the quantization that they had, which a failure often depends on."""
    outputs = []
    for index, spec in enumerate(inferred):
        former = formers[min(index, len(formers) - 1)]
        if (quantization := former.quantization) and quantization.block_size:
            quantization = _first_blocks(quantization, former.shape, spec.shape)
        elif quantization and quantization.axis is not None:
            require(quantization.axis < len(spec.shape), "the scales' axis is gone")
            length = spec.shape[quantization.axis]
            require(length <= len(quantization.scale), "there are too few scales")
            start = min(cut_start, len(quantization.scale) - length)
            quantization = cut_scales(quantization, slice(start, start + length))
        outputs.append(replace(spec, quantization=quantization))
    return tuple(outputs)


def _first_blocks(quantization: Quantization, former: Shape, shape: Shape) -> Quantization:
    is_cut = len(shape) == len(former) and all(map(int.__le__, shape, former))
    require(is_cut, "there are too few scales")
    for axis, length in enumerate(shape):
        quantization = cut_blocks(
            quantization, (*shape[:axis], *former[axis:]), axis, slice(length)
        )
    return quantization

"""Small and telling calls of an operator.

They are picked from its random calls on fixed streams. That is quicker than listing its tables,
and no context moves when those grow.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.ops.kit.operator import Operator

_USUAL_TYPES = (DType.F32, DType.QI8, DType.I32, DType.I8, DType.BOOL)
_MOST_DRAWS = 16
_SHORTLIST = 3
_FEWEST_ELEMENTS, _MOST_ELEMENTS = 20, 400


class Examples:
    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self.usual_type = next(dtype for dtype in _USUAL_TYPES if dtype in operator.types)
        self._drawn = defaultdict[DType, list[Call]](list)
        self._ranked: dict[DType, list[Case]] = {}
        self._draw()

    @property
    def best(self) -> Case:
        return self.ranked(self.usual_type)[0]

    def ranked(self, dtype: DType) -> list[Case]:
        """The few with the least flaws, where a format with no model is one more. The best first."""
        if dtype not in self._ranked:
            calls = sorted(self._drawn[dtype], key=_flaws)[:_SHORTLIST]
            cases = [self._static(call) for call in calls]
            counted = [(case, len(self.operator.formats_of(case))) for case in cases]
            counted.sort(key=lambda pair: _flaws(pair[0]) - pair[1])
            self._ranked[dtype] = [case for case, formats in counted if formats]
        return self._ranked[dtype]

    def every(self, dtype: DType) -> Iterator[Case]:
        """The ranked ones and then the rest, for a context that only some calls suit."""
        yield from self.ranked(dtype)
        rest = map(self._static, sorted(self._drawn[dtype], key=_flaws)[_SHORTLIST:])
        yield from filter(self.operator.formats_of, rest)

    def _draw(self) -> None:
        flawless = 0
        for number in range(_MOST_DRAWS):
            stream = Stream(number, f"context of {self.operator.name}")
            for call in self.operator.random_calls(self.operator, stream):
                self._drawn[call.dtype].append(call)
                flawless += call.dtype is self.usual_type and not _flaws(call)
            if flawless >= _SHORTLIST:
                return

    def _static(self, call: Call) -> Case:
        """A node is invoked once, and knows its lengths."""
        call = call.invocation()
        operands = tuple(replace(spec, dynamic=()) for spec in call.operands)
        return self.operator.case_of(call.but(operands=operands))


def _flaws(call: Call) -> int:
    largest = max(call.operands, key=lambda spec: spec.size)
    numbers = [abs(each) for each in call.attributes.stated.values() if isinstance(each, float)]
    return (
        2 * (largest.size < _FEWEST_ELEMENTS)
        + 2 * (largest.size > _MOST_ELEMENTS)
        + 2 * (largest.size > 4 * _MOST_ELEMENTS)
        + (len(largest.shape) < 2)
        + any(1 in spec.shape for spec in call.tensors)
        + bool(call.parameters)
        + 2 * (call.data != USUAL_DATA)
        + 2 * any(not 0 < number < 8 for number in numbers)
    )

"""Small and telling calls of an operator.

They are picked from its random calls on fixed streams. That is quicker than listing its tables,
and no context moves when those grow.
"""

from collections.abc import Iterator
from dataclasses import replace

from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.ops.kit.operator import Operator

_USUAL_TYPES = (DType.F32, DType.QI8, DType.I32, DType.I8, DType.BOOL)
_FURTHER_TYPES = (DType.QI8, DType.I32)
_MOST_DRAWS = 16
_SHORTLIST = 3
_FEWEST_ELEMENTS, _MOST_ELEMENTS = 20, 400
_LARGEST_ATTRIBUTE = 8


class Examples:
    def __init__(self, operator: Operator) -> None:
        self.operator = operator
        self.usual_type = next(dtype for dtype in _USUAL_TYPES if dtype in operator.types)
        self._drawn: dict[DType, list[Call]] = {t: [] for t in (self.usual_type, *_FURTHER_TYPES)}
        self._ranked: dict[DType, list[Case]] = {}
        self._draw()

    @property
    def best(self) -> Case:
        return self.ranked(self.usual_type)[0]

    def ranked(self, dtype: DType) -> list[Case]:
        """The few with the least flaws, the best first. A format with no model is one more flaw."""
        if dtype not in self._ranked:
            self._drawn[dtype].sort(key=_flaws)
            cases = map(self._as_node, self._drawn[dtype][:_SHORTLIST])
            counted = [(case, len(self.operator.formats_of(case))) for case in cases]
            counted.sort(key=lambda pair: _flaws(pair[0]) - pair[1])
            self._ranked[dtype] = [case for case, formats in counted if formats]
        return self._ranked[dtype]

    def every(self, dtype: DType) -> Iterator[Case]:
        """The ranked ones and then the rest, for a context that only some calls suit."""
        yield from self.ranked(dtype)
        rest = map(self._as_node, self._drawn[dtype][_SHORTLIST:])
        yield from filter(self.operator.formats_of, rest)

    def _draw(self) -> None:
        flawless = 0
        for number in range(_MOST_DRAWS):
            stream = Stream(number, f"context of {self.operator.name}")
            for call in self.operator.random_calls(self.operator, stream):
                if call.dtype in self._drawn:
                    self._drawn[call.dtype].append(call)
                    flawless += call.dtype is self.usual_type and not _flaws(call)
            if flawless >= _SHORTLIST:
                return

    def _as_node(self, call: Call) -> Case:
        """A node is invoked once, and knows its lengths."""
        call = call.invocation()
        operands = tuple(replace(s, dynamic=()) if s.dynamic else s for s in call.operands)
        return self.operator.case_of(call.but(operands=operands))


def _flaws(call: Call) -> int:
    """What would let a fault hide, or make the case slow. The grave ones count twice."""
    largest = max(call.operands, key=lambda spec: spec.size)
    numbers = (each for each in call.attributes.stated.values() if isinstance(each, float))
    grave = (
        largest.size < _FEWEST_ELEMENTS,
        largest.size > _MOST_ELEMENTS,
        largest.size > 4 * _MOST_ELEMENTS,
        call.data != USUAL_DATA,
        any(not 0 < abs(number) < _LARGEST_ATTRIBUTE for number in numbers),
    )
    slight = (
        len(largest.shape) < 2,
        1 in largest.shape,
        any(1 in spec.shape for spec in call.operands if spec is not largest),
        largest.shape[-1:] == (1,),
        bool(call.attributes.run_time_inputs),
    )
    return 2 * sum(grave) + sum(slight)

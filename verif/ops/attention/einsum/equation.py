"""An equation, read against its operands' shapes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.rule import require
from verif.core.tensor import Shape
from verif.ops.kit.refusable import refusable
from verif.ops.kit.shapes import broadcast, broadcasts

ELLIPSIS = "..."
_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")
_BOTH = ("tf", "onnx")

TERM_PER_INPUT = refusable("the equation must have a term for each input", "terms_unchecked", _BOTH)
LABEL_PER_AXIS = refusable("a term must have a label for each axis", "rank_unchecked", _BOTH)
ONE_LENGTH = refusable("the axes of one label must have one length", "lengths_unchecked", _BOTH)
KNOWN_OUTPUT = refusable("each output label must be an input's", "output_unchecked", _BOTH)
RULES = (TERM_PER_INPUT, LABEL_PER_AXIS, ONE_LENGTH, KNOWN_OUTPUT)


class Einsum(Attributes):
    equation: str
    """Such as `bij,bjk->bik`. Without `->`, the output has the labels that occur once, sorted."""


@dataclass(frozen=True)
class Equation:
    terms: tuple[str, ...]
    output: str

    def __str__(self) -> str:
        return f"{','.join(self.terms)}->{self.output}"

    @property
    def summed(self) -> set[str]:
        return set(labels("".join(self.terms))).difference(self.output)

    @property
    def summed_alone(self) -> set[str]:
        """The summed labels that only one input has."""
        return {label for label in self.summed if sum(label in term for term in self.terms) == 1}


def labels(term: str) -> str:
    return term.replace(ELLIPSIS, "")


def equation_of(call: Call[Einsum]) -> Equation:
    """With its output spelt out, and without spaces."""
    left, arrow, output = call.attributes.equation.replace(" ", "").partition("->")
    terms = tuple(left.split(","))
    require(
        all(_TERM.fullmatch(term) for term in (*terms, output)),
        "a term of the equation must be letters, with at most one ellipsis",
    )
    if not arrow:
        once = sorted(label for label in labels("".join(terms)) if left.count(label) == 1)
        output = ELLIPSIS * (ELLIPSIS in left) + "".join(once)
    return Equation(terms, output)


def ellipsis_shapes(call: Call[Einsum]) -> list[Shape]:
    """What the ellipsis stands for, in each term that has one."""
    pairs = zip(equation_of(call).terms, call.operands, strict=False)
    return [_split(term, spec.shape)[1] for term, spec in pairs if ELLIPSIS in term]


def label_lengths(call: Call[Einsum]) -> dict[str, int]:
    terms, lengths = equation_of(call).terms, dict[str, int]()
    TERM_PER_INPUT.require(len(terms) == len(call.operands))
    for term, spec in zip(terms, call.operands, strict=True):
        named, _ = _split(term, spec.shape)
        LABEL_PER_AXIS.require(len(named) == len(labels(term)))
        for label, length in zip(labels(term), named, strict=True):
            ONE_LENGTH.require(lengths.setdefault(label, length) == length)
    return lengths


def terms_per_sum(call: Call[Einsum]) -> int:
    lengths = label_lengths(call)
    return math.prod(lengths[label] for label in equation_of(call).summed)


def output_shape(call: Call[Einsum]) -> Shape:
    output, lengths, batches = equation_of(call).output, label_lengths(call), ellipsis_shapes(call)
    KNOWN_OUTPUT.require(set(labels(output)) <= lengths.keys())
    require(len(set(labels(output))) == len(labels(output)), "no output label may occur twice")
    require(broadcasts((), *batches), "the axes of the ellipses must broadcast")
    batch = broadcast((), *batches)
    require(ELLIPSIS in output or not batch, "the output needs the inputs' ellipsis")
    before, _, after = output.partition(ELLIPSIS)
    return (*(lengths[label] for label in before), *batch, *(lengths[label] for label in after))


def _split(term: str, shape: Sequence[int]) -> tuple[Shape, Shape]:
    """The lengths of the labelled axes, and those of the ellipsis."""
    before, ellipsis, after = term.partition(ELLIPSIS)
    if not ellipsis:
        return tuple(shape), ()
    start, end = len(before), max(len(shape) - len(after), len(before))
    return (*shape[:start], *shape[end:]), tuple(shape[start:end])

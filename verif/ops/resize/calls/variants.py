"""Calls whose models leave something to run time."""

from verif.core.call import Call
from verif.ops.kit.types import F32, I32, I64

_TYPES = {"size": I32, "roi": F32, "scales": F32, "sizes": I64}


def at_run_time(call: Call, *names: str) -> Call:
    return call.at_run_time(_TYPES, run_time=names).variant("runtime")


def with_unknown_lengths(call: Call, letters: str) -> Call:
    axes = sorted(call.attributes.layout.index(letter) for letter in letters)
    return call.with_dynamic(*axes).variant(f"any{letters.lower()}")

"""A case as the integers that hardware would be programmed with: those of its TOSA model."""

from verif.core.case import Case
from verif.ops.resize import tosa, tosa_builder

_MODE_NUMBERS = ("UNKNOWN", "NEAREST", "BILINEAR")


def integer_parameters(case: Case) -> dict[str, int | tuple[int, ...]]:
    if tosa_builder.obstacle(case):
        return {}
    mode, ratios = tosa_builder.mode_of(case), tosa.ratios_of(case)
    native = tosa.native_attributes(mode, *ratios)
    numbers = {name: native[name] for name in ("scale", "offset", "border")}
    numbers["mode"] = _MODE_NUMBERS.index(mode)
    if tosa_builder.ends_in_rescale(case):
        numbers["multiplier"], numbers["shift"] = tosa.divider(ratios, case.dtype)
    return {f"tosa.{name}": value for name, value in numbers.items()}

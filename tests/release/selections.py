"""A selection with so few cases of one operator that most shards have none."""

from dataclasses import replace
from functools import cache
from unittest import mock

from tests.support import SMALL, InProcess
from verif.core.selection import Selection
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.ops import table_cases

LONE_CASE = "split_9x2_f32_count3_opset13"
SELECTION = Selection(("resize", "split"), ("tflite",), pattern=f"{SMALL}|^{LONE_CASE}$")


# Listing an operator's cases takes longer than writing these few.
@mock.patch("verif.generate.plan.table_cases", cache(table_cases))
def write_suite(out, seed=42, random_shapes=0, **changes):
    request = Request(replace(SELECTION, **changes), seed, random_shapes)
    generate(request, plan(request), out, InProcess())
    return out

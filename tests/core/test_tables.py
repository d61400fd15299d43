"""The tables of types and formats, against independent sources and against their copies."""

import json

import ml_dtypes
import numpy as np
import pytest

from tests.support import ROOT
from verif.core.dtypes import DType
from verif.core.formats import FORMATS


@pytest.mark.parametrize("dtype", [dtype for dtype in DType if dtype.is_float])
def test_a_floats_row_is_what_ml_dtypes_says(dtype):
    known = ml_dtypes.finfo(dtype.to_native(np.zeros(1, dtype.storage)).dtype)
    assert (dtype.bits, dtype.fraction_bits) == (known.bits, known.nmant)
    assert dtype.smallest_normal == float(known.smallest_normal)
    assert (dtype.lowest, dtype.highest) == (float(known.min), float(known.max))


def enumerations(part):
    if isinstance(part, dict) and "enum" in part:
        yield part["enum"]
    if isinstance(part, dict | list):
        for child in part.values() if isinstance(part, dict) else part:
            yield from enumerations(child)


@pytest.mark.parametrize("table", [DType, FORMATS])
def test_the_schemas_list_the_whole_table(table):
    schemas = [json.loads(path.read_text()) for path in ROOT.glob("schemas/*.json")]
    names = list(table)
    copies = [listed for listed in enumerations(schemas) if names[0] in listed]
    assert copies and all(listed == names for listed in copies), "run `make docs`"

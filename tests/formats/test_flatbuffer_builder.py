"""Our builder, against the flatbuffers package."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from hypothesis import given
from hypothesis import strategies as st

from verif.formats.flatbuffer_builder import Builder

INT32 = st.integers(-(2**31), 2**31 - 1)
REALS = st.floats(width=32, allow_nan=False)


def packed(table):
    builder = Builder()
    return builder.finished(table.Pack(builder), b"TFL3")


@given(
    st.builds(
        schema.QuantizationParametersT,
        scale=st.none() | st.lists(REALS, max_size=3),
        zeroPoint=st.none() | st.lists(st.integers(-(2**63), 2**63 - 1), max_size=3),
        quantizedDimension=INT32,
    )
    | st.builds(schema.BufferT, data=st.binary().map(lambda x: np.frombuffer(x, np.uint8)))
    | st.builds(schema.TensorMapT, name=st.text("ab_", max_size=9), tensorIndex=st.integers(0, 9))
    | st.builds(schema.Conv2DOptionsT, padding=st.integers(0, 1), strideW=INT32, strideH=INT32)
)
def test_one_table_has_the_packages_bytes(table):
    theirs = flatbuffers.Builder()
    theirs.Finish(table.Pack(theirs), b"TFL3")
    assert packed(table) == theirs.Output()


@given(st.lists(st.tuples(st.text(max_size=5), st.lists(INT32, max_size=3), st.booleans())))
def test_tables_that_share_vtables_are_read_back(rows):
    tensors = [
        schema.TensorT(name=name, shape=shape, isVariable=flag) for name, shape, flag in rows
    ]
    read = schema.SubGraphT.InitFromPackedBuf(packed(schema.SubGraphT(tensors=tensors)))
    assert [(t.name.decode(), list(t.shape), t.isVariable) for t in read.tensors] == rows

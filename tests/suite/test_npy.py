import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verif.core.errors import InputError
from verif.suite import npy


def with_header(descr="'<f4'", shape="(1,)", data=b"\0" * 4):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + data


@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 3, 4)])
@pytest.mark.parametrize("dtype", ["<f4", "<f2", "i1", "<u2", "?"])
def test_numpy_reads_what_is_written(shape, dtype):
    values = np.arange(int(np.prod(shape))).astype(dtype).reshape(shape).T
    read = np.load(io.BytesIO(npy.dump(np.asarray(values))))
    np.testing.assert_array_equal(read, values, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_what_numpy_writes_is_read(version):
    values, stream = np.arange(6, dtype=">i2").reshape(2, 3).T, io.BytesIO()
    np.lib.format.write_array(stream, values, version)
    np.testing.assert_array_equal(npy.load(stream.getvalue(), "file"), values, strict=True)


BAD = {
    "empty": b"",
    "archive": b"PK\3\4" + bytes(40),
    "short": with_header()[:-1],
    "long": with_header() + b"\0",
    "cut header": with_header()[:20],
    "terabytes": with_header(shape=f"({2**40},)"),
    "negative": with_header(shape="(-1, -1)"),
    "past int64": with_header(shape=f"(0, {2**70})", data=b""),
    "sizeless elements": with_header("'V0'", f"({2**40},)", b""),
    "objects": with_header("'O'", data=bytes(8)),
    "empty type": with_header("()"),
    "deep": with_header(shape="-" * 9000 + "1"),
    "header of 4 GB": b"\x93NUMPY\2\0\xff\xff\xff\xff{}",
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files_are_refused(name):
    with pytest.raises(InputError, match=r"^file is not a"):
        npy.load(BAD[name], "file")


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.integers(6, 62), st.integers(0, 255))
def test_a_damaged_header_is_refused_or_gives_the_stored_bytes(position, byte):
    content = bytearray(with_header(data=b"abcd"))
    content[position] = byte
    try:
        values = npy.load(bytes(content), "file")
    except InputError:
        return
    assert values.tobytes() == b"abcd"

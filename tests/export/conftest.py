import pytest

from tests.export import arithmetic
from tests.support import InProcess
from verif import ops
from verif.core.formats import FORMATS
from verif.core.selection import Selection
from verif.devices import WITNESSES
from verif.export.pipeline import export
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.suite.read import open_suite

VARIED = (
    "resize_1x4x4x4_(f32|qi8|qu8)_bilinear_align._half1_scale3",
    "resize_1x13x11x1_b?f16_bilinear_align0_half0_to10x16",
    "resize_1x12x12x6_i16_bilinear_tosa_scale256x256x256x256_offset15x15_border15x15",
    "resize_3x4x3x2_(qi8|f32)_nearest_align0_half1_to6x5_anyn",
    "resize_1x3x5x2_qu8_nearest_align0_half1_to2x9_runtime",
    "resize_1x3x4x2_i8_tosa_output_type_refused",
    "split_4x6x5_(f32|qi8)_axis1_sizes1.3.2_opset18_extremes",
    "center_crop_pad_4x5_bool_to0x3_constant_i64",
)


@pytest.fixture(scope="session")
def varied_suite(tmp_path_factory):
    """A few cases of each kind, in every format that is installed."""
    formats = tuple(name for name in FORMATS if not WITNESSES[name].missing_package())
    names = ("resize", "split", "center_crop_pad")
    request = Request(Selection(names, formats, pattern="|".join(VARIED)), 42)
    cases, folder = [*plan(request), *arithmetic.CASES], tmp_path_factory.mktemp("varied")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(ops._operators("binary"), "sums", arithmetic.OPERATOR)
        generate(request, cases, folder, InProcess())
    return open_suite(folder)


@pytest.fixture(scope="session")
def export_varied(varied_suite, tmp_path_factory):
    """Exports those cases, and gives the folder, its index and the stored cases by id."""

    def run(layout, formats=()):
        folder, cases = tmp_path_factory.mktemp(layout), varied_suite.select()
        index = export(varied_suite, cases, layout, formats, folder, InProcess())
        return folder, index, {stored.id: stored for stored in cases}

    return run

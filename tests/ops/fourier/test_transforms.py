"""The transforms against values derived by hand, ONNX's node tests, and float32 algorithms."""

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, format_answer, primary
from verif.core.rule import IllegalCall
from verif.formats.tosa_profiles import required_profiles
from verif.ops.fourier.dft import DFT, Dft
from verif.ops.fourier.fft2d import FFT2D, Fft2d
from verif.ops.fourier.planes import weighted_sizes
from verif.ops.fourier.rfft2d import RFFT2D, Rfft2d
from verif.ops.fourier.stft import STFT, Stft
from verif.ops.fourier.sums import twiddles
from verif.ops.kit.calls import call_of
from verif.ops.kit.types import BF16, F32

U = 2.0**-24


def dft(shape, dtype=F32, **attributes):
    return DFT.case_of(call_of(Dft, shape, **attributes).in_type(dtype))


def fft2d(shape, **attributes):
    return FFT2D.case_of(call_of(Fft2d, shape, shape, **attributes))


def rfft2d(shape, **attributes):
    return RFFT2D.case_of(call_of(Rfft2d, shape, **attributes))


def values(outputs):
    return [each.values.ravel().tolist() for each in outputs]


def reach(expected):
    return expected.accepted[0].upper.astype(float) - expected.values


def test_a_plane_by_hand():
    # 1 + 2i at (0, 1) turns by -i for each column, and is the same in both rows.
    real, imaginary = [0, 1, 0, 0, 0, 0, 0, 0], [0, 2, 0, 0, 0, 0, 0, 0]
    forward = primary(fft2d((1, 2, 4)), real, imaginary)
    assert values(forward) == [[1, 2, -1, -2] * 2, [2, -1, -2, 1] * 2]
    inverse = primary(fft2d((1, 2, 4), inverse=True), real, imaginary)
    assert values(inverse) == [[1, -2, -1, 2] * 2, [2, 1, -2, -1] * 2]
    scaled = primary(fft2d((1, 2, 4), inverse=True, normalized=True), real, imaginary)
    assert np.array_equal(np.multiply(values(scaled), 8), values(inverse))


def test_fft_length_cuts_rows_and_pads_columns():
    case = rfft2d((1, 3, 2), fft_length=(2, 4))
    assert values(primary(case, [1, 2, 3, 5, 100, 100])) == [
        [11, 4, -3, -5, -2, 1],
        [0, -7, 0, 0, 3, 0],
    ]


def test_a_one_sided_inverse_pads_and_cuts_its_spectrum():
    def signal(length):
        case = dft((3, 2), dft_length=length, inverse=True, onesided=True)
        return values(primary(case, [[6, 0], [0, 0], [3, 0]]))[0]

    assert signal(2) == [3, 3]
    assert signal(4) == [2.25, 0.75, 2.25, 0.75]
    # Bin 2 of 6 has a mirror image: (6 + 2 * 3 cos(2 pi n / 3)) / 6.
    assert signal(6) == [2, 0.5, 0.5, 2, 0.5, 0.5]


def test_frames_by_hand():
    case = STFT.case_of(call_of(Stft, (1, 6, 1), (2,), frame_step=3))
    assert values(primary(case, [1, 2, 3, 4, 5, 6], [1, 10])) == [[21, 0, -19, 0, 54, 0, -46, 0]]


@pytest.mark.parametrize("test", node_tests("DFT", "dft"), ids=lambda test: test.name)
def test_onnx_dft_node_tests(test):
    data, length, axis = (*test.inputs, None, None)[:3]
    fed = {name: int(x) for name, x in (("dft_length", length), ("axis", axis)) if x is not None}
    case = dft(data.shape, opset=20 if test.opset >= 20 else 17, **test.attributes, **fed)
    assert case.outputs[0].shape == test.outputs[0].shape
    assert all(accepts(primary(case, data)[0], test.outputs[0], F32))


@pytest.mark.parametrize("test", node_tests("STFT", "stft"), ids=lambda test: test.name)
def test_onnx_stft_node_tests(test):
    signal, step, window, length = (*test.inputs, None)[:4]
    tensors = [signal] if window is None else [signal, window]
    stated = {"frame_step": int(step), "frame_length": length and int(length)}
    case = STFT.case_of(call_of(Stft, *(each.shape for each in tensors), **stated))
    assert case.outputs[0].shape == test.outputs[0].shape
    assert all(accepts(primary(case, *tensors)[0], test.outputs[0], F32))


def test_bf16_which_no_runtime_has_is_numpys_transform_rounded_once():
    case = dft((3, 11, 2), BF16, dft_length=13)
    (stored,) = DFT.operand_values(case, 1)
    spectrum = np.fft.fft(BF16.to_real(stored) @ [1, 1j], 13)
    right = BF16.from_real(np.stack([spectrum.real, spectrum.imag], -1))
    assert np.array_equal(primary(case, stored)[0].values, right)

    case = STFT.case_of(call_of(Stft, (1, 12, 1), (6,), frame_step=6).in_type(BF16))
    signal, window = STFT.operand_values(case, 1)
    spectrum = np.fft.rfft(BF16.to_real(signal).reshape(1, 2, 6) * BF16.to_real(window))
    right = np.stack([spectrum.real, spectrum.imag], -1).round(9)
    assert np.array_equal(
        BF16.to_real(primary(case, signal, window)[0].values), BF16.to_real(BF16.from_real(right))
    )


def turns(numerators, denominator):
    """e^(-2 pi i n / d), with the angle formed in float32."""
    angles = np.float32(-2 * np.pi) * np.float32(numerators) / np.float32(denominator)
    return (np.cos(angles) + 1j * np.sin(angles)).astype(np.complex64)


def direct(x):
    n = np.arange(len(x))
    return np.cumsum(x[:, None] * turns(np.outer(n, n) % len(x), len(x)), axis=0)[-1]


def radix_2(x):
    rows = x[None]
    while rows.shape[1] > 1:
        even, odd = np.split(rows, 2, axis=1)
        odd = odd * turns(np.arange(len(rows)), 2 * len(rows))[:, None]
        rows = np.concatenate([even + odd, even - odd])
    return rows.ravel()


def bluestein(x):
    length, size = len(x), 2 ** (2 * len(x) - 1).bit_length()
    chirp = turns(np.arange(length) ** 2 % (2 * length), 2 * length)
    kernel = np.concatenate([chirp, np.zeros(size - 2 * length + 1, x.dtype), chirp[:0:-1]]).conj()
    product = radix_2(np.pad(x * chirp, (0, size - length))) * radix_2(kernel)
    return radix_2(product.conj()).conj()[:length] / np.float32(size) * chirp


@pytest.mark.parametrize("data", ["distinct", "positive", "impulses"])
@pytest.mark.parametrize(
    ("algorithm", "length"),
    [(direct, 3), (direct, 128), (radix_2, 2), (radix_2, 256), (bluestein, 3), (bluestein, 127)],
)
def test_float32_algorithms_pass(algorithm, length, data):
    case = dft((length, 2)).but(data=data)
    (pairs,) = DFT.operand_values(case, 1)
    spectrum = algorithm(pairs.view(np.complex64).ravel())
    assert spectrum.dtype == np.complex64
    assert all(accepts(primary(case, pairs)[0], spectrum.view(np.float32), F32))


def test_the_bound_of_an_impulse():
    # One term is two products, and 8 points are 3 + 1 stages of 24 roundings. |3 + 4i| is 5.
    (expected,) = primary(dft((8, 2)), [[3, 4]] + [[0, 0]] * 7)
    assert reach(expected) == pytest.approx(np.full((8, 2), 98 * 5 * U), rel=0.01)


def test_tosas_bound_follows_each_size_only_if_it_is_local():
    # KS is 4, and the bias counts. Bin 1 has the cosines 1, 0, -1, 0 and the sines 0, 1, 0, -1.
    data = [1, 64, 1, 64]
    real, imaginary = format_answer("tosa", rfft2d((1, 1, 4), local_bound=True), data)
    assert reach(real)[0, 0, 1] == pytest.approx(2 * 5 * 2 * U, rel=0.01)
    assert reach(imaginary)[0, 0] == pytest.approx([0, 2 * 5 * 128 * U, 0], abs=1e-8)
    real, _ = format_answer("tosa", rfft2d((1, 1, 4)), data)
    assert reach(real)[0, 0, 1] == pytest.approx(2 * 5 * 128 * U, rel=0.01)


@pytest.mark.parametrize("shape", [(4, 16), (8, 2), (1, 1)])
def test_weighted_sizes_are_the_direct_sums(shape):
    sizes = np.random.default_rng(0).uniform(size=shape)
    y, x = np.indices(shape).reshape(2, -1)
    angles = 2 * np.pi * (np.outer(y, y) / shape[0] + np.outer(x, x) / shape[1])
    table = twiddles(max(shape))
    for weights, function in ((table.real, np.cos), (table.imag, np.sin)):
        sums = np.abs(function(angles)) @ sizes.ravel()
        assert weighted_sizes(sizes, np.abs(weights)).ravel() == pytest.approx(sums, abs=1e-8)


def test_tosas_models_need_the_extension():
    case = rfft2d((1, 2, 2))
    graph = RFFT2D.graph(case, RFFT2D.operand_values(case, 1), "tosa")
    assert required_profiles(graph) == ["PRO-FP", "EXT-FFT"]


@pytest.mark.parametrize(("value", "reason"), [(np.inf, "finite"), (1e38, "overflow")])
def test_values_whose_result_depends_on_the_algorithm_are_rejected(value, reason):
    with pytest.raises(IllegalCall, match=reason):
        DFT.check_values(dft((4, 1)), [np.full((4, 1), value, np.float32)])

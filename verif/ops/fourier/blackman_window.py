"""blackman_window: a sum of two cosines that starts at zero."""

from verif.ops.fourier.cosine_windows import Coefficients, cosine_window, other_coefficients

BLACKMAN_WINDOW = cosine_window(
    "blackman_window",
    "BlackmanWindow",
    Coefficients(0.42, 0.5, 0.08),
    [
        other_coefficients(
            "exact_blackman",
            "the coefficients are those of the exact Blackman window, 7938/18608 and so on",
            Coefficients(7938 / 18608, 9240 / 18608, 1430 / 18608),
        )
    ],
)

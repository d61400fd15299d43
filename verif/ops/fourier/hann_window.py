"""hann_window: a raised cosine that starts at zero."""

from verif.ops.fourier.cosine_windows import Coefficients, cosine_window, other_coefficients

HANN_WINDOW = cosine_window(
    "hann_window",
    "HannWindow",
    Coefficients(0.5, 0.5),
    [
        other_coefficients(
            "peak_at_the_start",
            "the cosine is added, so the window starts at its peak",
            Coefficients(0.5, -0.5),
        )
    ],
)

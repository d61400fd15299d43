"""hamming_window: a raised cosine that starts at 2/23."""

from verif.ops.fourier.cosine_windows import Coefficients, cosine_window, other_coefficients

HAMMING_WINDOW = cosine_window(
    "hamming_window",
    "HammingWindow",
    Coefficients(25 / 46, 21 / 46),
    [
        other_coefficients(
            "textbook_coefficients",
            "the coefficients are 0.54 and 0.46, as in NumPy, not 25/46 and 21/46",
            Coefficients(0.54, 0.46),
        )
    ],
)

"""What TensorFlow reads from the environment, once, as its library is loaded."""

import os


def before_loading_tensorflow() -> None:
    """No log, and no oneDNN, which rewrites nodes and gets some convolutions wrong."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

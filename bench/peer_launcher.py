"""Starts Arm's generator. Runs in .venv-peer."""

import sys
from importlib import import_module

if __name__ == "__main__":
    # As released, the generator fails at import: its operator table names a missing method.
    arguments = import_module("tosa_tools.frameworks.tf.arg_gen").ArgGen
    arguments.agArgmax = arguments.agAxes
    sys.exit(import_module("tosa_tools.frameworks.tosa_verif_framework_generator").main())

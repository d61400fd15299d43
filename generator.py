#!/usr/bin/env python3
"""The `opverif` command, run from a checkout."""

import os
import sys
from pathlib import Path

ENVIRONMENT = Path(__file__).resolve().parent / ".venv"

if __name__ == "__main__":
    # Outside any virtual environment, use the one that `make` built.
    if sys.prefix == sys.base_prefix and (ENVIRONMENT / "installed").exists():
        python = str(ENVIRONMENT / "bin" / "python")
        os.execv(python, [python, *sys.argv])
    from verif.cli import main

    sys.exit(main())

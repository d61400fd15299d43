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
    try:
        from verif.cli import main
    except ModuleNotFoundError as error:
        print(f"opverif: {error.name} is not installed: run `make` first", file=sys.stderr)
        sys.exit(2)
    sys.exit(main())

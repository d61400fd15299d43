"""`python -m bench [NAME ...]`: exits with 1 on a missed target and 2 on a failed run."""

import argparse
import compileall
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import benchmarks
from bench.measure import ROOT, BenchError
from bench.target import Target


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(known)}")
    names = parser.parse_args().names or known
    for name in names:
        if name not in known:
            parser.error(f"no benchmark is named {name}: choose from {', '.join(known)}")

    # pip does this for an installed package, Arm's included; a checkout may have no bytecode.
    compileall.compile_dir(ROOT / "verif", quiet=1)
    targets: list[Target] = []
    for name in names:
        module = import_module(f"{benchmarks.__name__}.{name}")
        print(f"{name}: {module.__doc__}", flush=True)
        with TemporaryDirectory(prefix="opverif-bench-") as scratch:
            try:
                targets += module.run(Path(scratch))
            except BenchError as error:
                print(f"bench: {error}", file=sys.stderr)
                return 2
        print()
    print(*targets, sep="\n")
    return 0 if all(target.met for target in targets) else 1


if __name__ == "__main__":
    sys.exit(main())

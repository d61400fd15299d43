# The entry point of check.pyz. An old Python must be able to parse this, and to say that it is old.
import json
import pkgutil
import re
import sys


def require(name, found):
    oldest = json.loads(pkgutil.get_data("verif", "oldest.json"))[name]
    if found is None or numbers(found) < numbers(oldest):
        words = "opverif: check.pyz needs", name, oldest, "or later, and found", found or "none"
        sys.stderr.write(" ".join(words) + "\n")
        sys.exit(2)


def numbers(version):
    return [int(number) for number in re.findall(r"\d+", version)]


if __name__ == "__main__":
    require("Python", sys.version.split()[0])
    try:
        from numpy import __version__ as numpy_version
    except ImportError:
        numpy_version = None
    # NumPy 1 promotes types by other rules, under which no verdict was tested.
    require("NumPy", numpy_version)

    from verif.cli.standalone import main

    sys.exit(main())

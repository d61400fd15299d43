"""Runs the commands of a page of the manual as they are written, in one shell, in this folder.

Every line of an `sh` block must succeed. In a `console` block the commands follow `$ `, and must
print each of its other lines but `...`.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory

BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
RUN_ELSEWHERE = re.compile(r"^make test\b.*\n", re.MULTILINE)
"""`.ci/run` has it as a step of its own."""


def steps(page: str, printed: Path) -> Iterator[str]:
    for kind, block in BLOCK.findall(page):
        if kind == "sh":
            yield RUN_ELSEWHERE.sub("", block)
            continue
        for line in map(str.strip, block.splitlines()):
            if line.startswith("$ "):
                yield f"{{ {line[2:]} || [ $? = 1 ]; }} > {quote(str(printed))}"
            elif line not in ("", "..."):
                yield f"grep --quiet --fixed-strings -e {quote(line)} {quote(str(printed))}"


def main(page: Path) -> int:
    with TemporaryDirectory() as scratch:
        script = "\n".join(steps(page.read_text(), Path(scratch, "printed")))
        return subprocess.run(["bash", "-e", "-v", "-o", "pipefail", "-c", script]).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

"""Packs a suite, the schemas, the guide and check.pyz into the release archive.

The bytes depend on the content alone: members are sorted, and carry no time, owner or umask.
"""

import gzip
import hashlib
import io
import json
import os
import sys
import tarfile
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from verif import __version__
from verif.cli import guarded
from verif.cli.options import Parser
from verif.core.errors import InputError
from verif.suite import schema
from verif.suite.manifest import MANIFEST_FILE
from verif.suite.objections import objections, tally
from verif.suite.read import Suite, open_suite
from verif.suite.report_file import replace_file, require_outside
from verif.suite.verify import require_sound

ROOT = Path(__file__).resolve().parent.parent
NAME = f"opverif-{__version__}"
_MARK = {"comment": "opverif release archive"}
_BUNDLED = "fastjsonschema"
_TIME = 1_577_836_800  # 2020-01-01; tar warns of a time of zero.
Files = Iterator[tuple[str, bytes]]


def main() -> int:
    parser = Parser(prog="tools/dist.py", description=__doc__)
    parser.add_argument("suite", type=Path, help="an operator's folder, or a folder of those")
    parser.add_argument("-o", "--output-dir", type=Path, default=Path("dist"), metavar="DIR")
    arguments = parser.parse_args()
    target = arguments.output_dir / f"{NAME}.tar.gz"
    require_outside(target, arguments.suite)
    _require_replaceable(target)
    suite = open_suite(arguments.suite)
    _require_releasable(suite)
    content = _archive(_with_checksums(_release_files(suite)))
    _require_replaceable(target)  # Packing takes minutes.
    replace_file(target, content)
    print(f"{hashlib.sha256(content).hexdigest()}  {target}")
    return 0


def _require_replaceable(target: Path) -> None:
    if not os.path.lexists(target):
        return
    if target.is_file() and not target.is_symlink():
        with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(target, "r:gz") as old:
            if old.pax_headers == _MARK:
                return
    raise InputError(f"{target} exists and is not an {_MARK['comment']}: move it")


def _require_releasable(suite: Suite) -> None:
    for folder, manifest in suite.manifests.items():
        if manifest["selection"]["shard"]:
            raise InputError(f"{folder} is only a shard: merge the shards first")
        if manifest["version"] != __version__:
            raise InputError(f"{folder} is of release {manifest['version']}, not {__version__}")
        testimonies = (each for entry in manifest["cases"] for each in entry["witnesses"].values())
        if any(testimony["status"] == "skipped" for testimony in testimonies):
            raise InputError(f"{folder} was made with --no-witness: generate it again without")
        if found := objections(manifest["cases"]):
            raise InputError(f"{folder} has {tally(found)}, such as {found[0].line()}")
    require_sound(suite)


def _release_files(suite: Suite) -> Files:
    yield "README.md", (ROOT / "docs/sign-off.md").read_bytes()
    yield "check.pyz", _zip(_checker_files())
    for path in sorted(ROOT.glob("schemas/*.schema.json")):
        yield f"schemas/{path.name}", path.read_bytes()
    for manifest in sorted(suite.manifests.values(), key=lambda manifest: manifest["op"]):
        yield f"suite/{manifest['op']}/{MANIFEST_FILE}", schema.dump("manifest", manifest)
    for stored in sorted(suite.select(), key=lambda stored: (stored.op, stored.id)):
        for name in sorted(stored.files):
            yield f"suite/{stored.op}/{stored.id}/{name}", stored.read(name)


def _with_checksums(files: Files) -> Files:
    lines = []
    for name, content in files:
        lines.append(f"{hashlib.sha256(content).hexdigest()}  {name}\n")
        yield name, content
    yield "SHA256SUMS", "".join(lines).encode()


def _checker_files() -> Files:
    """The package as a wheel has it, and the one pure-Python dependency of checking."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    for pattern in ("**/*.py", *project["tool"]["setuptools"]["package-data"]["verif"]):
        for path in (ROOT / "verif").glob(pattern):
            if path.is_file() and not path.name.startswith("."):
                yield path.relative_to(ROOT).as_posix(), path.read_bytes()
    numpy = next(line for line in project["project"]["dependencies"] if line.startswith("numpy"))
    oldest = {"Python": project["project"]["requires-python"], "NumPy": numpy}
    versions = {name: requirement.partition(">=")[2] for name, requirement in oldest.items()}
    yield "verif/oldest.json", json.dumps(versions).encode()
    yield "__main__.py", (ROOT / "tools/checker_main.py").read_bytes()
    for file in metadata.files(_BUNDLED) or ():
        if file.suffix == ".py":
            yield file.as_posix(), file.read_binary()
        elif file.name in ("LICENSE", "AUTHORS"):
            yield f"{_BUNDLED}/{file.name}", file.read_binary()


def _zip(files: Files) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in sorted(dict(files).items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, member)
    return content.getvalue()


def _archive(files: Files) -> bytes:
    content = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=content, mode="wb", compresslevel=6, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", pax_headers=_MARK) as archive,
    ):
        for name, member in files:
            entry = tarfile.TarInfo(f"{NAME}/{name}")
            entry.size, entry.mtime = len(member), _TIME
            archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


if __name__ == "__main__":
    sys.exit(guarded(main))

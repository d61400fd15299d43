"""How a suite, and the cases selected from it, compare with this release's full suite."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from verif.core.dag import GRAPH
from verif.core.errors import listing
from verif.core.formats import FORMATS
from verif.core.selection import RANDOM_TAG
from verif.suite.digests import CaseList, OperatorDigest, shipped_digests
from verif.suite.manifest import (
    DEFAULT_SEED,
    RandomGraphs,
    is_of_this_release,
    narrowing_options,
    release_of,
)
from verif.suite.read import StoredCase, Suite
from verif.suite.schema import Document

_NAMED = 3


@dataclass(frozen=True)
class Standing:
    partial: tuple[str, ...]
    """Why some case of the release's full suite for the format was not selected."""
    unofficial: str | None
    """Why the suite is not, byte for byte, what the release generates by default."""


def standing(suite: Suite, selected: Sequence[StoredCase], format_name: str | None) -> Standing:
    return Standing(tuple(_gaps(suite, selected, format_name)), _departure(suite))


def _gaps(suite: Suite, selected: Sequence[StoredCase], format_name: str | None) -> Iterator[str]:
    full = {
        op: shipped.cases[format_name]
        for op, shipped in shipped_digests().items()
        if shipped.cases[format_name].size
    }
    held = _ids_by_operator(suite.select(), format_name)
    chosen = _ids_by_operator(selected, format_name)
    held_count, chosen_count = (sum(len(ids[op]) for op in full) for ids in (held, chosen))
    unread = suite.unread_counts(format_name)
    held_count += sum(unread.values())
    if chosen_count < held_count:
        yield f"the options select {chosen_count} of the suite's {held_count} cases"

    manifests = {manifest["op"]: manifest for manifest in suite.manifests.values()}
    causes = defaultdict[str, list[str]](list)
    for op in sorted(full.keys() & manifests.keys()):
        if CaseList.of(held[op]) != full[op]:
            causes[_why_other_cases(manifests[op], format_name)].append(op)
    yield from _clauses(causes, suite)
    if absent := sorted(full.keys() - manifests.keys() - unread.keys()):
        names = listing(absent, _NAMED)
        in_format = f" with {format_name} models" if format_name else ""
        whole = f"the release's {len(full)} operators{in_format}"
        yield f"the suite lacks {len(absent)} of {whole} ({names})"


def _ids_by_operator(
    cases: Iterable[StoredCase], format_name: str | None
) -> defaultdict[str, set[str]]:
    """Seeded shapes and graphs are extra, so they neither fill a gap nor leave one."""
    ids = defaultdict[str, set[str]](set)
    for stored in cases:
        if format_name in (None, *stored.formats) and RANDOM_TAG not in stored.tags:
            ids[stored.op].add(stored.id)
    return ids


def _why_other_cases(manifest: Document, format_name: str | None) -> str:
    options = narrowing_options(manifest)
    if format_name not in manifest["selection"]["formats"]:
        options += _format_option(manifest)
    if options:
        return f"was generated with {', '.join(options)}"
    if not is_of_this_release(manifest):
        return f"has the cases of another release, {release_of(manifest)}"
    return "does not list the cases that the release does"


def _departure(suite: Suite) -> str | None:
    shipped = shipped_digests()
    causes = defaultdict[str, list[str]](list)
    for manifest in suite.manifests.values():
        op = manifest["op"]
        if op not in shipped:
            causes["is not in this release"].append(op)
        elif manifest["digest"] != shipped[op].digest:
            causes[_why_other_bytes(manifest)].append(op)
        elif OperatorDigest.of(manifest).tags_checksum != shipped[op].tags_checksum:
            causes["has another smoke subset, or other tags, than the release's"].append(op)
    return "; ".join(_clauses(causes, suite)) or None


def _why_other_bytes(manifest: Document) -> str:
    if not is_of_this_release(manifest):
        return f"is of another release, {release_of(manifest)}"
    if options := unusual_options(manifest):
        return f"was generated with {', '.join(options)}"
    return "has other bytes than the release's"


def unusual_options(manifest: Document) -> list[str]:
    """The options that set an operator's suite apart from the default one."""
    options = [f"--seed {manifest['seed']}"] if manifest["seed"] != DEFAULT_SEED else []
    options += _format_option(manifest) + narrowing_options(manifest)
    if shapes := manifest["selection"]["random_shapes"]:
        options.append(f"--random-shapes {shapes}")
    if manifest["op"] == GRAPH and (graphs := RandomGraphs.recorded_in(manifest).number):
        options.append(f"--random-graphs {graphs}")
    return options


def _format_option(manifest: Document) -> list[str]:
    formats = manifest["selection"]["formats"]
    return [f"--format {','.join(formats)}"] if set(formats) != set(FORMATS) else []


def _clauses(causes: Mapping[str, Sequence[str]], suite: Suite) -> Iterator[str]:
    """`causes` has the operators of which each predicate holds."""
    groups = list(causes.items())
    for predicate, ops in groups[:_NAMED]:
        part = "" if len(ops) == len(suite.headings) else f" for {listing(sorted(ops), _NAMED)}"
        yield f"the suite{part} {predicate}"
    if rest := [op for _, ops in groups[_NAMED:] for op in ops]:
        yield f"the suite for {listing(sorted(rest), _NAMED)} differs in other ways"

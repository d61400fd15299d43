"""One module for each benchmark, with `run(scratch: Path) -> Iterator[Target]`."""

"""Serialization of graphs. Knows each format's container and no operator."""

from importlib import import_module

from verif.core.graph import Graph


def serialize(format_name: str, graph: Graph) -> bytes:
    """The model file's bytes. A format's library is loaded when it is first needed."""
    model: bytes = import_module(f"{__name__}.{format_name}_model").serialize(graph)
    return model

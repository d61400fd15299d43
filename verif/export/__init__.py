"""Suites in the layouts that other harnesses read (see docs/exports.md)."""

from importlib import import_module

from verif.export.layout import Layout

# Each layout's MODULE:NAME in this package. A module is loaded only when its layout is used.
LAYOUTS = {
    "arm": "arm:LAYOUT",
    "tosa": "tosa:LAYOUT",
    "onnx": "onnx_data:LAYOUT",
    "raw": "raw:RAW",
    "hex": "raw:HEX",
    "c": "c_headers:LAYOUT",
}


def layout_named(name: str) -> Layout:
    module, attribute = LAYOUTS[name].split(":")
    layout: Layout = getattr(import_module(f"{__name__}.{module}"), attribute)
    return layout

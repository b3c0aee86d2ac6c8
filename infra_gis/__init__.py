"""Bridge drawings to georeferenced IFC models, and photos and laser scans to distress layers."""

import os

import lazy_loader

# Or ONNX Runtime sends usage reports, with an identifier of the machine, from the moment it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

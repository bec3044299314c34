"""OpenVINO with its telemetry off. Import it from here only."""

import sys

# OpenVINO reports its own import, unless this package is missing: then it uses a silent stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

__all__ = ["openvino"]

"""Runs the network with OpenVINO on a CPU, compiled once for each machine."""

import hashlib
import io
import logging
import os
from pathlib import Path
from typing import Any, get_args

import cv2

from gaze_perception.arrays import Array
from gaze_perception.files import replacing
from gaze_perception.model.pretrained import pretrained_file
from gaze_perception.runtime.interface import Pass, weights_path
from gaze_perception.runtime.offline_openvino import openvino
from gaze_perception.settings import Settings

_log = logging.getLogger(__name__)
_PASSES: tuple[Pass, ...] = get_args(Pass)
_CONFIG = {
    "PERFORMANCE_HINT": "LATENCY",
    "INFERENCE_PRECISION_HINT": "f32",
    # Pinned threads cannot move out of the way of a robot's other work.
    "ENABLE_CPU_PINNING": False,
}
_AVX512_VNNI = 21  # OpenCV's CPU_AVX_512VNNI


def cache_folder() -> Path:
    """Return where compiled models are kept. It is safe to delete."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gaze_perception"


def _fingerprint(settings: Settings, core: Any) -> str:
    """Hash all that a compiled model depends on."""
    package = Path(__file__).parents[1]
    code = [file for part in ("model", "runtime") for file in (package / part).glob("*.py")]
    code += [package / "preprocess.py", package / "geometry" / "cone.py"]
    backbones = [pretrained_file(name).stat() for name in (settings.detector, settings.encoder)]
    facts = (
        [(file.st_size, file.st_mtime) for file in backbones],
        settings.cone_angle_deg,
        openvino.get_version(),
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        cv2.getCPUFeaturesLine(),
    )
    digest = hashlib.sha256(repr(facts).encode())
    for file in (weights_path(settings), *sorted(code)):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:20]


class OpenVinoRuntime:
    """The CPU runtime."""

    on_gpu = False

    def __init__(self, settings: Settings) -> None:
        core = openvino.Core()
        name = core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self.description = f"OpenVINO on the CPU ({name}), int8"
        folder = cache_folder() / _fingerprint(settings, core)
        try:
            models = {
                name: core.import_model((folder / name).read_bytes(), "CPU", _CONFIG)
                for name in _PASSES
            }
        except (OSError, RuntimeError):  # Not there yet, or damaged.
            models = _compile(settings, core, folder)
        self._requests = {name: model.create_infer_request() for name, model in models.items()}

    def run(self, name: Pass, *inputs: Array) -> list[Array]:
        """Return the outputs of one pass."""
        return list(self._requests[name].infer(inputs, share_inputs=True).values())


def _compile(settings: Settings, core: Any, folder: Path) -> dict[Pass, Any]:
    _log.info("Compiling the model for this CPU. This happens once, and takes about a minute.")
    from gaze_perception.runtime.export import convert
    from gaze_perception.runtime.int8 import quantize
    from gaze_perception.runtime.pytorch import load_network

    network = load_network(settings)
    # Without VNNI, x86 sums pairs of products in 16 bits, which full 8-bit weights overflow.
    quantize(network, weight_limit=127 if cv2.checkHardwareSupport(_AVX512_VNNI) else 63)
    models = {name: core.compile_model(convert(network, name), "CPU", _CONFIG) for name in _PASSES}
    try:
        for name, model in models.items():
            blob = io.BytesIO()
            model.export_model(blob)
            with replacing(folder / name) as draft:
                draft.write_bytes(blob.getbuffer())
    except OSError as error:
        _log.warning(
            "Cannot keep the compiled model in %s (%s), so each start compiles it again. "
            "Point XDG_CACHE_HOME at a folder that can be written.", folder, error.strerror,
        )  # fmt: skip
    return models

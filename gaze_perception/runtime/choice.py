"""Picks the runtime for this machine."""

import ctypes

from gaze_perception.errors import GazeError
from gaze_perception.model.weights import read_weights
from gaze_perception.runtime.interface import Runtime, weights_path
from gaze_perception.settings import Settings


def has_cuda() -> bool:
    """Tell whether PyTorch can use a GPU. Without a driver this spares its slow import."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def load_runtime(settings: Settings) -> Runtime:
    """Return PyTorch on CUDA if there is one, else OpenVINO, unless the settings say otherwise."""
    if settings.device == "cuda" and settings.runtime == "openvino":
        raise GazeError(
            "The openvino runtime runs on the CPU. Set device to cpu, or runtime to auto."
        )
    cuda = settings.device != "cpu" and settings.runtime != "openvino" and has_cuda()
    if settings.device == "cuda" and not cuda:
        raise GazeError(
            "device is cuda, but PyTorch finds no CUDA GPU. Install the NVIDIA driver and a CUDA "
            "build of torch, or set device to auto or cpu."
        )
    read_weights(weights_path(settings))  # Refuse a bad file before any download.
    if cuda or settings.runtime == "torch":
        from gaze_perception.runtime.pytorch import TorchRuntime

        return TorchRuntime(settings, "cuda" if cuda else "cpu")
    from gaze_perception.runtime.compiled import OpenVinoRuntime

    return OpenVinoRuntime(settings)

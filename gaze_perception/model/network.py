"""The whole network as three passes, from which every runtime is made."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn

from gaze_perception.errors import GazeError
from gaze_perception.geometry.cone import rays_through
from gaze_perception.model.detector import Detr
from gaze_perception.model.encoder import Dinov2
from gaze_perception.model.grid import cell_centers, center_and_size
from gaze_perception.model.head_finder import HeadFinder
from gaze_perception.model.head_reader import HeadReader
from gaze_perception.model.metric_cone import own_body_cells, weigh_by_depth
from gaze_perception.model.targeting import Layout, Targeting
from gaze_perception.model.weights import FIX, RANGES, read_weights, write_weights
from gaze_perception.preprocess import HEATMAP_SIDE

_TRAINED = ("finder.", "reader.", "targeting.")


class Network(nn.Module):
    """Two frozen backbones and three trained parts."""

    cells: Tensor

    def __init__(self, detector: str, encoder: str, cone_angle_deg: float) -> None:
        super().__init__()
        self.detector = Detr(detector)
        self.encoder = Dinov2(encoder)
        self.finder = HeadFinder()
        self.reader = HeadReader()
        self.targeting = Targeting(math.radians(cone_angle_deg))
        self.ranges: dict[str, Tensor] = {}  # of the input of each layer that may run in int8
        self.register_buffer("cells", cell_centers(HEATMAP_SIDE), persistent=False)
        self.eval()

    def _trained(self) -> dict[str, Tensor]:
        return {key: value for key, value in self.state_dict().items() if key.startswith(_TRAINED)}

    def save(self, path: Path) -> None:
        """Write the trained parts."""
        tensors = self._trained() | {RANGES + key: value for key, value in self.ranges.items()}
        write_weights(path, {key: value.numpy() for key, value in tensors.items()})

    def load(self, path: Path) -> None:
        """Read the trained parts, all or none."""
        tensors = {key: torch.from_numpy(x).float() for key, x in read_weights(path).items()}
        for key, value in self._trained().items():
            if key not in tensors or tensors[key].shape != value.shape:
                raise GazeError(f"{path} lacks {key} of shape {tuple(value.shape)}. {FIX}")
        self.load_state_dict({key: tensors[key] for key in self._trained()}, strict=False)
        self.ranges = {
            key.removeprefix(RANGES): x for key, x in tensors.items() if key.startswith(RANGES)
        }

    def scene_pass(self, detector_images: Tensor, scene_images: Tensor) -> tuple[Tensor, ...]:
        """Return each object's confidence, class, box, features and head box, and the scene."""
        confidences, classes, boxes, features = self.detector(detector_images)
        tokens = self.encoder.scene_tokens(scene_images)
        head_boxes = self.finder(tokens, features, boxes)
        return confidences, classes, boxes, features, head_boxes, self.targeting.scene(tokens)

    def head_pass(self, crops: Tensor) -> tuple[Tensor, ...]:
        """Return the fields of a `Reading`."""
        return tuple(self.reader(self.encoder.crop_tokens(crops)))

    def target_pass(self, cell_depths_m: Tensor, *fields: Tensor) -> tuple[Tensor, ...]:
        """Return heatmaps, out-of-frame probabilities and directions for a one-picture `Layout`."""
        layout = Layout(*fields)
        targets = self.targeting(layout)
        intrinsics = layout.intrinsics[0]
        head_rays = rays_through(center_and_size(layout.head_boxes[0])[0], intrinsics)
        origins_m = head_rays * layout.head_depths_m[0, :, None]
        cells_m = rays_through(self.cells, intrinsics) * cell_depths_m[:, None]
        heatmaps = weigh_by_depth(
            targets.log_heatmaps.exp(),
            origins_m,
            targets.directions,
            layout.concentrations[0],
            cells_m,
            own_body_cells(layout, self.cells, origins_m, cells_m),
        )
        return heatmaps, targets.outside_logits.sigmoid(), targets.directions

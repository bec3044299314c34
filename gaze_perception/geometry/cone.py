"""The gaze cone, in metres where there is depth and in the picture where there is none.

Tensors may have any leading dimensions. A ray is (x, y, 1) in the optical frame, so that a ray
times a depth is a point. A depth of 0 means that there is none.
"""

import math

import torch
from torch import Tensor

# The 2D cone is fully trusted once the gaze leaves the camera's ray by about 17 degrees.
_FULL_CONE_PROJECTION = 0.3
_UNIFORM_SCORE = 0.5


def length(vectors: Tensor) -> Tensor:
    """Return each vector's length, never quite zero, with a last dimension of 1."""
    return (vectors * vectors).sum(-1, keepdim=True).clamp(min=1e-12).sqrt()


def unit(vectors: Tensor) -> Tensor:
    """Scale each vector to length 1."""
    return vectors / length(vectors)


def rays_through(points: Tensor, intrinsics: Tensor) -> Tensor:
    """Return the rays of (..., points, 2) in a picture with (..., 4) fx, fy, cx, cy."""
    plane = (points - intrinsics[..., None, 2:]) / intrinsics[..., None, :2]
    return torch.cat([plane, torch.ones_like(plane[..., :1])], -1)


def to_optical(directions: Tensor, rays: Tensor) -> Tensor:
    """Rotate directions seen in a crop, whose z axis is its ray, into the optical frame."""
    axis = unit(rays)
    sideways, forward = axis[..., :2], axis[..., 2:]
    along = (sideways * directions[..., :2]).sum(-1, keepdim=True)
    plane = directions[..., :2] + sideways * (directions[..., 2:] - along / (1 + forward))
    return torch.cat([plane, forward * directions[..., 2:] - along], -1)


def to_crop(directions: Tensor, rays: Tensor) -> Tensor:
    """Undo `to_optical`."""
    return to_optical(directions, torch.cat([-rays[..., :2], rays[..., 2:]], -1))


def project_directions(directions: Tensor, rays: Tensor) -> Tensor:
    """Return how a 3D direction that starts on a ray runs in the picture."""
    return directions[..., :2] - rays[..., :2] * directions[..., 2:]


def cosines(origins: Tensor, directions: Tensor, points: Tensor) -> Tensor:
    """Return (..., heads, points) cosines between each gaze and the way to each point."""
    ways = unit(points[..., None, :, :] - origins[..., :, None, :])
    return (ways * unit(directions)[..., :, None, :]).sum(-1)


def cone_scores(origins: Tensor, directions: Tensor, points: Tensor, *, angle_rad: float) -> Tensor:
    """Score points by their cosine to each gaze, and 0 outside the cone (Tonini et al., eq. 1)."""
    scores = cosines(origins, directions, points)
    return scores * (scores >= math.cos(angle_rad / 2))


def flat_cone_scores(
    head_rays: Tensor, directions: Tensor, rays: Tensor, *, angle_rad: float
) -> Tensor:
    """Score points in the picture. The cone fades to uniform as its direction there vanishes."""
    flat = project_directions(directions, head_rays)
    scores = cone_scores(head_rays[..., :2], flat, rays[..., :2], angle_rad=angle_rad)
    trust = (length(flat) / _FULL_CONE_PROJECTION).clamp(max=1)
    return trust * scores + (1 - trust) * _UNIFORM_SCORE


def object_scores(
    head_rays: Tensor,
    head_depths_m: Tensor,
    directions: Tensor,
    rays: Tensor,
    depths_m: Tensor,
    *,
    angle_rad: float,
) -> Tensor:
    """Return the paper's Sigma, (..., heads, points): 3D where both ends have depth, else 2D."""
    origins_m, points_m = head_rays * head_depths_m[..., None], rays * depths_m[..., None]
    return torch.where(
        head_depths_m[..., :, None] * depths_m[..., None, :] > 0,
        cone_scores(origins_m, directions, points_m, angle_rad=angle_rad),
        flat_cone_scores(head_rays, directions, rays, angle_rad=angle_rad),
    )


def elevation_cosines(origins_m: Tensor, directions: Tensor, points_m: Tensor) -> Tensor:
    """Compare gazes with points in the one angle that a picture hides: to or from the camera.

    Returns (..., heads, points) cosines of the difference in that angle.
    """
    gaze = (unit(origins_m) * directions).sum(-1, keepdim=True)
    point = cosines(origins_m, origins_m, points_m)
    return gaze * point + ((1 - gaze * gaze) * (1 - point * point)).clamp(min=0).sqrt()

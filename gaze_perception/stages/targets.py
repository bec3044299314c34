"""The target pass, and a `Gaze` whose fields agree with each other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from gaze_perception.arrays import Array, floats
from gaze_perception.frame import Frame
from gaze_perception.geometry.camera import Camera
from gaze_perception.geometry.depth import sample_depth
from gaze_perception.geometry.heatmaps import cell_points
from gaze_perception.geometry.poses import unit
from gaze_perception.preprocess import HEATMAP_SIDE
from gaze_perception.result import NO_ID, NO_POINT, Candidate, Gaze, Result, TargetKind, vector
from gaze_perception.runtime.interface import Runtime
from gaze_perception.settings import Settings
from gaze_perception.stages.candidates import INCUMBENT, Things
from gaze_perception.stages.heads import Head, box_array
from gaze_perception.stages.places import ROBOT, Place, Places, Ray
from gaze_perception.stages.scene import Scene

_MAX_CANDIDATES = 5
_MIN_CANDIDATE_PROBABILITY = 0.01
_MIN_RANGE_M = 0.05  # A point nearer to the eyes than this is the person's own face.
# A stream keeps a kind of target down to this share of the probability that starts it.
_CONTACT_RELEASE, _TARGET_RELEASE = 0.6, 0.4
_OUT_OF_FRAME_START, _OUT_OF_FRAME_END = 0.6, 0.4


def find_targets(
    runtime: Runtime,
    frame: Frame,
    scene: Scene,
    heads: Sequence[Head],
    settings: Settings,
    regions: Sequence[Place] = (),
) -> Result:
    """Say what each head looks at."""
    gazes = []
    if heads:
        things = Things(frame, scene, heads, regions, settings)
        places = Places(
            regions, [x for x in scene.others if settings.allows(x.label)], frame.intrinsics
        )
        outputs = runtime.run("target_pass", *_inputs(frame, scene, heads))
        for head, *answer in zip(heads, *outputs, strict=True):
            gazes.append(_gaze(frame, things, places, head, answer, settings))
    objects = (*scene.objects.values(), *scene.others)
    return Result(frame.stamp_ns, frame.width, frame.height, tuple(gazes), objects)


def _inputs(frame: Frame, scene: Scene, heads: Sequence[Head]) -> list[Array]:
    cells = cell_points(HEATMAP_SIDE)
    depths_m = np.zeros(len(cells)) if frame.depth_m is None else sample_depth(frame.depth_m, cells)
    layout = (  # The fields of `model.layout.Layout`.
        frame.intrinsics.normalized(),
        scene.tokens,
        scene.confidences,
        scene.boxes,
        scene.depths_m,
        scene.features,
        np.ones(len(heads)),
        box_array(heads) / frame.box_scale,
        [head.depth_m for head in heads],
        [head.direction for head in heads],
        [head.concentration for head in heads],
        [head.contact_logit for head in heads],
        [np.arange(len(scene.boxes)) == head.body for head in heads],
    )
    eyes = floats([head.eye_evidence for head in heads])
    return [floats(depths_m), eyes, *(floats(field)[None] for field in layout)]


def _thresholds(last: TargetKind | None, settings: Settings) -> tuple[float, float, float]:
    """Return those of eye contact, out of frame and a known target, moved to stop flicker."""
    contact, known = settings.eye_contact_threshold, settings.target_threshold
    if last in (None, TargetKind.REGION):
        return contact, 0.5, known
    if last == TargetKind.ROBOT:
        return contact * _CONTACT_RELEASE, 0.5, known
    if last == TargetKind.OUT_OF_FRAME:
        return contact, _OUT_OF_FRAME_END, known
    return (
        contact,
        _OUT_OF_FRAME_START,
        known * (1 if last == TargetKind.UNKNOWN else _TARGET_RELEASE),
    )


def _through_lens(direction: Array, head: Head, camera: Camera) -> Array:
    """Turn the network's direction with the head's ray, which it takes for a pinhole's."""
    if not camera.distortion:
        return direction
    true, assumed = (unit(x.back_project(head.eyes_px(), 1)) for x in (camera, camera.pinhole))
    return np.asarray(Rotation.from_rotvec(np.cross(assumed, true)).as_matrix() @ direction)


def _gaze(
    frame: Frame,
    things: Things,
    places: Places,
    head: Head,
    answer: Sequence[Array],
    settings: Settings,
) -> Gaze:
    camera, last = frame.intrinsics, head.last_target
    heatmap = answer[0].reshape(HEATMAP_SIDE, HEATMAP_SIDE)
    origin = camera.back_project(head.eyes_px(), head.range_m(camera))
    direction = _through_lens(answer[1], head, camera)
    sighting = places.sight(Ray(origin, direction, head.concentration), *map(float, answer[2:]))
    choice = things.choose(head, heatmap)

    shown = {
        (x.kind, x.id): replace(x, probability=min(x.probability, 1.0) * sighting.inside)
        for x in (choice.target, *choice.ranking)
    }
    found = {ROBOT: Candidate(*ROBOT, "robot", sighting.contact), **shown}
    for key, label in places.labels.items():
        seen = shown[key].probability if key in shown else 0.0
        found[key] = Candidate(*key, label, seen + sighting.probabilities.get(key, 0.0))
    target, robot = found[choice.target.kind, choice.target.id], found[ROBOT]
    ranking = [x for x in found.values() if x.kind != TargetKind.SURFACE]
    ranking.sort(key=lambda candidate: -candidate.probability)

    def pull(candidate: Candidate) -> float:
        return candidate.probability * (INCUMBENT if (candidate.kind, candidate.id) == last else 1)

    place = max(
        (found[key] for key in sighting.probabilities if key != ROBOT), key=pull, default=None
    )
    least_contact, most_outside, least_known = _thresholds(last and last[0], settings)
    if ROBOT in places.labels:
        leads = place is None or pull(robot) >= pull(place)
    else:
        leads = sighting.camera_lead * (INCUMBENT if last == ROBOT else 1) >= 1
    eye_contact = leads and robot.probability >= least_contact
    outside = max(1 - sighting.inside, robot.probability)

    target_px, point = choice.point * (frame.width, frame.height), None
    if eye_contact:
        target, point = robot, sighting.points_m.get(ROBOT, np.zeros(3))
    elif place and pull(place) >= max(settings.target_threshold, pull(target), 1e-3):
        target, point = place, sighting.points_m[place.kind, place.id]
    elif outside > most_outside:
        target = Candidate(TargetKind.OUT_OF_FRAME, NO_ID, "", outside)
    elif target.probability < least_known or target.kind == TargetKind.ROBOT:
        target = Candidate(TargetKind.UNKNOWN, NO_ID, "", 0.0)
    elif choice.depth_m:
        point = camera.back_project(target_px, choice.depth_m)
    if point is not None and np.linalg.norm(point - origin) < _MIN_RANGE_M:
        point = None
    if point is not None and (head.depth_m or eye_contact):
        direction = point - origin

    return Gaze(
        person_id=head.person_id,
        head_box_px=vector(head.box_px),
        head_confidence=head.confidence,
        has_depth=head.depth_m > 0,
        origin=vector(origin) if head.depth_m else NO_POINT,
        direction=vector(unit(direction)),
        direction_sigma_rad=head.concentration**-0.5,
        target_kind=target.kind,
        target_px=vector(target_px),
        has_target_point=point is not None,
        target_point=NO_POINT if point is None else vector(point),
        target_id=target.id,
        target_label=target.label,
        target_confidence=target.probability,
        candidates=tuple(
            candidate
            for candidate in ranking[:_MAX_CANDIDATES]
            if candidate.probability >= _MIN_CANDIDATE_PROBABILITY
        ),
        out_of_frame_probability=outside,
        eye_contact_probability=robot.probability,
        eye_contact=eye_contact,
        heatmap=heatmap,
    )

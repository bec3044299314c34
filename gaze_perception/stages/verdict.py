"""Decides between the robot, places, the picture and nothing, steadily from frame to frame."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gaze_perception.arrays import Array
from gaze_perception.result import NO_ID, Candidate, Target, TargetKind
from gaze_perception.settings import Settings
from gaze_perception.stages.candidates import Choice, pull
from gaze_perception.stages.places import ROBOT, Sighting

# A stream keeps a kind of target down to this share of the probability that starts it.
_CONTACT_RELEASE, _TARGET_RELEASE = 0.6, 0.4
_OUT_OF_FRAME_START, _OUT_OF_FRAME_END = 0.6, 0.4


class Verdict(NamedTuple):
    """What one person looks at."""

    target: Candidate
    point_m: Array | None
    ranking: list[Candidate]
    outside: float
    contact: float


def decide(
    choice: Choice,
    chosen_m: Array | None,
    sighting: Sighting,
    last: Target | None,
    settings: Settings,
) -> Verdict:
    """Join the heatmap's choice, which lies at `chosen_m`, with what is out of view."""
    found = _candidates(choice, sighting)
    target, robot = found[choice.target.key], found[ROBOT]
    ranking = [x for x in found.values() if x.kind != TargetKind.SURFACE]
    ranking.sort(key=lambda candidate: -candidate.probability)
    outside = max(1 - sighting.inside, robot.probability)

    # A place is judged by the heatmap where most of it is in the picture, else by the direction.
    unseen = [key for key, x in sighting.probabilities.items() if 2 * x >= found[key].probability]
    places = [found[key] for key in unseen if key != ROBOT]
    places += [target] * (target.kind == TargetKind.REGION)
    place = max(places, key=lambda x: pull(x, last), default=None)
    place_pull = pull(place, last) if place else 0.0
    if ROBOT in sighting.labels:
        leads = pull(robot, last) >= place_pull
    else:
        leads = pull(replace(robot, probability=sighting.camera_lead), last) >= 1

    least_contact, most_outside, least_known = _thresholds(last[0] if last else None, settings)
    point_m: Array | None
    if leads and robot.probability >= least_contact:
        target, point_m = robot, sighting.points_m.get(ROBOT, np.zeros(3))
    elif place and place_pull >= max(settings.target_threshold, pull(target, last), 1e-3):
        target, point_m = place, sighting.points_m[place.key] if place.key in unseen else chosen_m
    elif outside > most_outside:
        target, point_m = Candidate(TargetKind.OUT_OF_FRAME, NO_ID, "", outside), None
    elif target.probability < least_known or target.kind == TargetKind.ROBOT:
        target, point_m = Candidate(TargetKind.UNKNOWN, NO_ID, "", 0.0), None
    else:
        point_m = chosen_m
    return Verdict(target, point_m, ranking, outside, robot.probability)


def _candidates(choice: Choice, sighting: Sighting) -> dict[Target, Candidate]:
    shown = {
        x.key: replace(x, probability=min(x.probability, 1.0) * sighting.inside)
        for x in (choice.target, *choice.ranking)
    }
    found = {ROBOT: Candidate(*ROBOT, "robot", sighting.contact), **shown}
    for key, label in sighting.labels.items():
        seen = shown[key].probability if key in shown else 0.0
        found[key] = Candidate(*key, label, seen + sighting.probabilities.get(key, 0.0))
    return found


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

"""Turns each frame's targets into dwell and events."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

from gaze_perception.result import (
    NO_ID,
    ROBOT_ID,
    EndReason,
    EventKind,
    Gaze,
    GazeEvent,
    Phase,
    Target,
    TargetKind,
)
from gaze_perception.settings import Settings

_HIDDEN_SEC = 1.2  # Attention outlasts an occlusion of a second.
_NAMED = (TargetKind.OBJECT, TargetKind.PERSON, TargetKind.REGION)


class _Key(NamedTuple):
    kind: EventKind | None  # None for what only has a dwell
    people: tuple[int, ...]  # by id
    target: Target


@dataclass
class _Spell:
    label: str
    onset_ns: int
    last_ns: int
    people: tuple[int, ...]  # who began it first
    held_ns: int = 0
    away_ns: int = 0  # since `last_ns`, with all its people in view
    event_id: int | None = None  # once it has started


class Attention:
    """A spell starts once it has lasted, and outlasts a short pause."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._spells: dict[_Key, _Spell] = {}
        self._stamp_ns = 0

    def update(
        self,
        gazes: Sequence[Gaze],
        robot_targets: Mapping[Target, str],
        stamp_ns: int,
        settings: Settings,
    ) -> tuple[tuple[Gaze, ...], list[GazeEvent]]:
        """Return the gazes with their dwell, and the events that this frame settles."""
        step_ns, last_ns, self._stamp_ns = stamp_ns - self._stamp_ns, self._stamp_ns, stamp_ns
        looks = {_look(x.person_id, x.target): x.target_label for x in gazes}
        looks |= {_look(ROBOT_ID, target): label for target, label in robot_targets.items()}
        for key, label in looks.items():
            self._spells.setdefault(key, _Spell(label, stamp_ns, stamp_ns, key.people))
        onsets = {key: self._spells[key].onset_ns for key in looks}
        shared = dict(_shared(sorted(looks, key=onsets.__getitem__)))
        for key, (people, first) in shared.items():
            label = "" if key.kind == EventKind.MUTUAL_GAZE else looks[first]
            self._spells.setdefault(key, _Spell(label, stamp_ns, stamp_ns, people))

        present, ends, starts = {ROBOT_ID, *(x.person_id for x in gazes)}, [], []
        for key, spell in list(self._spells.items()):
            watched = key.target[1:] if key.target[0] == TargetKind.PERSON else ()
            if key in looks or key in shared:
                spell.held_ns += step_ns * (spell.last_ns == last_ns)
                spell.last_ns, spell.away_ns = stamp_ns, 0
                lasted = spell.held_ns >= settings.event_start_sec * 1e9
                if lasted and spell.event_id is None and key.kind is not None:
                    ends += self._end_other_looks(key) if key in looks else []
                    spell.event_id = next(self._ids)
                    starts.append(self._event(key, spell, EndReason.NONE))
            elif present.issuperset(key.people + watched):
                spell.away_ns += step_ns
                if spell.away_ns > settings.event_end_sec * 1e9:
                    ends += self._end(key, EndReason.LOOKED_AWAY)
            elif stamp_ns - spell.last_ns > max(_HIDDEN_SEC, settings.event_end_sec) * 1e9:
                ends += self._end(key, EndReason.LOST)
        dwells = ((stamp_ns - onsets[_look(x.person_id, x.target)]) / 1e9 for x in gazes)
        return tuple(replace(x, dwell=t) for x, t in zip(gazes, dwells, strict=True)), ends + starts

    def end_all(self, reason: EndReason) -> list[GazeEvent]:
        """End every spell, at the last frame's stamp."""
        return [event for key in list(self._spells) for event in self._end(key, reason)]

    def _end_other_looks(self, key: _Key) -> list[GazeEvent]:
        """End a person's last look, so that its end does not follow the next one's start."""
        others = [x for x in self._spells if x.people == key.people and x != key]
        return [event for x in others for event in self._end(x, EndReason.LOOKED_AWAY)]

    def _end(self, key: _Key, reason: EndReason) -> list[GazeEvent]:
        spell = self._spells.pop(key, None)
        return [] if spell is None or spell.event_id is None else [self._event(key, spell, reason)]

    def _event(self, key: _Key, spell: _Spell, reason: EndReason) -> GazeEvent:
        assert spell.event_id is not None and key.kind is not None
        return GazeEvent(
            stamp_ns=self._stamp_ns,
            event_id=spell.event_id,
            kind=key.kind,
            phase=Phase.END if reason else Phase.START,
            person_ids=spell.people,
            target_kind=key.target[0],
            target_id=key.target[1],
            target_label=spell.label,
            onset_ns=spell.onset_ns,
            duration=(spell.last_ns - spell.onset_ns) / 1e9,
            end_reason=reason,
        )


def _look(person: int, target: Target) -> _Key:
    kind = EventKind.LOOK if target[0] in _NAMED and person != ROBOT_ID else None
    return _Key(EventKind.EYE_CONTACT if target[0] == TargetKind.ROBOT else kind, (person,), target)


def _shared(looks: Sequence[_Key]) -> Iterator[tuple[_Key, tuple[tuple[int, ...], _Key]]]:
    """Pair looks that come oldest first. Give the key, the people in order, and the first look."""
    for first, second in combinations(looks, 2):
        people = first.people + second.people
        ids = tuple(sorted(people))
        if first.target == second.target and first.target[0] in _NAMED:
            yield _Key(EventKind.JOINT_ATTENTION, ids, first.target), (people, first)
        elif [second.target, first.target] == [(TargetKind.PERSON, x) for x in people]:
            yield _Key(EventKind.MUTUAL_GAZE, ids, (TargetKind.PERSON, NO_ID)), (people, first)

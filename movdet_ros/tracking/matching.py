"""Gives one frame's detections to the tracks. A detection may be a target, a part, or a crowd."""

from __future__ import annotations

import math

import numpy as np

from movdet_ros.core.boxes import Box, Detection, enclosing
from movdet_ros.core.frame import Frame
from movdet_ros.core.state import TrackState
from movdet_ros.tracking.association import assign, closeness
from movdet_ros.tracking.timeline import Moment
from movdet_ros.tracking.track import ALIKE, Track

LEAST_AFFINITY = 0.2
LOOKS_WEIGHT = 1.5
# Shares of a box: in a crowd, a piece of a target, behind a neighbour, and a whole target.
MEMBER, PIECE, COVERED, WHOLE = 0.5, 0.7, 0.3, 0.68
# Seconds until pieces count as separate targets, a doubted filter learns afresh, and a lost
# track in a crowd is no longer shown.
DIVIDED_SECONDS, RELEARN_SECONDS, COAST_SECONDS = 0.3, 0.3, 1.5
CROWD_PATIENCE = 2.5
REACH = 1.5


class Matching:
    """`moments` run from the detections' frame to the newest. `live` says that the detections
    are of the frame being tracked, whose result can still change."""

    def __init__(
        self, tracks: list[Track], moments: list[Moment], interval: float, live: bool
    ) -> None:
        self._moments, self._then, self._interval, self._live = moments, moments[0], interval, live
        self._places = {
            t: t.places[self._then.seconds] for t in tracks if self._then.seconds in t.places
        }
        self.absorbed: set[Track] = set()

    def apply(self, detections: list[Detection]) -> list[Detection]:
        """Returns the detections that belong to no track. Tracks in `absorbed` are to end."""
        boxes = [detection.box for detection in detections]
        owners = self._owners(boxes)
        free = [track for track in self._places if track not in owners.values()]
        sole, spare = {}, set()
        for index, box in enumerate(boxes):
            inside = [
                t
                for t in free
                if self._places[t].clipped(*self._then.frame.size).inside(box) > MEMBER
            ]
            free = [track for track in free if track not in inside]
            members = self._without_fragments(
                inside + ([owners[index]] if index in owners else []), box
            )
            if len(members) > 1:
                self._share(box, members)
            elif members:
                sole[index] = members[0]
            else:
                spare.add(index)
        for index, track in sole.items():
            pieces = self._pieces(track, boxes[index], {j: boxes[j] for j in spare})
            whole = enclosing([boxes[j] for j in (index, *pieces)])
            if self._follow(track, Detection(whole, detections[index].score)):
                spare -= pieces
            else:
                spare.add(index)
        followed = [place for track, place in self._places.items() if not track.is_lost]
        return [
            detections[j]
            for j in sorted(spare)
            if all(boxes[j].inside(p) <= PIECE for p in followed)
        ]

    def _owners(self, boxes: list[Box]) -> dict[int, Track]:
        tracks = list(self._places)
        affinity = closeness(list(self._places.values()), boxes)
        for row, col in np.argwhere(affinity > 0.05):
            track = tracks[row]
            affinity[row, col] *= 0.7 if track.is_lost else 1
            # After a meeting, place alone cannot say who is who.
            if track.crowded > 0 or not track.result.state.update:
                affinity[row, col] += LOOKS_WEIGHT * (
                    track.likeness(self._then.frame, boxes[col]) - ALIKE
                )
        return {col: tracks[row] for row, col in assign(affinity, LEAST_AFFINITY).items()}

    def _without_fragments(self, members: list[Track], box: Box) -> list[Track]:
        """A track seen within others far longer than it was ever seen alone is a part of them."""
        if len(members) < 2:
            return members
        main = max(members, key=lambda t: self._places[t].iou(box) * (0.3 if t.is_lost else 1))
        for track in members:
            track.crowded += self._interval
            if (
                track is not main
                and not track.from_user
                and track.crowded > CROWD_PATIENCE * track.alone * min(track.alone, 1) + 0.1
            ):
                self.absorbed.add(track)
        return [track for track in members if track not in self.absorbed]

    def _pieces(self, track: Track, own: Box, spare: dict[int, Box]) -> set[int]:
        """Further detections within the track, as when a pole cuts it in two for a moment."""
        pieces = {
            j for j, box in spare.items() if box.inside(self._places[track].grown(1.15)) > PIECE
        }
        divided = any(spare[j].area > 0.25 * own.area for j in pieces)
        track.divided = max(track.divided + (self._interval if divided else -self._interval), 0)
        return pieces if track.divided <= DIVIDED_SECONDS else set()

    def _follow(self, track: Track, found: Detection) -> bool:
        then, place, box = self._then, self._places[track], found.box
        if track.is_lost and track.likeness(then.frame, box) < ALIKE:
            return False
        track.last_detected = max(track.last_detected, then.seconds)
        track.alone, track.crowded = (
            track.alone + self._interval,
            max(track.crowded - self._interval, 0),
        )
        if track.from_user:
            # The user may mean a part of what moves, such as a face.
            return True
        whole = box.area > WHOLE * track.at_usual_size(box).area or is_at_edge(box, then.frame)
        track.note_size(box, self._interval if whole else self._interval / 2)
        if track.divided > DIVIDED_SECONDS:
            # It was a group all along. It stays with one member, and the others start anew.
            track.divided = 0.0
            track.note_size(box, math.inf)
            track.restart(then, box)
            track.catch_up(self._moments)
            return True
        astray = track.is_lost or box.iou(place) < 0.1
        if not whole:
            if self._live and (astray or track.has_faded):
                track.hold_by_edge(box)
        elif astray or track.doubted_for(then.seconds) > RELEARN_SECONDS:
            track.restart(then, box if astray else place.blended(box, 0.7))
            track.catch_up(self._moments)
        else:
            track.refine(then, found, self._interval)
            if track.is_outgrown:
                track.restart(then, track.places[then.seconds])
                track.catch_up(self._moments)
        return True

    def _share(self, box: Box, members: list[Track]) -> None:
        """Several targets make one detection, which says where they are but not their sizes."""
        for track in members:
            if (
                track.is_lost
                and self._then.seconds - track.last_detected > self._interval + RELEARN_SECONDS
            ):
                continue  # It was lost before this crowd came by.
            track.last_detected = max(track.last_detected, self._then.seconds)
            if not self._live or track.from_user:
                continue
            if track.is_lost and track.doubted_for(self._then.seconds) < COAST_SECONDS:
                track.coast(TrackState.OCCLUDED)
            track.keep_within(box, 0.7)
            others = (self._places[other] for other in members if other is not track)
            if any(self._places[track].inside(place) > COVERED for place in others):
                track.pause_learning()


def is_at_edge(box: Box, frame: Frame) -> bool:
    return box.inside(Box(0, 0, *frame.size).inset(0.02 * max(frame.size))) < 0.999


def recognise(tracks: list[Track], then: Moment, box: Box) -> Track | None:
    """The hidden track that looks most like the box, of those that could have got there."""
    best, best_fit = None, 0.0
    for track in tracks:
        usual = track.at_usual_size(track.box)
        # A target that comes out from behind something has only one of its sides yet.
        ratios = box.w / usual.w, box.h / usual.h
        if not (_is_hidden(track, tracks) and 0.55 < max(ratios) < 2.2):
            continue
        hidden_for = max(then.seconds - track.last_followed, 0)
        reach = REACH * usual.side + hidden_for * float(np.hypot(*track.velocity))
        distance, likeness = (
            math.dist(box.centre, usual.centre) / reach,
            track.likeness(then.frame, box),
        )
        if distance < 1 and likeness > ALIKE and likeness - 0.2 * distance > best_fit:
            best, best_fit = track, likeness - 0.2 * distance
    return best


def _is_hidden(track: Track, tracks: list[Track]) -> bool:
    """Lost, or behind another track, where its filter may have changed targets."""
    others = (other.box for other in tracks if other is not track and not other.is_lost)
    return track.is_lost or (
        not track.from_user and any(track.box.inside(box) > MEMBER for box in others)
    )

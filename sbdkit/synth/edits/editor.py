"""Cuts takes together into a sequence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sbdkit.core.errors import UsageError
from sbdkit.core.transitions import Kind, Transition
from sbdkit.synth.edits.edit import Edit, retime
from sbdkit.synth.edits.effects import EFFECTS, LONGEST_BLANK_IN_A_FADE, Effect
from sbdkit.synth.edits.hard_negatives import ON_GRAPHICS, add_hard_negatives, animate_title
from sbdkit.synth.edits.looks import cadence, finish
from sbdkit.synth.edits.sampler import Sampler
from sbdkit.synth.edits.staging import (
    blank_shot,
    desktop_shot,
    filmed_shot,
    frame_shot,
    grade_shot,
    isolate_highlights,
    operate_camera,
    resumed_shot,
    slide_shot,
    title_card,
)
from sbdkit.synth.footage import Footage
from sbdkit.synth.mattes import MATTES
from sbdkit.synth.plan import NO_CLIP, Rows, neutral_rows
from sbdkit.synth.takes import Take

# A jump cut must change the picture by this many grey levels, and this many times what motion does.
_JUMP_LEVELS = 2.5
_JUMP_RATIO = 2.6
_SOFT_JUMP_LEVELS = 9  # a dissolve hides a smaller jump altogether
_JUMP_TRIES = 6
_JUMP_KINDS = (Kind.DISSOLVE, Kind.FADE)


@dataclass(frozen=True, slots=True)
class Style:
    cut_share: float = 0.6
    effects: Sequence[str] = tuple(EFFECTS)
    mattes: Sequence[int] = range(len(MATTES))  # places in the renderer's mattes
    distractions: float = 1.0  # times the usual rate
    retimed: float = 0  # the share of sequences that are sped up, or have few frames a second


class _Shot(NamedTuple):
    rows: Rows
    take: Take | None  # None for a title card, a slide, a graphic or a blank
    jumped: bool = False
    is_slide: bool = False
    is_lively: bool = False
    interrupted: "_Shot | None" = None  # for a blank, the shot before it


class Editor:
    """Takes are drawn by `weights`, or else by the square root of their length."""

    def __init__(
        self, takes: Sequence[Take], footage: Footage, style: Style, weights: Sequence[float] | None = None
    ) -> None:
        if len(takes) < 2:
            raise UsageError(
                f"editing needs at least 2 takes without transitions; the footage has {len(takes)}"
            )
        if unknown := set(style.effects) - set(EFFECTS):
            raise UsageError(f"no effect '{min(unknown)}': use {', '.join(EFFECTS)}")
        self.takes = takes
        self.footage = footage
        self.style = style
        self._effects = {EFFECTS[name]: EFFECTS[name].weight for name in style.effects}
        self._totals = np.cumsum(np.sqrt([take.frames for take in takes]) if weights is None else weights)
        self._groups: dict[str, list[Take]] = defaultdict(list)
        for take in takes:
            self._groups[take.group].append(take)

    def plan(self, frames: int, rng: np.random.Generator) -> Edit:
        draw = Sampler(rng)
        shown = cadence(frames, draw, self.style.retimed) + draw.index(8)
        # With frames left out, a jump cut looks like motion, and a whip pan like a cut.
        is_sparse = np.diff(shown).max(initial=0) > 1
        rows, transitions = self._cut_together(int(shown[-1]) + 1, is_sparse, draw)
        rows = rows[shown]
        if self.style.distractions >= 1 or draw.chance(self.style.distractions):
            finish(rows, draw)
        return Edit(rows, retime(transitions, shown))

    def _cut_together(self, frames: int, is_sparse: bool, draw: Sampler) -> Edit:
        pace = draw.weighted({(1, 5): 0.15, (2, 8): 0.5, (6, 40): 5, (15, 90): 4})
        if is_sparse:
            pace = draw.weighted({(12, 30): 1, (30, 200): 2})
        parts: list[Rows] = []
        transitions = []
        done = 0
        previous: _Shot | None = None
        effect, lead_in = None, 0
        while done < frames:
            if previous and not effect and not is_sparse and draw.chance(0.18 * self.style.distractions):
                for beat in (self._montage if draw.chance(0.17) else self._jump_cuts)(previous, draw):
                    transitions.append(Transition(Kind.SHARP, done - 1, done))
                    parts.append(neutral_rows(len(beat.rows)))
                    parts[-1]["old"] = beat.rows
                    previous, done = beat, done + len(beat.rows)
            following = None if draw.chance(self.style.cut_share) else draw.weighted(self._effects)
            lead_out = draw.count(*following.frames) if following else 0
            body = max(draw.count(*pace), 5 if effect and following else 3 if effect or following else 0)
            blank_body = body if effect or following else min(body, draw.count(3, 40))
            shot = self._blank(
                lead_in + blank_body + lead_out, blank_body, (effect, following), previous, draw
            )
            body = blank_body if shot else body
            length = lead_in + body + lead_out
            is_wiped = Kind.WIPE in (each.kind for each in (effect, following) if each)
            if not shot and is_wiped and draw.chance(0.9 if previous and previous.is_lively else 0.45):
                shot = self._lively(length, previous, draw)
            shot = shot or self._shot(length, previous, effect, is_sparse, draw)
            if previous:
                transitions.append(
                    Transition(effect.kind if effect else Kind.SHARP, done - 1, done + lead_in)
                )
            if previous and effect:
                between = neutral_rows(lead_in)
                between["old"], between["new"] = previous.rows[-lead_in:], shot.rows[:lead_in]
                effect.apply(between, draw, self.style.mattes)
                parts.append(between)
                if effect.kind is Kind.DISSOLVE and (_is_blank(shot) or _is_blank(previous)):
                    transitions[-1] = transitions[-1]._replace(kind=Kind.FADE)
            parts.append(neutral_rows(body))
            parts[-1]["old"] = shot.rows[lead_in : lead_in + body]
            done += lead_in + body
            previous, effect, lead_in = shot, following, lead_out
        return Edit(np.frombuffer(bytearray().join(part.data for part in parts), parts[0].dtype), transitions)

    def _blank(
        self, frames: int, body: int, joins: tuple[Effect | None, ...], previous: _Shot | None, draw: Sampler
    ) -> _Shot | None:
        """Sometimes a blank is a shot: between two cuts, or when it is too long to be part of one fade."""
        effects = [effect for effect in joins if effect]
        if previous is None or previous.take is None or any(e.kind is not Kind.DISSOLVE for e in effects):
            return None
        if body < (LONGEST_BLANK_IN_A_FADE + 4 if effects else 3) or not draw.chance(
            0.4 if effects else 0.06
        ):
            return None
        return _Shot(blank_shot(frames, np.full(3, float(draw.chance(0.12)))), None, interrupted=previous)

    def _shot(
        self, frames: int, previous: _Shot | None, effect: Effect | None, is_sparse: bool, draw: Sampler
    ) -> _Shot:
        if previous and (before := previous.interrupted) and before.take and draw.chance(0.3):
            return _Shot(resumed_shot(frames, before.rows, before.take, draw), before.take)
        if previous and previous.is_slide and draw.chance(0.7):
            return _Shot(slide_shot(frames, previous.rows, self._any_take(draw), draw), None, is_slide=True)
        if draw.chance(0.018):
            return _Shot(slide_shot(frames, None, self._any_take(draw), draw), None, is_slide=True)
        if frames >= 8 and draw.chance(0.025 * self.style.distractions):
            return _Shot(desktop_shot(frames, self._any_take(draw), draw), None)
        after_title = previous is not None and previous.take is None and not _is_blank(previous)
        if draw.chance(0.2 if after_title or (effect and effect.kind is Kind.FADE) else 0.07):
            card = title_card(frames, self._any_take(draw), draw)
            if frames >= 8 and draw.chance(0.3 * self.style.distractions):
                animate_title(card["overlay"], draw)
            return _Shot(card, None)
        if frames >= 16 and not is_sparse and draw.chance(0.15 * self.style.distractions):
            return self._graphic(frames, previous, draw)
        shot = None
        if previous and previous.take:
            may_jump = frames >= 3 and not is_sparse and (not effect or effect.kind in _JUMP_KINDS)
            if may_jump and draw.chance(0.8 if previous.jumped else 0.35):  # jump cuts come in runs
                shot = self._jump(frames, previous.rows, previous.take, effect, draw)
            if shot is None and draw.chance(0.4):
                shot = self._look_alike(frames, previous.rows, previous.take, draw)
        if shot is None:
            take = self._any_take(draw, unlike=previous.take if previous else None)
            shot = _Shot(filmed_shot(take, frames, draw), take)
            is_operated = frames >= 16 and not is_sparse and draw.chance(0.2 * self.style.distractions)
            (operate_camera if is_operated else frame_shot)(shot.rows["picture"], draw)
            grade_shot(shot.rows["picture"], draw)
        if not is_sparse:
            rate = self.style.distractions * (0.4 if shot.jumped else 1)  # they would hide a small jump
            add_hard_negatives(shot.rows, filmed_shot(self._any_take(draw), frames, draw), draw, rate)
        return shot

    def _lively(self, frames: int, previous: _Shot | None, draw: Sampler) -> _Shot:
        """The busiest of a few takes, untouched. A wipe between two such looks like something passing."""

        def motion(shot: _Shot) -> float:
            picture = shot.rows["picture"]
            pixels = self.footage.read(int(picture["clip"][0]), picture["frame"][frames // 2 :][:2])
            return np.abs(pixels[0].astype(np.int16) - pixels[-1]).mean()

        takes = (self._any_take(draw, unlike=previous.take if previous else None) for _ in range(3))
        return max(
            (_Shot(filmed_shot(take, frames, draw), take, is_lively=True) for take in takes), key=motion
        )

    def _graphic(self, frames: int, previous: _Shot | None, draw: Sampler) -> _Shot:
        take = self._any_take(draw, unlike=previous.take if previous else None)
        rows = filmed_shot(take, frames, draw)
        picture = rows["picture"]
        if draw.chance(0.65):
            picture["frame"] = picture["frame"][0]
        (operate_camera if draw.chance(0.5) else frame_shot)(picture, draw)
        isolate_highlights(picture, self.footage.read(take.clip, picture["frame"][:1]), draw)
        if draw.chance(0.7):
            draw.weighted(ON_GRAPHICS)(rows, filmed_shot(self._any_take(draw), frames, draw), draw)
        return _Shot(rows, None)

    def _montage(self, previous: _Shot, draw: Sampler) -> list[_Shot]:
        """Very short shots on a steady beat, often stills. They must not pass for animation on threes."""
        frames, is_still, shots = draw.count(2, 8), draw.chance(0.5), [previous]
        if draw.chance(0.3):  # photographs that are stored once and held, as the detector paces them
            frames, is_still = 6, True
        for _ in range(draw.count(3, 12)):
            take = self._any_take(draw, unlike=shots[-1].take)
            rows = filmed_shot(take, frames, draw)
            frame_shot(rows["picture"], draw)
            shots.append(_Shot(np.repeat(rows[:1], frames) if is_still else rows, take))
        return shots[1:]

    def _jump_cuts(self, previous: _Shot, draw: Sampler) -> list[_Shot]:
        """A fixed camera with the pauses taken out, so that nothing but the subject gives the cuts away."""
        for _ in range(_JUMP_TRIES):
            take = self._any_take(draw, unlike=previous.take)
            shots = [_Shot(filmed_shot(take, draw.count(12, 35), draw), take)]
            for _ in range(draw.count(2, 4)):
                if shot := self._jump(draw.count(12, 35), shots[-1].rows, take, None, draw):
                    shots.append(shot)
            if len(shots) > 1:
                return shots
        return []

    def _any_take(self, draw: Sampler, unlike: Take | None = None) -> Take:
        index = int(np.searchsorted(self._totals, draw.between(0, self._totals[-1]), "right"))
        return self.takes[index - (self.takes[index] == unlike)]

    def _look_alike(self, frames: int, before: Rows, take: Take, draw: Sampler) -> _Shot | None:
        """A related take, or the same one reframed."""
        related = draw.one_of(self._groups[take.group])
        if related != take and draw.chance(0.8):
            rows = filmed_shot(related, frames, draw)
            frame_shot(rows["picture"], draw)
            return _Shot(_graded_like(before, rows), related)
        if draw.chance(0.5):
            return None
        rows = filmed_shot(take, frames, draw)
        zoom, change = abs(float(before["picture"]["placement"]["zoom"][-1, 1])), draw.between(1.45, 2.2)
        frame_shot(rows["picture"], draw, zoom / change if zoom > change else zoom * change)
        return _Shot(_graded_like(before, rows), take)

    def _jump(
        self, frames: int, before: Rows, take: Take, effect: Effect | None, draw: Sampler
    ) -> _Shot | None:
        """The same take and framing at another time. That is a cut only if it stands out from the motion."""
        placement = before["picture"]["placement"][-1:]
        if np.abs(placement["zoom"]).max() > 1.3 or np.abs(placement["centre"]).max() > 0.3:
            return None
        least = _SOFT_JUMP_LEVELS if effect else _JUMP_LEVELS
        for _ in range(_JUMP_TRIES):
            rows = filmed_shot(take, frames, draw)
            leading = before["picture"]["frame"][-3:]
            pixels = self.footage.read(take.clip, np.concatenate([leading, rows["picture"]["frame"][:3]]))
            changes = np.abs(np.diff(pixels[:, ::2, ::2].astype(np.int16), axis=0)).mean((1, 2, 3))
            jump, motion = changes[len(leading) - 1], np.delete(changes, len(leading) - 1).max()
            if jump > max(least, _JUMP_RATIO * motion):
                rows["picture"]["placement"] = placement
                return _Shot(_graded_like(before, rows), take, jumped=True)
        return None


def _graded_like(before: Rows, rows: Rows) -> Rows:
    for field in ("gain", "lift", "saturation", "levels"):
        rows["picture"][field] = before["picture"][field][-1:]
    return rows


def _is_blank(shot: _Shot) -> bool:
    return shot.rows["picture"]["clip"][0] == NO_CLIP and not shot.rows["overlay"]["opacity"].any()

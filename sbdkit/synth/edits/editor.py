"""Cuts takes together into a sequence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sbdkit.core.errors import UsageError
from sbdkit.core.transitions import Kind, Transition
from sbdkit.synth.edits.dice import Dice
from sbdkit.synth.edits.distractions import animate_title, distract
from sbdkit.synth.edits.edit import Edit, retime
from sbdkit.synth.edits.effects import EFFECTS, LONGEST_BLANK_IN_A_FADE, Effect
from sbdkit.synth.edits.looks import cadence, finish
from sbdkit.synth.edits.staging import blank_shot, filmed_shot, frame_shot, grade_shot, title_card
from sbdkit.synth.footage import Footage
from sbdkit.synth.mattes import MATTES
from sbdkit.synth.plan import NO_CLIP, Rows, neutral_rows
from sbdkit.synth.takes import Take

# A jump cut must change the picture by this many grey levels, and this many times what motion does.
_JUMP_LEVELS = 4.5
_JUMP_RATIO = 3
_JUMP_TRIES = 4


@dataclass(frozen=True, slots=True)
class Style:
    cut_share: float = 0.6
    effects: Sequence[str] = tuple(EFFECTS)
    mattes: Sequence[int] = range(len(MATTES))  # places in the renderer's mattes
    distractions: float = 1.0  # times the usual rate


class _Shot(NamedTuple):
    rows: Rows
    take: Take | None  # None for a title card or a blank
    jumped: bool = False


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
        dice = Dice(rng)
        shown = cadence(frames, dice) + dice.index(8)
        rows, transitions = self._cut_together(int(shown[-1]) + 1, dice)
        rows = rows[shown]
        if self.style.distractions >= 1 or dice.chance(self.style.distractions):
            finish(rows, dice)
        return Edit(rows, retime(transitions, shown))

    def _cut_together(self, frames: int, dice: Dice) -> Edit:
        pace = dice.weighted({(2, 8): 1, (6, 40): 6, (15, 90): 3})
        parts: list[Rows] = []
        transitions = []
        done = 0
        previous: _Shot | None = None
        effect, lead_in = None, 0
        while done < frames:
            following = None if dice.chance(self.style.cut_share) else dice.weighted(self._effects)
            lead_out = dice.count(*following.frames) if following else 0
            body = max(dice.count(*pace), 5 if effect and following else 3 if effect or following else 0)
            shot = self._blank(lead_in + body + lead_out, body, (effect, following), previous, dice)
            shot = shot or self._shot(lead_in + body + lead_out, previous, effect, dice)
            if previous:
                transitions.append(
                    Transition(effect.kind if effect else Kind.SHARP, done - 1, done + lead_in)
                )
            if previous and effect:
                between = neutral_rows(lead_in)
                between["old"], between["new"] = previous.rows[-lead_in:], shot.rows[:lead_in]
                effect.apply(between, dice, self.style.mattes)
                parts.append(between)
                if effect.kind is Kind.DISSOLVE and (_is_blank(shot) or _is_blank(previous)):
                    transitions[-1] = transitions[-1]._replace(kind=Kind.FADE)
            parts.append(neutral_rows(body))
            parts[-1]["old"] = shot.rows[lead_in : lead_in + body]
            done += lead_in + body
            previous, effect, lead_in = shot, following, lead_out
        return Edit(np.frombuffer(bytearray().join(part.data for part in parts), parts[0].dtype), transitions)

    def _blank(
        self, frames: int, body: int, joins: tuple[Effect | None, ...], previous: _Shot | None, dice: Dice
    ) -> _Shot | None:
        """Sometimes a blank is a shot: between two cuts, or when it is too long to be part of one fade."""
        effects = [effect for effect in joins if effect]
        if previous is None or previous.take is None or any(e.kind is not Kind.DISSOLVE for e in effects):
            return None
        if body < (LONGEST_BLANK_IN_A_FADE + 4 if effects else 3) or not dice.chance(
            0.4 if effects else 0.06
        ):
            return None
        return _Shot(blank_shot(frames, np.full(3, float(dice.chance(0.12)))), None)

    def _shot(self, frames: int, previous: _Shot | None, effect: Effect | None, dice: Dice) -> _Shot:
        after_title = previous is not None and previous.take is None and not _is_blank(previous)
        if dice.chance(0.2 if after_title or (effect and effect.kind is Kind.FADE) else 0.07):
            card = title_card(frames, self._any_take(dice), dice)
            if frames >= 8 and dice.chance(0.3 * self.style.distractions):
                animate_title(card["overlay"], dice)
            return _Shot(card, None)
        shot = None
        if previous and previous.take:
            if effect is None and dice.chance(0.75 if previous.jumped else 0.2):  # jump cuts come in runs
                shot = self._jump(frames, previous.rows, previous.take, dice)
            if shot is None and dice.chance(0.4):
                shot = self._look_alike(frames, previous.rows, previous.take, dice)
        if shot is None:
            take = self._any_take(dice, unlike=previous.take if previous else None)
            shot = _Shot(filmed_shot(take, frames, dice), take)
            frame_shot(shot.rows["picture"], dice)
            grade_shot(shot.rows["picture"], dice)
        distract(shot.rows, filmed_shot(self._any_take(dice), frames, dice), dice, self.style.distractions)
        return shot

    def _any_take(self, dice: Dice, unlike: Take | None = None) -> Take:
        index = int(np.searchsorted(self._totals, dice.between(0, self._totals[-1]), "right"))
        return self.takes[index - (self.takes[index] == unlike)]

    def _look_alike(self, frames: int, before: Rows, take: Take, dice: Dice) -> _Shot | None:
        """A related take, or the same one reframed."""
        related = dice.one_of(self._groups[take.group])
        if related != take and dice.chance(0.8):
            rows = filmed_shot(related, frames, dice)
            frame_shot(rows["picture"], dice)
            return _Shot(_graded_like(before, rows), related)
        if dice.chance(0.5):
            return None
        rows = filmed_shot(take, frames, dice)
        zoom, change = abs(float(before["picture"]["placement"]["zoom"][-1, 1])), dice.between(1.45, 2.2)
        frame_shot(rows["picture"], dice, zoom / change if zoom > change else zoom * change)
        return _Shot(_graded_like(before, rows), take)

    def _jump(self, frames: int, before: Rows, take: Take, dice: Dice) -> _Shot | None:
        """The same take and framing at another time. That is a cut only if it stands out from the motion."""
        placement = before["picture"]["placement"][-1:]
        if np.abs(placement["zoom"]).max() > 1.3 or np.abs(placement["centre"]).max() > 0.3:
            return None
        for _ in range(_JUMP_TRIES):
            rows = filmed_shot(take, frames, dice)
            leading = before["picture"]["frame"][-3:]
            pixels = self.footage.read(take.clip, np.concatenate([leading, rows["picture"]["frame"][:3]]))
            changes = np.abs(np.diff(pixels[:, ::2, ::2].astype(np.int16), axis=0)).mean((1, 2, 3))
            jump, motion = changes[len(leading) - 1], np.delete(changes, len(leading) - 1).max()
            if jump > max(_JUMP_LEVELS, _JUMP_RATIO * motion):
                rows["picture"]["placement"] = placement
                return _Shot(_graded_like(before, rows), take, jumped=True)
        return None


def _graded_like(before: Rows, rows: Rows) -> Rows:
    for field in ("gain", "lift", "saturation", "levels"):
        rows["picture"][field] = before["picture"][field][-1:]
    return rows


def _is_blank(shot: _Shot) -> bool:
    return shot.rows["picture"]["clip"][0] == NO_CLIP and not shot.rows["overlay"]["opacity"].any()

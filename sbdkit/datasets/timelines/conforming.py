"""From an edit to the transitions of one video: a source that it cuts up, or the film that it makes."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.files import file_stamp
from sbdkit.core.ids import VIDEO_SUFFIXES, without_video_suffix
from sbdkit.core.timecode import NTSC
from sbdkit.core.transitions import Kind, Origin, Transition
from sbdkit.datasets.text import plain_name
from sbdkit.datasets.timelines import at_hand, video_key
from sbdkit.datasets.timelines.edits import Edit, Item, Media, Span, overlapping, touching
from sbdkit.video.probing import Probe, probe

MAX_BLANK_IN_FADE = 25  # frames, as in the labels that the detectors learnt from
_MAX_LENGTH_MISFIT = 1  # second
_MAX_SECONDS = 360_000


def dataset_of(path: Path, read: Callable[[Path], list[Edit]]) -> Dataset:
    try:
        edits = read(path)
    except (ValueError, ArithmeticError, LookupError, TypeError, AttributeError) as error:
        cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise InputError(path, f"not a timeline that can be read ({cause[:200]})") from error
    if edits and not (edits := [edit for edit in edits if edit.picture.items]):
        raise InputError(path, "its timeline has no picture")
    name = name_of(path)
    names = [name] if len(edits) == 1 else [edit.title for edit in edits]
    return Dataset(
        name, tuple(_video(edit, own, path, len(edits) == 1) for edit, own in zip(edits, names, strict=True))
    )


def name_of(path: Path) -> str:
    """Final Cut Pro exports a folder, `NAME.fcpxmld`, with an `Info.fcpxml` in it."""
    folder = path.absolute().parent
    return (folder if folder.suffix.lower() == ".fcpxmld" else plain_name(path)).stem


def find_video(timeline: Path, name: str, url: str = "") -> Path | None:
    """Among the videos that the user named, or else where the timeline says, or else beside it."""
    folder, parts = timeline.absolute().parent, urlsplit(url.replace("[", "%5B").replace("]", "%5D"))
    is_local = parts.scheme in ("", "file") and parts.netloc in ("", "localhost") and parts.path[:2] != "//"
    stated = folder / url2pathname(parts.path) if is_local else None
    if namesakes := at_hand.get().videos().get(video_key(name)):
        return max(
            namesakes,
            key=lambda each: (
                each.absolute() == stated,
                each.name == name,
                len(set(each.absolute().parts) & set(folder.parts)),
            ),
        )
    folder = folder.parent if folder.suffix.lower() == ".fcpxmld" else folder
    suffixes = (form for suffix in sorted(VIDEO_SUFFIXES) for form in (suffix, suffix.upper()))
    beside = (folder / f"{without_video_suffix(name)}{suffix}" for suffix in suffixes)
    places = (stated, folder / name, *beside) if "/" not in name and len(name.encode()) < 240 else (stated,)
    return next((each for each in places if each and _is_video(each)), None)


def _is_video(path: Path) -> bool:
    try:
        return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()
    except OSError:  # as for a path of another system that is too long here
        return False


def find_film(timeline: Path, names: Iterable[str], is_alone: bool = True) -> Path | None:
    """A timeline does not say what its film was saved as, so failing a namesake it is the one video given."""
    found = next(filter(None, (find_video(timeline, name) for name in names if name)), None)
    named, videos = at_hand.get()
    if found or not is_alone or (named != timeline and timeline.parent.suffix.lower() != ".fcpxmld"):
        return found
    given = [path for paths in videos().values() for path in paths]
    return given[0] if len(given) == 1 else None


def probed(video: Path | None) -> Probe | None:
    is_there = video and (video.is_file() or video.is_dir())
    return _probed(video.absolute(), file_stamp(video)) if video and is_there else None


@lru_cache(4)
def _probed(video: Path, _: str) -> Probe:
    return probe(video)


def _video(edit: Edit, name: str, path: Path, is_alone: bool) -> Video:
    if not edit.rate > 0 or edit.picture.items[-1].end > _MAX_SECONDS:
        raise InputError(path, f"its frame rate is missing, or it lasts over {_MAX_SECONDS // 3600} hours")
    film = find_film(path, (name, edit.title), is_alone)
    film_id = name if not film or film.name == name else film.stem
    if not (used := _cut_up_source(edit, (name, edit.title), film)):
        return _of_film(edit, film_id, film, path)
    media = used[0].media
    if any(each.source is None for each in used):
        raise InputError(path, f"it changes the speed of {media.name}, so its cuts cannot be placed there")
    file = find_video(path, media.name, media.url) if media.name else None
    if not (file or media.is_file):  # a reel, or a clip that was renamed
        return _of_source(edit, used, film_id, film, path)
    # The timeline's own name may keep an extension, to tell `a.mp4` from `a.mkv`.
    return _of_source(
        edit, used, name if name == media.name else without_video_suffix(media.name), file, path
    )


def _cut_up_source(edit: Edit, names: Iterable[str], film: Path | None) -> list[Item]:
    """The clips of the source whose shots the timeline lists, or none if it makes a film of its own."""
    end, by_source = edit.picture.items[-1].end, defaultdict[str, list[Item]](list)
    for item in edit.picture.items:
        if not item.media.is_black:
            by_source[item.media.name].append(item)
    used = max(by_source.values(), key=_length, default=[])
    shifts = {None if each.source is None else round((each.source - each.start) * edit.rate) for each in used}
    is_in_step, is_only = len(shifts) == 1 and None not in shifts, len(by_source) == 1
    if not used or (is_in_step and is_only):  # it is only cut, whatever the timeline is called
        return used
    media, keys = used[0].media, {video_key(each) for each in (*names, film.name if film else "") if each}
    if video_key(media.name) not in keys or 2 * _length(used) < sum(map(_length, by_source.values())):
        return []
    # Editors name a sequence, and so its film, after a clip. Then only its length tells the two apart.
    if film and (known := probed(film)) and abs(known.timeline.end - end) * edit.rate <= 2:
        has_length = abs(known.timeline.end - (media.duration or end)) * edit.rate <= 2
        is_source = film.name.casefold() == media.name.casefold() and has_length and (is_only or is_in_step)
        return used if is_source else []
    return used


def _length(items: list[Item]) -> Fraction:
    return sum((each.end - each.start for each in items), Fraction(0))


def _of_source(edit: Edit, used: list[Item], name: str, file: Path | None, path: Path) -> Video:
    """Both ends of each clip are cuts. What the editor took out may hold more, so it is to be ignored."""
    media, known = used[0].media, probed(file)
    duration = known.timeline.end if known else media.duration
    ranges = sorted(
        (each.source, each.source + each.end - each.start) for each in used if each.source is not None
    )
    if duration and (ranges[0][0] < 0 or max(end for _, end in ranges) > duration + _MAX_LENGTH_MISFIT):
        raise InputError(
            path, f"its clips lie outside {file or media.name}, which lasts {float(duration):.2f} s"
        )

    cuts = sorted({time for each in ranges for time in each})
    spans = [Span(time, time, Kind.SHARP) for time in cuts]
    # A marker stands as long as its cut does. An effect counts only where the source runs on under it.
    for given, is_marker in ((edit.picture.marks, True), (edit.picture.blends, False)):
        for start, end, kind in given:
            under = overlapping(used, start, end) if is_marker else touching(used, start, end)
            shifts = [each.source - each.start for each in under if each.source is not None]
            if shifts and (is_marker or (len(shifts) > 1 and len(set(shifts)) == 1)):
                span = Span(start + shifts[0], end + shifts[0], kind)
                if bisect_left(cuts, span.start) < bisect_right(cuts, span.end):
                    spans.append(span)
    reached = Fraction(0)
    for start, end in (*ranges, *([(duration, duration)] if duration else [])):
        if start > reached:
            spans.append(Span(reached, start, Kind.IGNORE))
        reached = max(reached, end)
    return _in_frames(spans, edit, media.rate or edit.rate, duration or reached, name, file, path)


def _of_film(edit: Edit, name: str, file: Path | None, path: Path) -> Video:
    shown, known = _with_black(edit.picture.items), probed(file)
    end = duration = shown[-1].end
    if known:
        duration = known.timeline.end
        misfit = min(abs(_seconds(edit, known, each) - duration) for each in (end, max(end, edit.end)))
        if misfit > _MAX_LENGTH_MISFIT and not edit.is_anchored:
            lengths = f"it lasts {float(end):.2f} s and {file} {float(duration):.2f} s"
            raise InputError(path, f"{lengths}, which is neither its film nor one of its sources")
    spans = [
        Span(new.start, new.start, Kind.SHARP)
        for old, new in pairwise(shown)
        if not _goes_on(old, new, edit.rate)
    ]
    blanks = [each for each in shown if each.media.is_black]
    for blend in edit.picture.blends:
        blank = next(iter(touching(blanks, blend.start, blend.end)), None)
        if blend.kind is Kind.DISSOLVE and blank:
            blend = blend._replace(kind=Kind.FADE)
        if blend.kind is Kind.FADE and blank and (blank.end - blank.start) * edit.rate <= MAX_BLANK_IN_FADE:
            blend = Span(min(blend.start, blank.start), max(blend.end, blank.end), Kind.FADE)
        spans.append(blend)
    if edit.is_anchored and blanks and blanks[0] is shown[0]:
        spans.append(Span(Fraction(0), shown[0].end, Kind.IGNORE))
    if duration > end:
        spans += [Span(end, end, Kind.SHARP), Span(end, duration, Kind.IGNORE)]
    return _in_frames(spans, edit, edit.rate, end, name, file, path)


def _with_black(items: list[Item]) -> list[Item]:
    """Gaps are black, and black in a row is one picture."""
    black, shown, reached = Media("black"), list[Item](), Fraction(0)
    for item in items:
        for each in (Item(reached, item.start, black, None), item):
            if shown and each.media.is_black and shown[-1].media.is_black:
                shown[-1] = shown[-1]._replace(end=each.end)
            elif each.end > each.start:
                shown.append(each)
        reached = item.end
    return shown


def _goes_on(old: Item, new: Item, rate: Fraction) -> bool:
    """A through edit, which nobody can see."""
    if old.media != new.media or old.source is None or new.source is None:
        return False
    return abs(old.source + old.end - old.start - new.source) * rate < Fraction(1, 2)


def _seconds(edit: Edit, video: Probe, time: Fraction) -> Fraction:
    """Editors play 23.976 in a sequence of 24, and the like, frame for frame."""
    return time * edit.rate / video.rate if edit.rate / video.rate in (NTSC, 1 / NTSC) else time


def _in_frames(
    spans: list[Span], edit: Edit, rate: Fraction, end: Fraction, name: str, file: Path | None, path: Path
) -> Video:
    known = probed(file)
    frames = len(known.timeline) if known else round(end * rate)

    def frame(time: Fraction) -> int:
        """The one that starts nearest to this time."""
        if not known:
            return min(max(0, round(time * rate)), frames)
        time, timeline = _seconds(edit, known, time), known.timeline
        shown = timeline.frame_at(time)
        return shown + (2 * time > timeline.time(shown) + timeline.time(shown + 1))

    rows, joined, origin = [], list[tuple[int, int, Kind]](), Origin(file=path.name)
    for start, stop, kind in sorted((frame(each.start), frame(each.end), each.kind) for each in spans):
        if kind is Kind.IGNORE:
            rows += [Transition(kind, start, stop - 1, origin=origin)] * (stop > start)
        elif joined and start <= joined[-1][1]:  # no clean frame lies between them
            first, last, earlier = joined.pop()
            kinds = {earlier, kind} - {Kind.SHARP} or {Kind.SHARP}
            joined.append((first, max(last, stop), kinds.pop() if len(kinds) == 1 else Kind.OTHER))
        else:
            joined.append((start, stop, kind))
    for start, stop, kind in joined:
        if start > 0 and stop < frames:
            pre, post = (known.timeline.time(each) if known else None for each in (start - 1, stop))
            rows.append(
                Transition(kind if stop > start else Kind.SHARP, start - 1, stop, None, pre, post, origin)
            )
        elif stop > start:  # it has a shot on one side only
            rows.append(Transition(Kind.IGNORE, start, stop - 1, origin=origin))
    rows.sort(key=lambda row: row[1:3])
    return Video(name, tuple(rows), file, frames if known else None, known.rate if known else rate)

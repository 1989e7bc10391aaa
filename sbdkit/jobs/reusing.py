"""Detections from a run that was saved or edited, in place of a detector's."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from sbdkit.core.errors import InputError, warn
from sbdkit.core.files import STDIN, real_path
from sbdkit.core.ids import VIDEO_SUFFIXES, match_ids
from sbdkit.core.media import LengthLike
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.results import Detection, Run
from sbdkit.datasets.loading import RunLike, load_run, names_its_videos
from sbdkit.datasets.timelines import meant_for
from sbdkit.detectors.measuring import measures_hash
from sbdkit.detectors.scanning import TIMES_ONLY, Options, id_of_source, scan_video
from sbdkit.jobs.inputs import VideoFile
from sbdkit.video.decoder import RateLike
from sbdkit.video.frames import CropLike
from sbdkit.video.paths import locate


def load_detections(
    run: RunLike,
    *,
    threshold: float | None = None,
    gapless: bool | None = None,
    min_length: LengthLike | None = None,
    max_length: LengthLike | None = None,
) -> list[Detection]:
    """Decide again from a `run` that keeps frame times, such as JSON or Parquet. No video is opened.

    The other arguments are those of `detect`, and by default the run's own.
    """
    options, found = Options.among(locals() | {"threshold": None}), load_run(run, threshold=threshold)
    if lacking := next((video for video in found.videos if not video.has_times), None):
        raise without_times(lacking, run_label(run, found))
    return [replace(video, rules=options.rules(video.rules)) for video in found.videos]


def apply_run(
    source: str | os.PathLike[str],
    run: RunLike,
    *,
    run_format: str | None = None,
    threshold: float | None = None,
    gapless: bool | None = None,
    min_length: LengthLike | None = None,
    max_length: LengthLike | None = None,
    start: LengthLike | None = None,
    end: LengthLike | None = None,
    crop: CropLike | None = None,
    rate: RateLike | None = None,
    exact: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    video_id: str | None = None,
    progress: Progress = no_progress,
) -> Detection:
    """Take the transitions of `source` from a run or labels, and only its times from itself.

    `run_format` names the format of `run`, where that is ambiguous. A run that examined only a range of the
    video gives only that range. The other arguments are those of `detect`.
    """
    options, location = Options.among(locals() | {"threshold": None}), locate(source)
    options.refuse("a run replaces the detector", "crop", "device")
    with meant_for(run, lambda: [location]):
        found = load_run(run, format=run_format, threshold=threshold)
    (video,) = match_run([VideoFile.of(video_id or id_of_source(location), location)], found, run, run_format)
    detection = fit_to_video(video, location, options, run_label(run, found), progress)
    warn(*detection.warnings)
    return detection


def run_label(source: RunLike, run: Run) -> str:
    """What messages call it."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else run.name


def without_times(video: Detection, run: str) -> InputError:
    return InputError(
        run, f"it lacks the frame times of '{video.id}'; name the video, and this file with --run"
    )


def match_run(videos: list[VideoFile], run: Run, source: RunLike, format: str | None) -> list[VideoFile]:
    """Give each video its part: by its file, or else by the longest end of its path that is an id."""
    by_id = {each.id: each for each in run.videos}
    by_file = {real_path(each.path): each for each in run.videos if isinstance(each.path, Path)}
    claims = defaultdict(list)
    for video in videos:
        path = Path(video.place or video.id).absolute()
        ends = ("/".join(path.parts[start:]) for start in range(1, len(path.parts)))
        names = (name for end in ends for name in (end, end.removesuffix(path.suffix)) if name in by_id)
        name = found.id if (found := by_file.get(real_path(path))) else next(names, None)
        claims[name or match_ids([path.name], by_id).get(path.name)].append(video.id)
    if (
        len(videos) == 1
        and None in claims
        and _is_for_any_video(run, source, format, Path(videos[0].place or ""))
    ):
        claims[run.videos[0].id] = claims[None]
    for video in videos:
        if (found := by_file.get(real_path(Path(video.place or video.id)))) and found.has_another_file:
            warn(f"{video.place}: it has changed since {run_label(source, run)} was made")
    # Where files of one name all match the same video of the run, only its own id gets it.
    parts = {
        claimant: by_id[name]
        for name, claimants in claims.items()
        if name is not None
        for claimant in (claimants if len(claimants) == 1 else match_ids(claimants, [name]))
    }
    return [video._replace(given=parts.get(video.id)) for video in videos]


def _is_for_any_video(run: Run, source: RunLike, format: str | None, video: Path) -> bool:
    """A bare list names no video, so its reader calls it after the file. That may be another video's name.

    Nor does the run of standard input say what was piped.
    """
    if [(each.id, each.path) for each in run.videos] == [(id_of_source(STDIN), None)]:
        return True
    if len(run.videos) != 1 or not isinstance(source, str | os.PathLike) or names_its_videos(source, format):
        return False
    namesakes = (
        folder / f"{run.name}{suffix}"
        for folder in (video.parent, Path(source).parent)
        for suffix in VIDEO_SUFFIXES
    )
    return run.videos[0].id == run.name and not any(map(Path.exists, namesakes))


def given_for(video: VideoFile, run: str) -> Detection:
    if video.given is None:
        raise InputError(run, f"it has no video '{video.id}', or more than one that matches {video.place}")
    return video.given


def has_current_measures(found: Detection) -> bool:
    return found.is_measured and found.measures_hash == measures_hash()


def _needs_no_decoding(given: Detection, video: VideoFile, options: Options) -> bool:
    """The run was made from this very file, and holds all that decoding it would show."""
    is_same = video.stamp is not None and given.stamp == video.stamp
    is_other_view = (
        given.partial or "crop" in given.settings or options.given("start", "end", "rate", "exact")
    )
    return is_same and has_current_measures(given) and not is_other_view


def _placed_by_time(given: Detection, timed: Detection) -> Detection:
    """An editor's timeline was counted in frames before anybody knew which of them damage has lost."""
    timeline, rows = timed.timeline, []
    half = 1 / (2 * (timed.rate or timeline.usual_rate))
    for row in given.rows:
        if row.pre_time is not None and row.post_time is not None:
            pre = timeline.frame_at(row.pre_time + half)
            is_past = row.post_time + half >= timeline.end
            if is_past and timed.reached_end:
                continue
            post = len(timeline) if is_past else timeline.frame_at(row.post_time + half)
            row = row._replace(pre_frame=pre, post_frame=max(post, pre + 1))
        rows.append(row)
    return replace(given, rows=tuple(rows))


def fit_to_video(
    video: VideoFile, source: Path | str, options: Options, run: str, progress: Progress
) -> Detection:
    given = given_for(video, run)
    covered, is_open = given.frame_range, given.reached_end or not given.has_times
    start = f"{covered.start}f" if options.start is None else options.start
    end = options.end if options.end is not None or is_open else f"{covered.stop}f"
    ranged = replace(options, start=start, end=end, rate=options.rate or given.settings.get("rate"))
    if _needs_no_decoding(given, video, options):
        timed = replace(given, id=video.id, path=source)
    else:
        timed = scan_video(source, TIMES_ONLY, ranged, video.id, progress)
    if timed.warnings and not given.has_times:
        given = _placed_by_time(given, timed)
    first, last = timed.frame_range[0], timed.frame_range[-1]
    if given.reached_end and (last >= covered.stop or (timed.reached_end and last != covered[-1])):
        raise InputError(run, f"its '{given.id}' has {covered.stop} frames, so it is not {video.place}")
    if first < covered.start or last >= covered.stop:
        raise InputError(run, f"it examined only frames {covered.start}-{covered[-1]} of '{given.id}'")
    if options.end is None:
        given.check_fit(last + 1, run)
    rules = options.rules(given.rules)
    if not rules.gapless:  # a range that ends within a gradual would make a shot of its last blended frame
        last = min(
            (row.pre_frame for row in given.transitions if row.pre_frame < last < row.post_frame),
            default=last,
        )
    if last < first:
        raise InputError(source, "the range asked for lies within one gradual transition")
    # A gradual that runs over an edge of the range still counts, as far as it lies inside.
    inside = (row for row in given.candidates if row.post_frame > first and row.pre_frame < last)
    return replace(
        timed,
        rows=tuple(row._replace(post_frame=min(row.post_frame, last), origin=None) for row in inside),
        timeline=replace(timed.timeline, ticks=timed.timeline.ticks[: last + 2]),
        reached_end=timed.reached_end if end is options.end else given.reached_end,
        frame_scores=given.frame_scores[: last + 1 if len(given.frame_scores) > last else 0],
        frame_measures=timed.frame_measures[: last + 1],
        cut_at=given.cut_at if len(given.frame_scores) > last else None,
        detector=given.detector or Path(run).stem,
        weights_hash=given.weights_hash,
        settings={**given.settings, **options.settings},
        threshold=given.threshold,
        rules=rules,
    )

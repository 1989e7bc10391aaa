"""Splitting a video into its shots."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from sbdkit.core.dataset import Run
from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.lengths import Length, LengthLike, parse_length
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.shots import Shot, ShotRules, find_shots
from sbdkit.detection.result import Detection
from sbdkit.detection.single import DetectorLike, detect, id_of_source
from sbdkit.detectors import DEFAULT_DETECTOR
from sbdkit.export.clips.copying import copy_clips, copy_suffix
from sbdkit.export.clips.encoding import encode_clips
from sbdkit.export.clips.pictures import Encoding
from sbdkit.export.clips.tool import find_ffmpeg
from sbdkit.export.safety import Series, check_rereadable, numbered_files
from sbdkit.export.saved import RunLike, apply_run, as_run, check_fit, covered_frames, video_in_run
from sbdkit.video.decoder import RateLike, VideoReader
from sbdkit.video.paths import is_image_folder, is_url, locate

_NEED_TIMES = ("start", "end", "min_length", "max_length")
_SHORTER = "it has fewer frames than when its shots were found"


class Clip(NamedTuple):
    path: Path
    number: int  # of its shot, from 1
    frames: Shot  # what it holds
    shots: tuple[Shot, ...]  # what it stands for: just `frames`, unless keyframes moved a boundary

    @property
    def is_exact(self) -> bool:
        return self.shots == (self.frames,)


def split(
    source: str | os.PathLike[str] | Detection,
    folder: str | os.PathLike[str] = "clips",
    detector: DetectorLike = DEFAULT_DETECTOR,
    *,
    run: RunLike | None = None,
    threshold: float | None = None,
    skip_shorter: LengthLike | None = None,
    copy: bool = False,
    crf: float = 22,
    preset: str = "veryfast",
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> list[Clip]:
    """Write `ID-001.mp4` and so on, each with exactly the frames and the sound of one shot.

    The shots are those of a `Detection`, or else come from `run` or the detector; `options` are those of
    `detect`. `copy` does not encode again, and moves each boundary to the next keyframe.
    """
    find_ffmpeg()
    if isinstance(source, Detection) and (options or run is not None or threshold is not None):
        raise UsageError("a Detection has its shots already; give their settings to `detect`")
    video_id, location = _identify(source)
    _check_source(location, copy)
    series = Series(Path(folder), video_id, location, copy_suffix(Path(location)) if copy else ".mp4")
    series.check(numbered_files(series.folder), overwrite)
    splitter = _Splitter(location, series, Encoding(crf, preset), parse_length(skip_shorter or 0), progress)

    if isinstance(source, Detection):
        detection = source
    elif run is None:
        detection = detect(location, detector, threshold=threshold, progress=progress, **options)
    elif copy or skip_shorter or any(options.get(name) for name in _NEED_TIMES):
        detection = apply_run(location, run, threshold=threshold, progress=progress, **options)
    else:
        return splitter.encode_run(as_run(run, threshold), options.get("gapless", False), options.get("rate"))
    return splitter.copy(detection) if copy else splitter.encode(detection)


def _identify(source: str | os.PathLike[str] | Detection) -> tuple[str, Path | str]:
    if not isinstance(source, Detection):
        location = locate(source)
        return id_of_source(location), location
    if source.path is None:
        raise InputError(source.video, "splitting needs the video's file, and this result names none")
    return source.video, source.path


def _check_source(location: Path | str, copy: bool) -> None:
    check_rereadable(location, "splitting")
    is_folder = isinstance(location, Path) and location.is_dir()
    if is_folder and not is_image_folder(location):
        raise UsageError(f"{location}: a folder, but not of numbered images; split one video at a time")
    if copy and (is_folder or is_url(location)):
        raise UsageError(f"{location}: --copy needs a video file")


@dataclass(frozen=True, slots=True)
class _Splitter:
    """No clip appears until all are finished."""

    location: Path | str
    series: Series
    encoding: Encoding
    shortest: Length
    progress: Progress

    def encode(self, detection: Detection) -> list[Clip]:
        wanted = {number: shot for number, shot in enumerate(detection.shots, 1) if self._is_long(shot)}

        def verify(_: VideoReader, shots: list[Shot]) -> None:
            if [shot[:2] for shot in shots] != [shot[:2] for shot in wanted.values()]:
                raise InputError(self.location, _SHORTER)

        return self._encode(wanted, len(detection.shots), detection.rate, verify)

    def encode_run(self, run: Run, gapless: bool, rate: RateLike | None) -> list[Clip]:
        """Frame numbers are all that this needs, which saves a pass over the video."""
        video = video_in_run(run, self.location)
        planned = find_shots(run.detections(video), covered_frames(run, video), Fraction, ShotRules(gapless))

        def verify(reader: VideoReader, shots: list[Shot]) -> None:
            check_fit(run, video, len(reader.timeline()))
            if len(shots) < len(planned):
                raise InputError(self.location, _SHORTER)
            for message in reader.warnings():
                warn(message)

        return self._encode(dict(enumerate(planned, 1)), len(planned), rate, verify)

    def _encode(
        self,
        wanted: dict[int, Shot],
        count: int,
        rate: RateLike | None,
        verify: Callable[[VideoReader, list[Shot]], None],
    ) -> list[Clip]:
        spans = [range(shot.first_frame, shot.last_frame + 1) for shot in wanted.values()]
        with VideoReader(self.location, rate=rate) as reader, self.series.written.scratch_folder() as scratch:
            shots = encode_clips(reader, spans, self.encoding, Path(scratch), self.progress)
            verify(reader, shots)
            clips = [
                Clip(self.series.path(number, count), number, shot, (shot,))
                for number, shot in zip(wanted, shots, strict=True)
            ]
            return self._publish(clips, [Path(scratch, f"{index}.mp4") for index in range(len(clips))])

    def copy(self, detection: Detection) -> list[Clip]:
        shots, clips, files = detection.shots, [], []
        with self.series.written.scratch_folder() as scratch:
            copied = copy_clips(Path(self.location), detection, Path(scratch))
            for file, frames, indices in copied:
                if self._is_long(frames):
                    number, held = indices.start + 1, tuple(shots[indices.start : indices.stop])
                    clips.append(Clip(self.series.path(number, len(shots)), number, frames, held))
                    files.append(Path(scratch, file))
            self._publish(clips, files)
        if lost := copied[0].shots.start:
            warn(f"{self.location}: no clip holds shots before number {lost + 1}, as they have no keyframe")
        if moved := sum(not clip.is_exact for clip in clips):
            warn(f"{self.location}: keyframes moved the boundaries of {moved} of {len(clips)} clips")
        return clips

    def _is_long(self, shot: Shot) -> bool:
        return (shot.frames if self.shortest.in_frames else shot.duration) >= self.shortest.amount

    def _publish(self, clips: list[Clip], files: Sequence[Path]) -> list[Clip]:
        if not clips:
            warn(f"{self.location}: no shot is long enough for a clip")
        self.series.written.replace_with(
            {clip.path.name: file for clip, file in zip(clips, files, strict=True)}
        )
        return clips

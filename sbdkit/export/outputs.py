"""Several outputs from one detection, all checked before any video is decoded."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

from sbdkit.core.errors import UsageError
from sbdkit.core.files import real_path, scratch_file
from sbdkit.core.ids import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from sbdkit.core.urls import shown
from sbdkit.detection.result import Detection
from sbdkit.export.formats import FORMATS, Format, format_named, format_of
from sbdkit.export.safety import (
    Series,
    Written,
    check_rereadable,
    check_writable,
    numbered_files,
    relative_path,
)
from sbdkit.export.writers.thumbnails import DEFAULT_SIDE, SUFFIX, shot_thumbnails

PLACEHOLDER = "{video}"
PRINTED = "-"
Printer = Callable[[bytes], object]
Sources = Mapping[str, Path | str | None]
"""Where each video is, by id."""


@dataclass(frozen=True, slots=True)
class Output:
    format: Format
    target: str

    @classmethod
    def parse(cls, text: str | os.PathLike[str], format: str | None = None) -> Self:
        """`FILE`, whose ending gives the format, or `FORMAT:FILE`."""
        target = os.fspath(text)
        prefix, _, rest = target.partition(":")
        if isinstance(text, str) and rest and prefix in FORMATS:
            format, target = prefix, rest
        if target == PRINTED:
            format = format or "table"
        return cls(format_named(format) if format else format_of(shown(target)), target)

    def path(self, video_id: str = PLACEHOLDER) -> Path:
        # Before the id goes in, which may start with ~ too. `Path.expanduser` raises at `~draft.csv`.
        target = os.path.expanduser(self.target)  # noqa: PTH111
        return Path(target.replace(PLACEHOLDER, relative_path(video_id)))

    @property
    def is_folder(self) -> bool:
        return self.format.name == "thumbnails"

    @property
    def per_video(self) -> bool:
        is_streamed = self.target == PRINTED and self.format.name in ("table", "jsonl")
        return self.format.per_video or PLACEHOLDER in self.target or is_streamed


class Outputs:
    """Making one checks every path. Then give it each detection, and at the end all of them."""

    def __init__(
        self,
        outputs: Sequence[Output | str | os.PathLike[str]],
        sources: Sources,
        *,
        other_inputs: Iterable[Path] = (),
        thumbnail_size: int = DEFAULT_SIDE,
        overwrite: bool = False,
        printer: Printer | None = None,
    ) -> None:
        if not 16 <= thumbnail_size <= 8192:
            raise UsageError(f"the thumbnail size must be from 16 to 8192 pixels, not {thumbnail_size}")
        self._outputs = [each if isinstance(each, Output) else Output.parse(each) for each in outputs]
        self._thumbnail_size = thumbnail_size
        self._overwrite = overwrite
        self._printer = printer
        self._files = [output for output in self._outputs if output.target != PRINTED]
        self._check_printing(len(sources))
        for output in self._outputs:
            output.format.load()  # a missing library should stop the job before its work
        if self._files:
            inputs = [*other_inputs, *(path for path in sources.values() if isinstance(path, Path))]
            self._check(sources, {real_path(path) for path in inputs})

    @property
    def anchor(self) -> Path | None:
        """A path that stands for these outputs: the first, up to the part that depends on the video."""
        if not self._files:
            return None
        first = self._files[0]
        path = first.path().absolute()
        if first.is_folder:  # what lies above it may not be writable
            path /= first.format.name
        return next((part for part in reversed(path.parents) if PLACEHOLDER in part.name), path)

    def _check_printing(self, videos: int) -> None:
        printed = [output.format for output in self._outputs if output.target == PRINTED]
        if len(printed) > bool(self._printer):
            raise UsageError("only one output can be printed" if self._printer else "name a file, not '-'")
        for format in printed:
            if not format.is_text or (format.per_video and videos > 1):
                many = " for several videos" if format.is_text else ""
                raise UsageError(f"the {format.name} format cannot be printed{many}; name a file with -o")

    def _check(self, sources: Sources, inputs: set[Path]) -> None:
        listing = cache(numbered_files)
        taken: set[Path] = set()
        if any(output.format.name in ("html", "thumbnails") for output in self._files):
            for source in sources.values():
                check_rereadable(source, "pictures")
        for output in self._files:
            if output.is_folder:
                for video, source in sources.items():
                    series = Series(output.path(video), video, source, SUFFIX)
                    if real_path(series.folder) in inputs:
                        raise UsageError(f"{series.folder}: thumbnails cannot go among a video's own images")
                    series.check(listing(series.folder), self._overwrite)
                continue
            if output.per_video and len(sources) > 1 and PLACEHOLDER not in output.target:
                raise UsageError(
                    f"{output.target}: the {output.format.name} format holds one video, and there are "
                    f"{len(sources)}; put {PLACEHOLDER} in the name"
                )
            for path in map(output.path, sources if output.per_video else [PLACEHOLDER]):
                self._check_file(path, inputs, taken)

    def _check_file(self, path: Path, inputs: set[Path], taken: set[Path]) -> None:
        check_writable(path)
        real = real_path(path)
        if real in inputs:
            raise UsageError(f"{path}: an input cannot be an output")
        if real.suffix.lower() in VIDEO_SUFFIXES | IMAGE_SUFFIXES:
            raise UsageError(f"{path}: this is the name of a video or picture")
        if real in taken:
            raise UsageError(f"{path}: two outputs have this name")
        taken.add(real)
        Written(real.parent, real.name).check(real.name, self._overwrite)

    def write_each(self, detection: Detection) -> None:
        """Write the outputs that hold this video alone."""
        thumbnails = cache(lambda: shot_thumbnails(detection, self._thumbnail_size))
        for output in self._outputs:
            if not output.per_video:
                continue
            path = output.path(detection.video)
            if output.is_folder:
                output.format.load()(thumbnails(), Series(path, detection.video, detection.path, SUFFIX))
            elif output.format.name == "html":
                page = output.format.load()(detection, thumbnails(), real_path(path).parent)
                with _replacing(path) as scratch:
                    scratch.write_bytes(_encoded(page))
            else:
                self._write(output, [detection], path)

    def write_together(self, detections: Callable[[], Iterable[Detection]]) -> None:
        """Write the outputs that hold every video. Each calls `detections`, so none need stay in memory."""
        for output in self._outputs:
            if not output.per_video:
                self._write(output, detections(), output.path())

    def _write(self, output: Output, detections: Iterable[Detection], path: Path) -> None:
        if self._printer and output.target == PRINTED:
            self._printer(render(output.format, detections))
            return
        with _replacing(path) as scratch:
            if output.format.is_text:
                scratch.write_bytes(render(output.format, detections))
            else:
                output.format.load()(detections, scratch)


def write_outputs(
    detections: Detection | Iterable[Detection],
    *outputs: str | os.PathLike[str],
    thumbnail_size: int = DEFAULT_SIDE,
    overwrite: bool = False,
) -> None:
    """Write files such as `a.edl`, `pyscenedetect:a.csv`, `thumbnails/` or `timelines/{video}.otio`.

    An existing file is replaced only if sbdkit wrote it and nobody has changed it, or with `overwrite`.
    """
    listed = [detections] if isinstance(detections, Detection) else list(detections)
    sources = {detection.video: detection.path for detection in listed}
    if len(sources) < len(listed):
        raise UsageError("two detections have the same video id; give each its own `video_id`")
    writer = Outputs(outputs, sources, thumbnail_size=thumbnail_size, overwrite=overwrite)
    for detection in listed:
        writer.write_each(detection)
    writer.write_together(lambda: listed)


def render(format: Format, detections: Iterable[Detection]) -> bytes:
    """A text format's file. One that holds a single video takes exactly one detection."""
    if not format.per_video:
        return _encoded(format.load()(detections))
    (detection,) = detections
    if format.gapless:
        rules = replace(detection.rules, gapless=True)
        detection = replace(detection, candidates=tuple(detection.transitions), rules=rules)
    return _encoded(format.load()(detection))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # a file's name need not be valid Unicode


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    real = real_path(path)
    with scratch_file(real) as scratch:
        yield scratch
        Written(real.parent, real.name).replace_with({real.name: scratch})

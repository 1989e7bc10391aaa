"""Several outputs from one detection, all checked before any video is decoded."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sbdkit.core.errors import UsageError
from sbdkit.core.files import is_pipe, real_path
from sbdkit.core.ids import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from sbdkit.core.overwriting import Series, Written, check_writable, numbered_files, relative_path, replacing
from sbdkit.core.results import Detection
from sbdkit.core.urls import Url, shown
from sbdkit.datasets.timelines import later_part
from sbdkit.jobs.inputs import VideoFile
from sbdkit.parallel.storage import is_storage_uri, staged
from sbdkit.video.paths import is_pattern, matching
from sbdkit.writers.formats import (
    FORMATS,
    MAX_THUMBNAILS_PER_SHOT,
    THUMBNAIL_SIDE,
    OutputFormat,
    format_named,
    format_of,
)
from sbdkit.writers.thumbnails import SUFFIX, shot_thumbnails

if TYPE_CHECKING:
    from sbdkit.datasets.loading import RunLike

PLACEHOLDER = "{video}"
PRINTED = "-"
_TABLES = ("table", "csv", "shots")  # which can show timecode
Printer = Callable[[bytes], object]


@dataclass(frozen=True, slots=True)
class Output:
    format: OutputFormat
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
    """First `check` them. Then give each detection as it comes, and at the end all of them."""

    def __init__(
        self,
        outputs: Sequence[Output | str | os.PathLike[str]],
        thumbnail_size: int,
        overwrite: bool,
        printer: Printer | None = None,
        thumbnails_per_shot: int | None = None,
        timecode: bool = False,
    ) -> None:
        if thumbnails_per_shot is not None and not 1 <= thumbnails_per_shot <= MAX_THUMBNAILS_PER_SHOT:
            limits = f"from 1 to {MAX_THUMBNAILS_PER_SHOT}"
            raise UsageError(f"the thumbnails of a shot must be {limits}, not {thumbnails_per_shot}")
        if not 16 <= thumbnail_size <= 8192:
            raise UsageError(f"the thumbnail size must be from 16 to 8192 pixels, not {thumbnail_size}")
        self._outputs = [each if isinstance(each, Output) else Output.parse(each) for each in outputs]
        self._thumbnail_size, self._overwrite, self._printer = thumbnail_size, overwrite, printer
        self._per_shot, self._timecode = thumbnails_per_shot, timecode
        if thumbnails_per_shot and not any(output.is_folder for output in self._outputs):
            raise UsageError("--thumbnails-per-shot needs a folder for them: --thumbnails DIR")
        if sum(output.target == PRINTED for output in self._outputs) > bool(printer):
            raise UsageError("only one output can be printed" if printer else "name a file, not '-'")

    @contextmanager
    def staged(self, staging: Path) -> Iterator[None]:
        """Within the block, a storage URI is written locally. It is uploaded if the block ends well."""
        with ExitStack() as stack:
            local = cache(lambda uri: stack.enter_context(staged(uri, staging, self._overwrite)))
            for at, output in enumerate(self._outputs):
                if is_storage_uri(output.target):
                    url = Url(output.target)
                    fixed, varies, _ = url.place.partition(PLACEHOLDER)
                    fixed = fixed.rpartition("/")[0] if varies else fixed
                    uri = url.scheme + url.login + fixed + url.query
                    self._outputs[at] = replace(output, target=f"{local(uri)}{url.place.removeprefix(fixed)}")
            yield

    @property
    def journal(self) -> Path | None:
        """A hidden folder beside the first output, above any part of its path that depends on the video."""
        if not (first := next((output for output in self._outputs if output.target != PRINTED), None)):
            return None
        path = first.path().absolute() / (first.format.name * first.is_folder)  # above it may not be writable
        path = next((part for part in reversed(path.parents) if PLACEHOLDER in part.name), path)
        return path.with_name(f".{path.name}.resume")

    def check(self, videos: Sequence[VideoFile], other_inputs: Sequence[Path] = ()) -> None:
        listing, taken = lru_cache(16)(numbered_files), set()
        existing: dict[Path, tuple[Path, OutputFormat]] = {}
        patterns = [video.path for video in videos if isinstance(video.path, Path) and is_pattern(video.path)]
        for output in self._outputs:
            format, is_many = output.format, len(videos) > 1
            format.load()  # a missing library should stop the job before its work
            if output.target == PRINTED:
                if not format.is_text or (format.per_video and is_many):
                    many = " for several videos" if format.is_text else ""
                    raise UsageError(f"the {format.name} format cannot be printed{many}; name a file with -o")
            elif output.is_folder:
                for video in videos:
                    series = Series(output.path(video.id), video.id, video.path, SUFFIX)
                    names = [series.path(1, 1).name, *series.among(listing(series.folder))]
                    _check_not_among(patterns, series.folder, names)
                    series.check_all(listing(series.folder), self._overwrite)
            elif format.is_media and output.path().suffix.lower() not in format.suffixes:
                raise UsageError(
                    f"{output.target}: the {format.name} format is {' or '.join(format.suffixes)}"
                )
            elif output.per_video and is_many and PLACEHOLDER not in output.target:
                cause = f"the {format.name} format holds one video, and there are {len(videos)}"
                raise UsageError(f"{output.target}: {cause}; put {PLACEHOLDER} in the name")
            else:
                for video in videos if output.per_video else [VideoFile(PLACEHOLDER, None)]:
                    if format.needs_video and is_pipe(video.path):
                        raise UsageError(
                            f"{video.place}: a pipe can be read only once, and this reads it twice"
                        )
                    check_writable(path := output.path(video.id))
                    if (real := os.fspath(real_path(path))) in taken:
                        raise UsageError(f"{path}: two outputs have this name")
                    taken.add(real)
                    if path.exists() or Path(real).suffix.lower() in VIDEO_SUFFIXES | IMAGE_SUFFIXES:
                        existing[Path(real)] = path, format
        folders = {file.parent for file in existing if file.suffix.lower() in IMAGE_SUFFIXES}
        inputs = (video.path for video in videos if isinstance(video.path, Path))
        for real_input in map(real_path, chain(other_inputs, inputs)) if existing else ():
            if real_input in existing:
                raise UsageError(f"{existing[real_input][0]}: an input cannot be an output")
            if real_input in folders:
                raise UsageError(f"{real_input}: outputs cannot go among a video's own images")
        for file, (path, format) in existing.items():
            suffix, written = file.suffix.lower(), Written(file.parent, file.name)
            _check_not_among(patterns, file.parent, [file.name])
            if suffix in VIDEO_SUFFIXES | IMAGE_SUFFIXES and not format.is_media:
                raise UsageError(f"{path}: this is the name of a video or picture")
            if suffix in VIDEO_SUFFIXES and file.exists() and not written.is_unchanged(file.name):
                raise UsageError(f"{path}: this is another video, which is never replaced")
            written.check(file.name, self._overwrite)

    def write_each(self, detection: Detection) -> None:
        """Write the outputs that hold this video alone."""
        thumbnails = cache(lambda: shot_thumbnails(detection, self._thumbnail_size, self._per_shot))
        for output in filter(lambda output: output.per_video, self._outputs):
            path, write = output.path(detection.id), output.format.load()
            if output.is_folder:
                write(thumbnails(), Series(path, detection.id, detection.path, SUFFIX), self._per_shot or 1)
            elif output.format.name == "html":
                self._write_text(
                    output, [write(detection, self._thumbnail_size, real_path(path).parent)], path
                )
            elif output.format.per_video:  # such a format describes the whole video, so no frame is left out
                rules = replace(detection.rules, gapless=True)
                whole = replace(detection, rows=tuple(detection.transitions), rules=rules)
                self._write(output, detection if output.format.name == "sheet" else whole, path)
            else:
                self._write(output, [detection], path)

    def _write_later_parts(self, lists: list[str], path: Path) -> str:
        """Write `a.part2.edl` and so on beside `a.edl`, and give back the text of that."""
        written = Written(path.parent, path.name, "parts")
        parts = {later_part(path, number).name: text for number, text in enumerate(lists[1:], 2)}
        if parts or later_part(path, 2).exists():
            for name in parts:
                written.check(name, self._overwrite)
            written.write({name: text.encode(errors="replace") for name, text in parts.items()})
        return lists[0]

    def write_together(self, detections: Callable[[], Iterable[Detection]]) -> None:
        """Write the outputs that hold every video. Each calls `detections`, so none need stay in memory."""
        for output in self._outputs:
            if not output.per_video:
                self._write(output, detections(), output.path())

    def _write(self, output: Output, content: Detection | Iterable[Detection], path: Path) -> None:
        format, write = output.format, output.format.load()
        if not format.is_text:
            with replacing(path) as scratch:
                write(content, scratch, path.suffix.lower()) if format.is_media else write(content, scratch)
            return
        text = write(content, timecode=True) if self._timecode and format.name in _TABLES else write(content)
        if format.name == "edl" and output.target != PRINTED:
            text = self._write_later_parts(text, path)
        self._write_text(output, [text] if isinstance(text, str) else text, path)

    def _write_text(self, output: Output, parts: Iterable[str], path: Path) -> None:
        encoded = (part.encode(errors="replace") for part in parts)  # a file's name need not be valid Unicode
        if self._printer and output.target == PRINTED:
            for part in encoded:
                self._printer(part)
        else:
            with replacing(path) as scratch, scratch.open("wb") as file:
                file.writelines(encoded)


def _check_not_among(patterns: Iterable[Path], folder: Path, names: Sequence[str]) -> None:
    """Such a file would replace one of the video's frames, or become one."""
    for pattern in patterns:
        if (found := matching(pattern, names)) and real_path(pattern.parent) == real_path(folder):
            raise UsageError(f"{found[0][1]}: an output cannot be one of the images of {pattern}")


def write_outputs(
    detections: "RunLike",
    *outputs: str | os.PathLike[str],
    thumbnail_size: int = THUMBNAIL_SIDE,
    thumbnails_per_shot: int | None = None,
    timecode: bool = False,
    overwrite: bool = False,
) -> None:
    """Write results in any of the formats.

    Args:
        detections: A `Detection`, several, or anything else that `load_run` takes.
        outputs: Such as `a.edl`, `pyscenedetect:a.csv`, `thumbnails/` or `timelines/{video}.otio`.
        thumbnail_size: The most pixels on the longer side of a picture, from 16 to 8192.
        thumbnails_per_shot: From 1 to 99, each the sharpest near its place. By default, the very middle.
        timecode: Show the source's timecode in the `table`, `csv` and `shots` formats.
        overwrite: Also replace a file that sbdkit did not write, or that somebody has changed.
    """
    from sbdkit.datasets.loading import load_run

    found = load_run(detections).videos
    files = Outputs(outputs, thumbnail_size, overwrite, None, thumbnails_per_shot, timecode)
    files.check(
        [VideoFile.of(each.id, each.path) for each in found],
        [Path(detections)] if isinstance(detections, str | os.PathLike) else [],
    )
    for detection in found:
        files.write_each(detection)
    files.write_together(lambda: found)

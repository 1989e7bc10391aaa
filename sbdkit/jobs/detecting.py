"""Detection in any number of videos: into a run in memory, or into files."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sbdkit.core.errors import InputError, UsageError, warn
from sbdkit.core.files import STDIN, remove_journal
from sbdkit.core.interrupts import deferred_interrupt
from sbdkit.core.media import LengthLike
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.results import Detection, Run
from sbdkit.core.transitions import Transition
from sbdkit.core.urls import is_url, shown
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets import records, timelines
from sbdkit.detectors.base import DetectorSpec
from sbdkit.detectors.measuring import measures_hash
from sbdkit.detectors.registry import DEFAULT_DETECTOR, DetectorLike
from sbdkit.detectors.scanning import Options, Watcher, detector_spec, scan_video
from sbdkit.jobs.inputs import VideoFile, VideosLike, as_list, list_videos
from sbdkit.jobs.outputs import Output, Outputs, Printer
from sbdkit.jobs.runner import STALL_SECONDS, Failure, Runner, Store
from sbdkit.jobs.stopping import ClosedPipeGuard, write_partial
from sbdkit.parallel.cluster import is_on_ray
from sbdkit.parallel.storage import is_storage_uri
from sbdkit.video.decoder import RateLike
from sbdkit.video.frames import CropLike
from sbdkit.video.paths import is_dvd_title
from sbdkit.writers.formats import THUMBNAIL_SIDE

if TYPE_CHECKING:
    from sbdkit.datasets.loading import RunLike

_RUN_SUFFIXES = {".json", ".jsonl", ".ndjson", ".parquet", ".csv", ".npz", *timelines.SUFFIXES}


@dataclass(frozen=True)
class Finder:
    """The work that gives one video's detection: from the detector, or else from its part of a run."""

    options: Options
    spec: DetectorSpec | None
    run: str = ""  # what messages call it
    is_saved: bool = False  # the run was named instead of videos, so its own frame times hold
    watcher: Watcher | None = None

    def __call__(self, video: VideoFile, threads: int | None, progress: Progress) -> Detection:
        if self.is_saved and video.given and video.given.has_times:
            return replace(video.given, rules=self.options.rules(video.given.rules))
        with video.opened() as source:
            return self.in_file(video, source, threads, progress)

    def in_file(
        self, video: VideoFile, source: Path | str, threads: int | None, progress: Progress
    ) -> Detection:
        options = replace(self.options, threads=self.options.threads or threads)
        if self.spec:
            found = scan_video(source, self.spec, options, video.id, progress, self.watcher)
        else:
            from sbdkit.jobs.reusing import fit_to_video

            found = fit_to_video(video, source, options, self.run, progress)
        renamed = tuple(text.replace(str(source), str(video.path), 1) for text in found.warnings)
        path = None if video.path == STDIN else video.path  # there is nothing to open again
        return replace(found, path=path, stamp=None if options.live else video.stamp, warnings=renamed)

    @property
    def settings(self) -> object:
        spec = self.spec and (self.spec.name, self.spec.weights_hash, self.spec.threshold)
        return spec, measures_hash(), replace(self.options, threads=None, exact=False)

    def store(self, folder: Path) -> Store[Detection]:
        """Its folder is itself a run, which `load_run` reads."""
        return Store(
            folder,
            self.settings,
            records.json_record,
            lambda record, video: replace(records.from_json(record, folder), path=video.path),
            lambda found: not found.partial,
        )


def plan_job(
    sources: VideosLike,
    detector: DetectorLike | None,
    run: "RunLike | None",
    run_format: str | None,
    options: Options,
    workspace: WorkspaceLike,
    runner: Runner,
) -> Finder:
    """Give the runner its videos, and say where their detections come from.

    The runner keeps `in_process` only for one video that was named itself.
    """
    if is_on_ray() and options.device != "cpu":
        raise UsageError(f"on Ray the detectors run on CPUs, not on '{options.device}'")
    named = as_list(sources)
    saved = [each for each in named if isinstance(each, Detection) or is_run_file(each)]
    if not saved and run is None:
        runner.videos = list_videos(named)
        spec = detector_spec(detector or DEFAULT_DETECTOR, options.device, workspace, live=options.live)
        finder = Finder(options, spec)
    else:
        runner.videos, finder = _plan_from_run(named, saved, detector, run, run_format, options)
    runner.in_process &= _is_one_video(named, runner.videos) and not is_on_ray()
    runner.in_process |= [video.place for video in runner.videos] == [os.fspath(STDIN)]  # no worker has it
    if not finder.spec or runner.in_process or options.device == "cpu":
        return finder
    from sbdkit.parallel.child import hand_to_parent

    # The workers only decode, and feed one detector in this process.
    scan = finder.spec.scan
    runner.in_parent = lambda batches: list(scan(batches))
    return replace(finder, spec=replace(finder.spec, scan=hand_to_parent))


def _is_one_video(named: list[Any], videos: Sequence[VideoFile]) -> bool:
    if len(named) != 1 or len(videos) != 1 or is_storage_uri(named[0]):
        return False
    is_path = isinstance(named[0], str | os.PathLike) and not is_url(named[0]) and not is_run_file(named[0])
    path = videos[0].path
    return not is_path or Path(named[0]) == path or (isinstance(path, Path) and is_dvd_title(path))


def is_run_file(named: object) -> bool:
    return (
        isinstance(named, str | os.PathLike)
        and not is_url(named)
        and Path(named).suffix.lower() in _RUN_SUFFIXES
    )


def _plan_from_run(
    named: list[Any], saved: list[Any], detector: object, run: Any, run_format: str | None, options: Options
) -> tuple[list[VideoFile], Finder]:
    from sbdkit.datasets.loading import load_run
    from sbdkit.jobs.reusing import match_run, run_label, without_times

    if detector is not None:
        raise UsageError("-d cannot be used with a run, whose transitions replace the detector's")
    options.refuse("a run replaces the detector", "crop", "device")
    if saved:
        is_file = not all(isinstance(each, Detection) for each in named)
        if run is not None or (is_file and len(named) > 1):
            raise UsageError("a saved run must be the only input; to apply it to videos, use --run")
        options.refuse("a saved run is not the video itself", "start", "end", "rate", "exact")
        run = named[0] if is_file else named
    listed = [] if saved else list_videos(named)
    with timelines.meant_for(run, lambda: (video.path for video in listed)):
        found = load_run(run, format=run_format, threshold=options.threshold)
    finder = Finder(options, None, run_label(run, found), bool(saved))
    if not saved:
        return match_run(listed, found, run, run_format), finder
    videos = [VideoFile.of(each.id, each.path)._replace(given=each, is_saved=True) for each in found.videos]
    for video, given in zip(videos, found.videos, strict=True):
        if not given.has_times and not video.stamp:
            raise without_times(given, finder.run)
    return videos, finder


class Batch(NamedTuple):
    run: Run  # in the order in which the videos were listed
    failures: list[Failure]


def detect_videos(
    videos: VideosLike,
    detector: DetectorLike = DEFAULT_DETECTOR,
    *,
    threshold: float | None = None,
    gapless: bool = False,
    min_length: LengthLike | None = None,
    max_length: LengthLike | None = None,
    start: LengthLike | None = None,
    end: LengthLike | None = None,
    crop: CropLike | None = None,
    rate: RateLike | None = None,
    exact: bool = False,
    threads: int | None = None,
    device: str = "cpu",
    workspace: WorkspaceLike = None,
    journal: str | os.PathLike[str] | None = None,
    keep_frame_scores: bool = True,
    on_detection: Callable[[Detection], object] | None = None,
    workers: int | None = None,
    stall_seconds: float = STALL_SECONDS,
    progress: Progress = no_progress,
) -> Batch:
    """Run a detector over many videos in worker processes, and give the run and the videos that failed.

    Args:
        videos: A dataset, or files, folder trees, URLs and storage URIs.
        workspace: Where models are looked for by name.
        journal: A folder for finished videos. A later call takes those whose file and settings are unchanged.
        keep_frame_scores: False leaves them out of the run, which saves 4 bytes a frame.
        on_detection: Called with each result as it finishes.
        workers: The number of processes. By default one a core.
        stall_seconds: A video fails if it goes this long without a frame.

    The other arguments are those of `detect`.
    """
    options, runner, found = Options.among(locals()), Runner([], workers, progress, stall_seconds), {}
    find = plan_job(list_videos(videos), detector, None, None, options, workspace, runner)
    with closing(runner.map(find, None if journal is None else find.store(Path(journal)))) as results:
        for video, result in results:
            warn(*result.warnings)
            if on_detection:
                on_detection(result)
            found[video.id] = (
                result
                if keep_frame_scores
                else replace(result, frame_scores=result.frame_scores[:0].copy(), cut_at=None)
            )
    assert find.spec
    return Batch(
        Run(find.spec.name, (found[each.id] for each in runner.videos if each.id in found)), runner.failures
    )


@dataclass
class Tally:
    videos: int = 0
    shots: int = 0
    failures: list[InputError] = field(default_factory=list)


def detect_to_files(
    paths: VideosLike,
    outputs: Sequence[Output | str | os.PathLike[str]],
    detector: DetectorLike | None = None,
    *,
    run: "RunLike | None" = None,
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
    thumbnail_size: int = THUMBNAIL_SIDE,
    thumbnails_per_shot: int | None = None,
    timecode: bool = False,
    overwrite: bool = False,
    printer: Printer | None = None,
    live: bool = False,
    on_transition: Callable[[Transition], object] | None = None,
    workspace: WorkspaceLike = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Tally:
    """Check the outputs, detect, and write the outputs: all that `sbdkit detect` does. Bad videos are listed.

    Args:
        paths: What `detect_videos` takes; or a run, as a file or an object, to decide again without decoding.
        outputs: As for `write_outputs`, or storage URIs.
        run: Take the transitions from this run or these labels instead of a detector.
        run_format: The format of the run, where that is ambiguous.
        printer: Receives the bytes of the output named `-`.
        live: As for `iter_transitions`.
        on_transition: For one video: called with each transition as the detector decides it.

    At Ctrl-C, what was found so far is written as a partial result, and then `KeyboardInterrupt` is raised.
    The other arguments are those of `detect`, `detect_videos` and `write_outputs`.
    """
    options, runner, tally = Options.among(locals()), Runner([], workers, progress, in_process=True), Tally()
    find = plan_job(paths, detector, run, run_format, options, workspace, runner)
    runner.in_process |= find.is_saved and all(
        video.given and video.given.has_times for video in runner.videos
    )
    named = [each if isinstance(each, Output) else Output.parse(each) for each in outputs]
    if live:
        _check_live(find, runner, named)

    @contextmanager
    def checked(outputs: list[Output]) -> Iterator[Outputs]:
        files = Outputs(outputs, thumbnail_size, overwrite, printer, thumbnails_per_shot, timecode)
        with files.staged(Workspace.find(workspace).root):
            files.check(runner.videos, [Path(find.run)] if find.run else [])
            yield files

    with ExitStack() as stack:
        if find.spec and (runner.in_process or not is_on_ray()):
            stop = stack.enter_context(deferred_interrupt(for_workers=not runner.in_process))
            guard = stack.enter_context(closing(ClosedPipeGuard(stop, live)))
            printer, on_transition = guard(printer), guard(on_transition)
            find = replace(find, watcher=Watcher(on_transition if runner.in_process else None, stop))
            runner.is_stopped = stop.is_set
        files = stack.enter_context(checked(named))
        journal = (
            None
            if runner.in_process
            else files.journal or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        )
        store, finished = find.store(journal) if journal else None, set()
        held: dict[str, Detection] = {}  # what the store does not have

        def together() -> Iterator[Detection]:
            for video in runner.videos:
                if video.id in held:
                    yield held[video.id]
                elif store and video.id in finished:
                    yield store.read(video)

        try:
            with closing(runner.map(find, store)) as results:
                for video, found in results:
                    warn(*found.warnings)
                    if found.partial or not store:
                        held[video.id] = found
                    # A feed has no whole and usually ends so, and a saved run was stopped at another time.
                    if found.partial and find.spec and not live:
                        continue
                    finished.add(video.id)
                    try:
                        files.write_each(found)
                    except InputError as error:
                        tally.failures.append(error)
                    else:
                        tally.videos, tally.shots = tally.videos + 1, tally.shots + len(found.shots)
            if runner.is_stopped() and len(finished) < len(runner.videos):
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            if len(runner.videos) > 1:
                warn(f"stopped with {len(finished):,} of {len(runner.videos):,} videos finished")
            if finished or held:
                stopped = [each for each in held.values() if each.id not in finished]
                write_partial(named, checked, runner.videos, stopped, together)
            raise
        tally.failures += [failure.error for failure in runner.failures]
        if len(runner.failures) < len(runner.videos):
            files.write_together(together)
        # After a failure the journal stays, so that the same command tries only the failed videos again.
        if journal and not (tally.videos and tally.failures):
            remove_journal(journal)
    return tally


def _check_live(find: Finder, runner: Runner, outputs: Iterable[Output]) -> None:
    if not (find.spec and runner.in_process):
        raise UsageError("--live takes one pipe, file or URL, and neither a run nor --ray")
    if find.options.min_length:
        raise UsageError("--min-length cannot take back what --live has told; apply it to the saved JSON")
    for output in outputs:
        if output.format.needs_video:
            raise UsageError(f"{shown(output.target)}: --live reads its source once, and this needs it again")

"""The public functions, without start-up, on a small input and on one ten times the size."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import sbdkit
from sbdkit import datasets, mining, synth, video
from sbdkit.bench.labels import TRANSITIONS_A_VIDEO, random_labels, random_video
from sbdkit.bench.suite import Bench, Case, Section, at_two_sizes
from sbdkit.bench.timing import Call
from sbdkit.bench.videos import encoded, looped
from sbdkit.core.wording import counted
from sbdkit.reporting import write_report
from sbdkit.scoring import stored_scores
from sbdkit.scoring.protocols import PROTOCOLS
from sbdkit.writers.formats import FORMATS

ORDER = 41
_METHOD = (
    "Calls in one process, on inputs like those of the commands. `detect_to_files`, `detect_videos`, "
    "`split`, `mine`, `write_segments`, `write_videos` and `train` are left to their commands, which add "
    "only start-up."
)
_SIZE = video.Size(112, 112)
_TIMELINES = ("edl", "otio", "xml", "fcpxml")

_Calls = dict[str, Callable[[Path], object]]


def run(bench: Bench) -> Section:
    return bench.measure("Every function", _METHOD, at_two_sizes(partial(_cases, bench)))


def _cases(bench: Bench, scale: int) -> Iterator[Case]:
    folder = bench.inputs / f"functions-{scale}"
    shutil.rmtree(folder, ignore_errors=True)
    unit = scale * (1 if bench.quick else 10)
    clip = looped(
        encoded(bench.videos[0], "H.264", 240, 1 if bench.quick else 10, bench.inputs), unit, bench.inputs
    )
    detection = sbdkit.detect(clip.path)
    for size, calls in (
        (f"{clip.seconds:.0f} s", _video_calls(clip.path, detection)),
        (counted(100 * unit, "shot"), _output_calls(detection, 100 * unit, folder)),
        (counted(5 * unit * TRANSITIONS_A_VIDEO, "transition"), _label_calls(5 * unit, folder)),
        (counted(20 * unit, "segment"), _synthesis_calls(20 * unit)),
        (counted(2 * unit, "sequence"), _sequence_calls(2 * unit)),
    ):
        yield from (
            Case(f"{name}: {size}", [Call("sbdkit", call)], repeats=3) for name, call in calls.items()
        )
    yield from _review_cases(clip.path, folder)


def _video_calls(path: Path, detection: sbdkit.Detection) -> _Calls:
    frames = video.read_frames(path, _SIZE)
    return {
        "detect, a file": lambda _: sbdkit.detect(path),
        "detect, an array": lambda _: sbdkit.detect(frames),
        "iter_transitions": lambda _: list(sbdkit.iter_transitions(path)),
        "iter_transitions, live": lambda _: list(sbdkit.iter_transitions(path, live=True)),
        "apply_run": lambda _: sbdkit.apply_run(path, detection),
        "read_frames": lambda _: video.read_frames(path, _SIZE),
        "frames_at, one a second": lambda _: video.frames_at(path, range(0, len(frames), 25), _SIZE),
        "write_video": lambda out: video.write_video(out / "a.mp4", frames),
        "write_outputs, pictures": lambda out: sbdkit.write_outputs(
            detection, out / "a.html", f"{out}/pictures/"
        ),
        "write_outputs, sheet": lambda out: sbdkit.write_outputs(detection, f"sheet:{out / 'a.jpg'}"),
        "write_outputs, chaptered": lambda out: sbdkit.write_outputs(detection, f"chaptered:{out / 'a.mkv'}"),
    }


def _output_calls(detection: sbdkit.Detection, shots: int, folder: Path) -> _Calls:
    labels = random_video(detection.video, np.random.default_rng(0), shots - 1)
    assert labels.frames
    long = replace(
        detection,
        timeline=video.Timeline(np.arange(labels.frames + 1), 1 / detection.timeline.usual_rate),
        path=folder / "absent.mp4",  # or a timeline would be checked against the short video
        frame_measures=np.resize(detection.frame_measures, labels.frames),
        frame_scores=np.zeros(labels.frames, np.float32),
        rows=tuple(row._replace(score=1.0) for row in labels.rows),
    )
    sbdkit.write_outputs(long, *(folder / f"long.{suffix}" for suffix in ("json", *_TIMELINES)))

    def writing(format: str) -> Callable[[Path], object]:
        return lambda out: sbdkit.write_outputs(long, f"{format}:{out / 'shots'}")

    def reading(suffix: str) -> Callable[[Path], object]:
        return lambda _: sbdkit.load_run(folder / f"long.{suffix}")

    formats = [name for name, each in FORMATS.items() if not (each.needs_video or each.is_media)]
    return {
        **{f"write_outputs, {format}": writing(format) for format in formats},
        "write_outputs, plot": lambda out: sbdkit.write_outputs(long, f"plot:{out / 'a.png'}"),
        "load_detections": lambda _: sbdkit.load_detections(folder / "long.json"),
        **{f"load_run, {suffix}": reading(suffix) for suffix in _TIMELINES},
        "shot_statistics": lambda _: sbdkit.shot_statistics([long]),
    }


def _label_calls(videos: int, folder: Path) -> _Calls:
    reference, run = random_labels(videos)
    labels, found = folder / "labels", folder / "found.parquet"
    datasets.write_two_csv(reference, labels)
    datasets.write_run(run, found)
    sbdkit.ingest("labels", labels, workspace=folder)
    sbdkit.score_runs("labels", [found], workspace=folder)

    def scoring(protocol: str) -> Callable[[Path], object]:
        return lambda _: sbdkit.score(reference, run, protocol).f1

    return {
        "ingest": lambda out: sbdkit.ingest("labels", labels, workspace=out),
        "load_dataset": lambda _: sbdkit.load_dataset("labels", workspace=folder),
        "write_dataset": lambda out: datasets.write_dataset(reference, out / "labels"),
        "load_run": lambda _: sbdkit.load_run(found),
        "write_run": lambda out: datasets.write_run(run, out / "run.parquet"),
        **{f"score, {protocol}": scoring(protocol) for protocol in PROTOCOLS},
        "score_runs": lambda out: sbdkit.score_runs(labels, [found], workspace=out),
        "write_report": lambda out: write_report(stored_scores(folder), out / "report"),
    }


def _synthesis_calls(count: int) -> _Calls:
    source = synth.load_source()
    segments = synth.SegmentDataset(synth.plan_segments(source, "sbd-syn", count))
    return {
        "plan_segments": lambda _: synth.plan_segments(source, "sbd-syn", count),
        "SegmentDataset": lambda _: sum(segments[index][1] for index in range(len(segments))),
    }


def _sequence_calls(count: int) -> _Calls:
    sequences = synth.SequenceDataset(count=count)
    return {"SequenceDataset": lambda _: sum(len(sequences[index][0]) for index in range(count))}


def _review_cases(path: Path, folder: Path) -> Iterator[Case]:
    mined = mining.mine(path, folder / "candidates", min_score=0, workspace=folder)

    def review(out: Path) -> None:
        opened = mining.Review(shutil.copytree(mined.folder, out / "candidates"))
        for position in range(len(opened.candidates.items)):
            opened.answer(position, "none", by="bench")
        mining.bootstrapped_dataset(opened.candidates.folder)

    label = f"Review, answering {counted(mined.counts['open'], 'candidate')}"
    yield Case(label, [Call("sbdkit", review)], repeats=3)

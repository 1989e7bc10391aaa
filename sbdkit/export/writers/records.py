"""JSON and Parquet, which keep enough to decide again with another threshold."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sbdkit.core.dataset import Run
from sbdkit.core.shots import Shot
from sbdkit.core.transitions import Transition
from sbdkit.detection.result import Detection
from sbdkit.detection.stored import DECODED, pack_decoded

JSON_VERSION = 1


def json_record(detection: Detection) -> dict[str, Any]:
    return {
        "video": detection.video,
        "path": None if detection.path is None else str(detection.path),
        "frames": detection.frames,
        "duration": float(detection.timeline.end),
        "transitions": [_transition_fields(detection, row) for row in detection.transitions],
        "shots": [shot_fields(shot) for shot in detection.shots],
        "warnings": list(detection.warnings),
        "rate": str(detection.rate),
        "width": detection.size.width,
        "height": detection.size.height,
        "offset": float(detection.timeline.offset),
        "detector": detection.detector,
        "weights_hash": detection.weights_hash,
        "threshold": detection.threshold,
        "rejected": [_transition_fields(detection, row) for row in _rejected(detection)],
        DECODED: pack_decoded(detection),
        "format_version": JSON_VERSION,
    }


def shot_fields(shot: Shot) -> dict[str, float]:
    return shot._asdict() | {"start_time": float(shot.start_time), "end_time": float(shot.end_time)}


def _transition_fields(detection: Detection, row: Transition) -> dict[str, Any]:
    return {
        "kind": row.kind.value,
        "pre_frame": int(row.pre_frame),
        "post_frame": int(row.post_frame),
        "pre_time": float(detection.timeline.time(row.pre_frame)),
        "post_time": float(detection.timeline.time(row.post_frame)),
        "score": row.score and float(row.score),
    }


def _rejected(detection: Detection) -> list[Transition]:
    return [row for row in detection.candidates if not row.passes(detection.threshold)]


def json_lines(detections: Iterable[Detection]) -> str:
    return "".join(json.dumps(json_record(detection), allow_nan=False) + "\n" for detection in detections)


def json_document(detections: Iterable[Detection]) -> str:
    """The object itself for one video, and a list for any other number."""
    lines = json_lines(detections).splitlines()
    return f"{lines[0]}\n" if len(lines) == 1 else "[\n" + ",\n".join(lines) + "\n]\n"


def write_parquet(detections: Iterable[Detection], path: Path) -> None:
    from sbdkit.datasets import write_run

    run, videos, frame_scores = Run("run", ()), [], {}
    for detection in detections:
        # A boundary that the minimum length dropped would pass the threshold again when the run is read.
        rows = sorted([*detection.transitions, *_rejected(detection)], key=lambda row: row.pre_frame)
        run = detection.to_run()
        videos.append(replace(run.videos[0], rows=tuple(rows)))
        if len(detection.frame_scores):
            frame_scores[detection.video] = detection.frame_scores
    write_run(replace(run, videos=tuple(videos), frame_scores=frame_scores), path)

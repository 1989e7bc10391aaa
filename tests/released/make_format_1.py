"""Wrote `format-1`. Run it in an empty folder, with release 0.1.0 (commit c2b809e) and av 18."""

import dataclasses
import json
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
from sbdkit.detection.batch import detect_videos

import sbdkit
from sbdkit.mining import Review, bootstrapped_dataset
from sbdkit.scoring import stored_scores
from sbdkit.synth import load_segments
from sbdkit.video import write_video

RECIPE = """network = "deepsbd"
schedule = { steps = 2, batch = 2, learning_rate = 0.01 }
data = [{ name = "S", kind = "synthetic", dataset = "videos" }]

[settings]
svm_windows = 4
validation_windows = 2
network = { classes = 4, width = 0.004, side = 16, normalisation = "batch", centring = "window" }
"""


def run(line):
    subprocess.run([sys.executable, "-m", "sbdkit", *line.split()], check=True, stdout=subprocess.DEVNULL)


def edit(name, seed, pre, post, rate):
    """Two still patterns, and a cut or a dissolve between them."""
    rng = np.random.default_rng(seed)
    old, new = (
        (rng.integers(0, 90, (4, 6, 3)) + np.roll([160, 60, 0], shift)).repeat(8, 0).repeat(8, 1)
        for shift in (seed, seed + 1)
    )
    shares = np.clip((np.arange(90) - pre) / (post - pre), 0, 1)
    write_video(Path(name), ((old + (new - old) * share).astype(np.uint8) for share in shares), rate=rate)


def described(detection):
    return {
        "video": detection.video,
        "candidates": [[*row[:4], str(row.pre_time), str(row.post_time)] for row in detection.candidates],
        "shots": [[*shot[:2], *map(str, shot[2:])] for shot in detection.shots],
        "frame_range": [detection.frame_range.start, detection.frame_range.stop],
        "frame_scores": [len(detection.frame_scores), round(float(detection.frame_scores.sum()), 4)],
        "facts": [str(detection.rate), *detection.size, *detection.display_size, detection.stream_index],
        "made_by": [detection.detector, detection.weights_hash, detection.threshold],
        "warnings": list(detection.warnings),
    }


edit("videos/a.mp4", 0, 39, 40, 25)
edit("videos/b.mp4", 1, 30, 45, Fraction(30000, 1001))
edit("cut-short.mkv", 2, 19, 20, 25)
Path("cut-short.mkv").write_bytes(Path("cut-short.mkv").read_bytes()[:-700])
Path("videos/videos.csv").write_text(
    "video,file,frames,fps,genre\na,a.mp4,90,25,news\nb,b.mp4,90,30000/1001,\n"
)
Path("videos/transitions.csv").write_text(
    "video,kind,pre_frame,post_frame\na,sharp,39,40\na,ignore,70,75\nb,dissolve,30,45\nb,sharp,60,50\n"
)
Path("peer.csv").write_text("video,kind,pre_frame,post_frame,score\na,sharp,39,40,0.9\nb,sharp,5,6,0.2\n")
np.savez("frames.npz", a=np.eye(90)[39] * 0.8, b=np.eye(90)[33] * 0.4)
run("ingest labels videos --videos videos")
run("detect videos -o folder.parquet -o folder.json -o folder.jsonl -o folder.csv -o folder-shots.csv")
run("detect videos/b.mp4 --start 10f --end 80f -o range.parquet -o range.json")
run("detect cut-short.mkv -o damaged.parquet -o damaged.json")
run("score --gt labels -d fast peer.csv frames.npz --protocol transnet --protocol overlap")
run("score --gt labels peer --threshold 0.5 --protocol trecvid --video a")
detect_videos("videos/a.mp4", journal="journal")
run("synth sharp --source videos -n 4 --size 16 -j 1 -o segments")
shutil.copytree("videos", "unlabelled", ignore=shutil.ignore_patterns("*.csv"))
run("mine unlabelled -o candidates")
review = Review("candidates")
for position, item in enumerate(review.candidates.items):
    review.answer(position, "none", "model")
    review.undo("model")
    review.answer(position, "sharp" if item.kind == "sharp" else "gradual", "model")
Path("tiny.toml").write_text(RECIPE)
run("train tiny.toml -o models/deepsbd")
shutil.copytree(Path(sbdkit.__file__).parent / "detectors/histogram/model", "models/histogram")
shutil.copytree(Path(sbdkit.__file__).parent / "detectors/fast/model", "models/fast")

runs = [path.name for name in ("folder", "range", "damaged") for path in sorted(Path().glob(f"{name}.[jp]*"))]
expected = {
    "runs": {name: [described(each) for each in sbdkit.load_detections(name)] for name in runs},
    "scores": sorted(
        [each.run.name, each.protocol.name, each.signature.rpartition("|")[0], *each.total["all"]]
        for each in stored_scores()
    ),
    "labels": [
        [*map(str, dataclasses.astuple(video)[3:]), [[*row[:3], row.problem] for row in video.rows]]
        for video in sbdkit.load_dataset("labels").videos
    ],
    "answers": [[list(row[:3]) for row in video.rows] for video in bootstrapped_dataset("candidates").videos],
    "segments": load_segments("segments").rows.tobytes().hex(),
    "models": {
        name: [
            [*row[:3], round(row.score, 2)]
            for row in sbdkit.detect("videos/a.mp4", f"models/{name}").candidates
        ]
        for name in ("deepsbd", "histogram")
    },
}
Path("expected.json").write_text(json.dumps(expected) + "\n")
for name in ("peer.csv", "frames.npz", "tiny.toml", "segments/preview.png", "models/deepsbd/training.png"):
    Path(name).unlink()

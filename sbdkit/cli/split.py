"""`sbdkit split`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sbdkit.cli.common import LocalPath, echo_json, progress_bars
from sbdkit.cli.shot_options import TIME_HELP, shot_options
from sbdkit.core.workspace import Workspace

if TYPE_CHECKING:
    from sbdkit.export.clips.split import Clip


@click.command("split", epilog=TIME_HELP)
@click.argument("video")
@click.option(
    "-o",
    "--output",
    "folder",
    type=LocalPath(file_okay=False, path_type=Path),
    default="clips",
    help="Folder for the clips.",
)
@click.option("--skip-shorter", metavar="TIME", help="Write no clip for a shorter shot.")
@click.option("--copy", is_flag=True, help="Do not encode again: each boundary moves to the next keyframe.")
@click.option("--crf", default=22.0, help="x264's quality: lower is better, and 0 is lossless.")
@click.option("--preset", default="veryfast", help="x264's speed, from ultrafast to veryslow.")
@shot_options
def command(
    video: str, folder: Path, detector: str, device: str, workspace: Workspace, as_json: bool, **options: Any
) -> None:
    """Write each shot of a video as a clip, exact to the frame and with all its sound."""
    from sbdkit.detectors import load_detector
    from sbdkit.export.clips.split import split
    from sbdkit.export.writers.records import shot_fields

    loaded = detector if options["run"] else load_detector(detector, device=device, workspace=workspace)
    with progress_bars() as progress:
        clips = split(video, folder, loaded, progress=progress, **options)
    for clip in clips:
        if as_json:
            fields = {"path": str(clip.path), "shot": clip.number, **shot_fields(clip.frames)}
            echo_json(fields | {"exact": clip.is_exact, "shots": list(map(shot_fields, clip.shots))})
        else:
            click.echo(f"{click.format_filename(clip.path)}  {_describe(clip)}")


def _describe(clip: "Clip") -> str:
    held = f"frames {clip.frames.first_frame}-{clip.frames.last_frame}"
    if clip.is_exact:
        return held
    meant = f"{clip.shots[0].first_frame}-{clip.shots[-1].last_frame}"
    joined = (
        f", joining shots {clip.number}-{clip.number + len(clip.shots) - 1}" if len(clip.shots) > 1 else ""
    )
    return f"{held}, moved by keyframes from {meant}{joined}"

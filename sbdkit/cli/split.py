"""`sbdkit split`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sbdkit.cli.common import TIME_HELP, LocalPath, echo_json, exit_on, progress_bars, shot_options

if TYPE_CHECKING:
    from sbdkit.jobs.splitting import Clip


@click.command("split", epilog=TIME_HELP)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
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
def command(paths: tuple[str, ...], as_json: bool, ray: bool | str, **options: Any) -> None:
    """Write each shot as a clip, exact to the frame and with all its sound.

    A PATH is what `detect` takes: a video, a folder of them, or the JSON or Parquet of an earlier call.
    """
    from sbdkit.datasets.records import shot_fields
    from sbdkit.jobs.runner import FailedVideosError
    from sbdkit.jobs.splitting import split
    from sbdkit.parallel import on_ray

    def show(clip: "Clip") -> None:
        if as_json:
            fields = {"path": str(clip.path), "shot": clip.number, **shot_fields(clip.frames)}
            echo_json(fields | {"exact": clip.is_exact, "shots": list(map(shot_fields, clip.shots))})
        else:
            click.echo(f"{click.format_filename(clip.path)}  {_describe(clip)}")

    try:
        with on_ray(ray), progress_bars() as progress:
            split(paths, on_clip=show, progress=progress, **options)
    except FailedVideosError as error:
        exit_on(error.failures)


def _describe(clip: "Clip") -> str:
    held = f"frames {clip.frames.first_frame}-{clip.frames.last_frame}"
    if clip.is_exact:
        return held
    meant = f"{clip.shots[0].first_frame}-{clip.shots[-1].last_frame}"
    joined = (
        f", joining shots {clip.number}-{clip.number + len(clip.shots) - 1}" if len(clip.shots) > 1 else ""
    )
    return f"{held}, moved by keyframes from {meant}{joined}"

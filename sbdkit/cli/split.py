"""`sbdkit split`."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from sbdkit.cli.common import TIME_HELP, echo_json, exit_on, progress_bars, shot_options
from sbdkit.core.wording import counted

if TYPE_CHECKING:
    from sbdkit.jobs.splitting import Clip


@click.command("split", epilog=TIME_HELP)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "-o", "--output", "folder", metavar="DIR", default="clips", help="Folder or storage URI for the clips."
)
@click.option("--skip-shorter", metavar="TIME", help="Write no clip that would be shorter.")
@click.option(
    "--skip",
    metavar="KIND",
    multiple=True,
    help="Write no clip for a blank, still or graphic shot. Repeatable.",
)
@click.option(
    "--max-inner-score",
    type=float,
    help="Write no clip that holds a possible transition with a higher score.",
)
@click.option("--margin", metavar="TIME", help="Leave out this much at each end of a shot.")
@click.option("--crop-borders", is_flag=True, help="Crop each clip to the picture inside its borders.")
@click.option("--width", type=int, help="Scale to this width. With --height, crop what does not fit.")
@click.option("--height", type=int, help="Scale to this height.")
@click.option("--fps", metavar="FPS", help="Drop or repeat frames to reach this constant rate.")
@click.option("--copy", is_flag=True, help="Do not encode again: each boundary moves to the next keyframe.")
@click.option("--crf", default=22.0, help="x264's quality: lower is better, and 0 is lossless.")
@click.option("--preset", default="veryfast", help="x264's speed, from ultrafast to veryslow.")
@shot_options
def command(paths: tuple[str, ...], as_json: bool, ray: bool | str, **options: Any) -> None:
    """Write each shot as a clip, exact to the frame and with all its sound.

    A PATH is what `detect` takes: a video, a folder of them, or the JSON or Parquet of an earlier call.
    It may also be the name of a dataset.

    clips.parquet and clips.csv list the clips with their measures, and why any shot was skipped.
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

    reasons: Counter[str | None] = Counter()

    def count(row: dict[str, Any]) -> None:
        reasons[row["skipped"]] += 1

    failures = []
    try:
        with on_ray(ray), progress_bars() as progress:
            split(paths, on_clip=show, on_row=count, progress=progress, **options)
    except FailedVideosError as error:
        failures = error.failures
    if skipped := ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common() if reason):
        click.echo(
            f"Kept {reasons[None]:,} of {counted(reasons.total(), 'shot')}; skipped {skipped}", err=True
        )
    exit_on(failures)


def _describe(clip: "Clip") -> str:
    held = f"frames {clip.frames.first_frame}-{clip.frames.last_frame}"
    if clip.is_exact:
        return held
    meant = f"{clip.shots[0].first_frame}-{clip.shots[-1].last_frame}"
    joined = (
        f", joining shots {clip.number}-{clip.number + len(clip.shots) - 1}" if len(clip.shots) > 1 else ""
    )
    moved = "" if held == f"frames {meant}" else f", moved by keyframes from {meant}"
    return f"{held}{moved}{joined}"

"""`sbdkit detect`."""

from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from sbdkit.cli.common import TIME_HELP, echo_json, exit_on, progress_bars, shot_options
from sbdkit.core.progress import no_progress
from sbdkit.core.urls import shown
from sbdkit.writers.formats import FORMATS, THUMBNAIL_SIDE

if TYPE_CHECKING:
    from sbdkit.core.transitions import Transition

_INTERRUPTED = 130  # as shells report Ctrl-C
_ENDINGS = ", ".join(f"{each.name} ({each.endings[0]})" for each in FORMATS.values())


@click.command("detect", epilog=f"{TIME_HELP}\n\nFormats, and the endings that select them: {_ENDINGS}.")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    "targets",
    metavar="[FORMAT:]FILE",
    multiple=True,
    help="A file to write, or - to print; may be repeated. {video} stands for each video's id.",
)
@click.option(
    "-f",
    "--format",
    type=click.Choice(list(FORMATS)),
    metavar="FORMAT",
    help="Of the one output, or of what is printed.",
)
@click.option("--thumbnails", metavar="DIR", help="Write a picture of each shot here.")
@click.option("--thumbnail-size", default=THUMBNAIL_SIDE, help="Their longer side in pixels, at most.")
@click.option(
    "--thumbnails-per-shot", type=int, metavar="N", help="Write N, each the sharpest frame near its place."
)
@click.option("--timecode", is_flag=True, help="Show the source's timecode in tables.")
@click.option(
    "--live", is_flag=True, help="Follow a pipe, growing file or stream, and print each transition."
)
@shot_options
def command(
    paths: tuple[str, ...],
    targets: tuple[str, ...],
    format: str | None,
    thumbnails: str | None,
    live: bool,
    as_json: bool,
    ray: bool | str,
    **options: Any,
) -> None:
    """Find the transitions and shots of videos.

    A PATH is a video, a folder of videos, numbered images (a folder, or a pattern such as f%04d.png), a DVD's
    folder, a URL, or - for standard input. It may also be the JSON or Parquet of an earlier call, to try
    another threshold or format without decoding again.
    """
    from sbdkit.core.wording import counted
    from sbdkit.jobs.detecting import detect_to_files
    from sbdkit.jobs.outputs import PRINTED, Output
    from sbdkit.parallel import on_ray

    if format and len(targets) > 1:
        raise click.UsageError("--format is for one output; with several, write each as FORMAT:FILE")
    outputs = [Output.parse(target, format) for target in targets or ([PRINTED] if format else [])]
    if thumbnails:
        outputs.append(Output(FORMATS["thumbnails"], thumbnails))
    if live:
        if any(output.target == PRINTED for output in outputs):
            raise click.UsageError("--live prints transitions, as text or with --json; name a file with -o")
        options |= {"live": True, "on_transition": partial(_tell, as_json=as_json)}
    elif as_json or not outputs:
        outputs.append(Output(FORMATS["jsonl" if as_json else "table"], PRINTED))

    try:
        with on_ray(ray), nullcontext(no_progress) if live else progress_bars() as progress:
            tally = detect_to_files(
                paths, outputs, printer=partial(click.echo, nl=False), progress=progress, **options
            )
    except KeyboardInterrupt:
        raise click.exceptions.Exit(_INTERRUPTED) from None
    if tally.videos and not live and all(output.target != PRINTED for output in outputs):
        written = ", ".join(click.format_filename(shown(output.target)) for output in outputs)
        click.echo(f"{counted(tally.shots, 'shot')} in {counted(tally.videos, 'video')}: wrote {written}")
    exit_on(tally.failures, tally.videos + len(tally.failures))


def _tell(found: "Transition", as_json: bool) -> None:
    from sbdkit.datasets.records import row_fields
    from sbdkit.writers.common import clock_time

    if as_json:
        echo_json(row_fields(found))
    else:
        score = "" if found.score is None else f"  score {found.score:.2f}"
        frames = f"frames {found.pre_frame} to {found.post_frame}"
        click.echo(f"{clock_time(found.post_time or 0)}  {found.kind:8}  {frames}{score}")

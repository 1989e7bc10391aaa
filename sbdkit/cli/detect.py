"""`sbdkit detect`."""

from typing import Any

import click

from sbdkit.cli.common import progress_bars, ray_option, workers_option
from sbdkit.cli.shot_options import TIME_HELP, shot_options
from sbdkit.core.urls import shown
from sbdkit.export.formats import FORMATS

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
@click.option("--thumbnail-size", default=480, help="Their longer side in pixels, at most.")
@shot_options
@workers_option
@ray_option
def command(
    paths: tuple[str, ...],
    targets: tuple[str, ...],
    format: str | None,
    thumbnails: str | None,
    as_json: bool,
    ray: bool | str,
    **options: Any,
) -> None:
    """Find the transitions and shots of videos.

    A PATH is a video, a folder of videos, a folder of numbered images or a URL. It may also be the JSON or
    Parquet of an earlier call, to try another threshold or format without decoding again.
    """
    from sbdkit.core.wording import counted
    from sbdkit.export.job import detect_to_files
    from sbdkit.export.outputs import PRINTED, Output
    from sbdkit.export.remote import staged_outputs
    from sbdkit.parallel import on_ray

    if format and len(targets) > 1:
        raise click.UsageError("--format is for one output; with several, write each as FORMAT:FILE")
    outputs = [Output.parse(target, format) for target in targets or ([PRINTED] if format else [])]
    if thumbnails:
        outputs.append(Output(FORMATS["thumbnails"], thumbnails))
    if as_json or not outputs:
        outputs.append(Output(FORMATS["jsonl" if as_json else "table"], PRINTED))

    staging = staged_outputs(outputs, options["workspace"].root, options["overwrite"])
    with staging as local, on_ray(ray), progress_bars() as progress:
        tally = detect_to_files(
            paths, local, printer=lambda data: click.echo(data, nl=False), progress=progress, **options
        )
    if tally.videos and all(output.target != PRINTED for output in outputs):
        written = ", ".join(click.format_filename(shown(output.target)) for output in outputs)
        click.echo(f"{counted(tally.shots, 'shot')} in {counted(tally.videos, 'video')}: wrote {written}")
    for failure in tally.failures:
        click.echo(f"Error: {failure}", err=True)
    if (total := tally.videos + len(tally.failures)) > 1 and tally.failures:
        click.echo(f"{len(tally.failures):,} of {total:,} videos failed", err=True)
    if tally.failures:
        raise click.exceptions.Exit(1)

from typing import Any

import click

from sbdkit.cli.common import (
    DETECTOR_HELP,
    echo_json,
    exit_on,
    job_options,
    progress_bars,
    run_format_option,
    threshold_option,
)


@click.command("score")
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@click.option(
    "--gt", required=True, metavar="DATASET", help="The reference: a dataset's name, or annotations."
)
@click.option(
    "-d", "--detector", "detectors", multiple=True, metavar="DETECTOR", help=f"{DETECTOR_HELP} Repeats."
)
@click.option(
    "--protocol",
    "protocols",
    multiple=True,
    default=["overlap"],
    metavar="P",
    help="overlap, trecvid, clipshots, transnet, pyscenedetect, or all. Repeats.",
)
@threshold_option
@click.option("--tolerance", type=int, help="Frames of slack, for transnet (2) and pyscenedetect (0).")
@click.option("--short-gradual", type=int, help="The longest gradual that trecvid counts as a cut (5).")
@click.option("--video", "videos", multiple=True, metavar="ID", help="Score only this video. Repeats.")
@click.option("--split", metavar="NAME", help="Score only the videos of this split.")
@click.option("--format", metavar="F", help="The format of the annotations, where it is ambiguous.")
@run_format_option
@click.option(
    "--speed/--no-speed", default=None, help="Time the detectors side by side.  [default: with -d all]"
)
@click.option("--per-video/--no-per-video", default=None, help="Print a row per video.  [default: if few]")
@job_options
def command(
    gt: str,
    protocols: tuple[str, ...],
    per_video: bool | None,
    as_json: bool,
    ray: bool | str,
    **options: Any,
) -> None:
    """Score runs and detectors against a reference.

    A RUN is a file, ours or a peer's, or the name of a stored run. Every run is filed in the workspace for
    `sbdkit report`. With no RUN and no detector, the dataset's stored runs are scored, or else `fast`.
    """
    from sbdkit.parallel import on_ray
    from sbdkit.reporting.boards import summary
    from sbdkit.scoring import PROTOCOLS, score_runs

    names = [name.lower() for name in protocols]
    with on_ray(ray), progress_bars() as progress:
        scores, failures = score_runs(
            gt, protocols=list(PROTOCOLS) if "all" in names else names, progress=progress, **options
        )
    if as_json:
        for score in scores:
            echo_json(score.to_dict())
    else:
        click.echo(summary(scores, per_video))
    exit_on(failures)

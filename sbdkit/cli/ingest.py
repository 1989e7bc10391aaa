from pathlib import Path

import click

from sbdkit.cli.common import LocalPath, progress_bars, workspace_option
from sbdkit.core.workspace import Workspace


@click.command("ingest")
@click.argument("name")
@click.argument("path", required=False, type=LocalPath(path_type=Path))
@click.option(
    "--format",
    metavar="F",
    help="Where it cannot be recognised: shots, transitions, master-shots, trecvid, clipshots, autoshot, "
    "autoshot-list, deepsbd-windows, ucf101, csv, ...",
)
@click.option(
    "--videos",
    type=LocalPath(path_type=Path),
    metavar="DIR",
    help="Where the videos are. Each is decoded, and its length compared with the labels.",
)
@click.option("--strict", is_flag=True, help="Refuse a file with a transition that cannot be right.")
@workspace_option
def command(
    name: str, path: Path | None, format: str | None, videos: Path | None, strict: bool, workspace: Workspace
) -> None:
    """Store annotations as the dataset NAME, in manifests/NAME/.

    PATH is a file or a folder in any known format. Without it, the labels are downloaded from their
    makers if the dataset's card says where; `sbdkit datasets` lists the cards.
    """
    from sbdkit.datasets.cards import card_for
    from sbdkit.datasets.ingestion import ingest
    from sbdkit.datasets.summary import Entry

    with progress_bars() as progress:
        dataset = ingest(
            name, path, format=format, videos=videos, strict=strict, workspace=workspace, progress=progress
        )
    click.echo(Entry(name, dataset, card_for(dataset, workspace)).headline())
    click.echo(f"Wrote {workspace.manifests / name}")

import click

from sbdkit.cli.common import echo_json, json_option, workspace_option
from sbdkit.core.workspace import Workspace


@click.command("datasets")
@click.argument("name", required=False)
@json_option
@workspace_option
def command(name: str | None, as_json: bool, workspace: Workspace) -> None:
    """List the datasets that are known and those that are ingested, or describe one.

    NAME may also be a path to annotations.
    """
    from sbdkit.datasets.summary import describe_dataset, details, list_datasets, overview

    entries = [describe_dataset(name, workspace)] if name else list_datasets(workspace)
    if as_json:
        for entry in entries:
            echo_json(entry.to_json())
    else:
        click.echo(details(entries[0]) if name else overview(entries))

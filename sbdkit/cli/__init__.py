"""The command line. Each command is a module that imports its heavy libraries only when it runs."""

import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from sbdkit.cli.common import LocalPath, show_warning
from sbdkit.core.errors import SbdkitError, SbdkitWarning, UsageError
from sbdkit.core.optional import optional_imports
from sbdkit.core.urls import without_secrets
from sbdkit.core.version import __version__

COMMANDS = (
    "demo",
    "detect",
    "split",
    "ingest",
    "datasets",
    "score",
    "report",
    "synth",
    "train",
    "mine",
    "review",
    "bench",
    "experiment",
)


class WrongCall(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"sbdkit.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings(action="always", category=SbdkitWarning):
            warnings.showwarning = show_warning
            try:
                with optional_imports():
                    return super().invoke(ctx)
            except click.UsageError as error:  # it may quote an argument
                if (message := without_secrets(error.format_message())) != error.format_message():
                    raise click.UsageError(message, error.ctx) from None
                raise
            except UsageError as error:
                raise WrongCall(str(error)) from error
            except SbdkitError as error:
                raise click.ClickException(str(error)) from error
            except BrokenPipeError:
                raise  # click ends quietly when the reader of our output has gone
            except OSError as error:
                cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
                raise click.ClickException(without_secrets(cause)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="sbdkit")
@click.option("--workspace", type=LocalPath(file_okay=False, path_type=Path), help="As on each command.")
@click.pass_context
def main(ctx: click.Context, workspace: Path | None) -> None:
    """Find, synthesise and score shot boundaries in video."""
    ctx.obj = workspace

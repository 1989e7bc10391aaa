"""What sbdkit raises and warns about. Every message is one line that a user can act on."""

import os
import warnings

from sbdkit.core.urls import shown, without_secrets


class SbdkitError(Exception):
    """A failure that is no bug in sbdkit. The command line prints it and exits with 1."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(without_secrets(each) if isinstance(each, str) else each for each in args))


class UsageError(SbdkitError, ValueError):
    """A wrong argument or option. The command line prints it and exits with 2."""


class InputError(SbdkitError):
    """A file that cannot be used, and why."""

    def __init__(self, path: str | os.PathLike[str], cause: str, line: int | None = None) -> None:
        self.path = without_secrets(shown(os.fspath(path)))
        self.cause = without_secrets(cause)
        super().__init__(self.path, self.cause, line)
        self.line = line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{place}: {self.cause}"


class SbdkitWarning(UserWarning):
    """Something that the user should know about, although the work went on."""


def warn(*messages: str) -> None:
    for message in messages:
        warnings.warn(without_secrets(message), SbdkitWarning, stacklevel=3)

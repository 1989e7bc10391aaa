"""What a worker sends back."""

import traceback
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar, cast

from sbdkit.core.errors import SbdkitError
from sbdkit.core.urls import without_secrets

Result = TypeVar("Result")


class WorkerError(SbdkitError):
    """An item crashed or hung its worker, or raised an error that is not one of ours."""


def as_ours(error: Exception) -> SbdkitError:
    """Any other error becomes one line, with its traceback as a note."""
    if isinstance(error, SbdkitError):
        return error
    summary = WorkerError(" ".join(f"{type(error).__name__}: {error}".split()))
    summary.add_note(without_secrets("".join(traceback.format_exception(error))))
    return summary


class Part(NamedTuple):
    """A piece of an item's work, for the parent process to do."""

    value: object
    is_end: bool = False


@dataclass(frozen=True, slots=True)
class Outcome(Generic[Result]):
    index: int  # the item's position among those given
    value: Result | None = None
    error: SbdkitError | None = None
    warnings: tuple[str, ...] = ()

    def result(self) -> Result:
        """The function's value, or its error raised here."""
        if self.error:
            raise self.error
        return cast(Result, self.value)

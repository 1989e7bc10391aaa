"""Label files from their makers' servers, checked against the card's checksums."""

from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from sbdkit.core.errors import InputError
from sbdkit.core.progress import Progress, no_progress
from sbdkit.datasets.cards import Card

TIMEOUT_SECONDS = 30


def download(card: Card, folder: Path, progress: Progress = no_progress) -> None:
    """Put the card's files into `folder`, with zip archives unpacked."""
    import pooch

    names = [PurePosixPath(urlsplit(each.url).path).name for each in card.downloads]
    # pooch logs to standard error whenever it has a file to fetch, and the library must not print.
    pooch.get_logger().addFilter(_quiet)
    try:
        for done, (each, name) in enumerate(zip(card.downloads, names, strict=True)):
            progress("Downloading", done, len(names))
            try:
                pooch.retrieve(
                    each.url,
                    f"sha256:{each.sha256}",
                    fname=name,
                    path=folder,
                    downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS),
                    processor=pooch.Unzip() if name.lower().endswith(".zip") else None,
                )
            except OSError as error:
                raise InputError(
                    each.url, f"cannot be downloaded ({_reason(error)}); {_by_hand(card)}"
                ) from error
            except ValueError as error:
                raise InputError(each.url, f"does not have the card's checksum; {_by_hand(card)}") from error
    finally:
        pooch.get_logger().removeFilter(_quiet)
    progress("Downloading", len(names), len(names))


def _quiet(_: object) -> bool:
    return False


def _reason(error: OSError) -> str:
    response = getattr(error, "response", None)
    return error.strerror or type(error).__name__ if response is None else f"HTTP {response.status_code}"


def _by_hand(card: Card) -> str:
    return f"with a copy of your own, run `sbdkit ingest {card.name} PATH`"

"""Fetching the parts of an HLS stream.

FFmpeg hands its certificate options to the playlist's connection alone, so every part is fetched here.
"""

import io
import re
import shutil
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urljoin
from urllib.request import urlopen

import av
import certifi
import requests
import urllib3

from sbdkit.core.errors import InputError
from sbdkit.core.urls import Url

_MAX_PLAYLIST_BYTES = 64 << 20
_REFERENCE = re.compile(r'^[^#\s].*?(?=\s*$)|(?<=URI=")[^"]*', re.MULTILINE)


def authorities() -> str:
    """The file of trusted certificates: the one that Python uses, or else Mozilla's."""
    return ssl.get_default_verify_paths().cafile or certifi.where()


class Fetcher:
    """PyAV's `io_open` for one stream. A bad certificate is an error, and a missing part is damage."""

    def __init__(self, stream: Url, timeout: float) -> None:
        self._stream = stream
        self._timeout = timeout
        self._session = requests.Session()
        self._has_failed = False

    def __call__(self, url: str, flags: int, options: dict[str, str]) -> Any:
        # FFmpeg goes on to the next part. PyAV keeps one error to raise, and prints any that it replaces.
        if self._has_failed:
            return io.BytesIO()
        try:
            return self._open(url, options)
        except InputError:
            self._has_failed = True
            raise

    def _open(self, url: str, options: dict[str, str]) -> Any:
        if url.startswith(("crypto+", "crypto:")):
            with self._open(url[len("crypto+") :], options) as encrypted:
                return _decrypted(encrypted, options["key"], options["iv"])
        if url.startswith("data:"):  # a key within the playlist
            with urlopen(url) as inline:
                return io.BytesIO(inline.read())
        if not url.lower().startswith(("http://", "https://")):
            raise InputError(self._stream, "its playlist refers to something that is not on the web")
        return self._get(Url(url), options)

    def _get(self, url: Url, options: dict[str, str]) -> BinaryIO:
        start, stop = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        headers = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"} if stop else {}
        with self._failures(url):
            response = self._session.get(
                url.full, headers=headers, stream=True, timeout=self._timeout, verify=authorities()
            )
        if not response.ok or (start and response.status_code != requests.codes.partial_content):
            response.close()
            raise _damage(url, "no byte ranges" if response.ok else f"status {response.status_code}")
        body = io.BufferedReader(_Body(response, lambda: self._failures(url)))
        if not (response.history and body.peek().startswith(b"#EXTM3U")):
            return body
        # FFmpeg cannot learn of the redirect, and would look for the entries beside the old address.
        with body:
            text = body.read(_MAX_PLAYLIST_BYTES + 1)
        if len(text) > _MAX_PLAYLIST_BYTES:
            raise InputError(self._stream, f"a playlist is past the limit of {_MAX_PLAYLIST_BYTES >> 20} MB")
        moved = _REFERENCE.sub(lambda entry: urljoin(response.url, entry[0]), text.decode(errors="replace"))
        return io.BytesIO(moved.encode())

    @contextmanager
    def _failures(self, url: Url) -> Iterator[None]:
        """The libraries' own messages quote the query, so they are left behind."""
        try:
            yield
        except requests.exceptions.SSLError:
            raise InputError(self._stream, f"no trusted, secure connection to {url}") from None
        except (requests.Timeout, urllib3.exceptions.TimeoutError):
            raise InputError(self._stream, f"no answer from {url} in {self._timeout:g} seconds") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            raise _damage(url, "the connection failed") from None


class _Body(io.RawIOBase):
    def __init__(self, response: requests.Response, failures: Any) -> None:
        self._response = response
        self._failures = failures

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._failures():
            data = self._response.raw.read(len(buffer), decode_content=True)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._response.close()
        super().close()


def _damage(url: Url, cause: str) -> av.InvalidDataError:
    return av.InvalidDataError(av.error.tag_to_code(b"INDA"), f"{url}: {cause}")


def _decrypted(encrypted: BinaryIO, key: str, iv: str) -> BinaryIO:
    """FFmpeg has AES as a protocol, and its `data` format hands over the bytes as they are."""
    with tempfile.TemporaryDirectory(prefix="sbdkit-") as scratch:
        path = Path(scratch, "segment")
        with path.open("wb") as file:
            shutil.copyfileobj(encrypted, file)
        with av.open(f"crypto+file:{path}", format="data", options={"key": key, "iv": iv}) as clear:
            return io.BytesIO(b"".join(map(bytes, clear.demux())))

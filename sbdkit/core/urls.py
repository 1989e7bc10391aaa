"""URLs and storage URIs: telling them from paths, and keeping their secrets out of sight."""

import re
from typing import Any, Self

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+:"  # two letters or more, or it is a drive
_URL = re.compile(f"{_SCHEME}//")
_PARTS = re.compile(
    rf"""(?P<scheme>{_SCHEME}//?)
    (?P<login>
        [^/?\#]*@
        # People paste keys with slashes unescaped. A colon that starts no port gives them away.
        | (?!\[) [^/?\#:]+ : (?!\d+(?:[/?\#]|$)) [^@]*@
        | (?:(?<=s3://)|(?<=gs://)|(?<=s3:/)|(?<=gs:/)) [^/?\#:]+ : [^@]*@
    )?
    (?P<place>[^?\#]*)
    (?P<query>.*)""",
    re.VERBOSE | re.DOTALL,
)
# One slash is what `Path` leaves of a URL that was given where a file was expected.
_IN_TEXT = re.compile(rf"(?<![A-Za-z0-9+.-]){_SCHEME}/\S*?(?=[:,.;'\")]*(?:\s|$))")


def is_url(source: object) -> bool:
    """Only text can be a URL: a `Path` is always local."""
    return isinstance(source, str) and _URL.match(source) is not None


class Url(str):
    """As text, a URL without its login and query, so that no message or result can leak them.

    Any part of a query may be a signature, so all of it is hidden. Only `full` has everything.
    """

    scheme: str  # with its slashes
    login: str  # with its @
    place: str  # the host and the path
    query: str  # with its ?, and any fragment

    def __new__(cls, text: str) -> Self:
        parts = _PARTS.fullmatch(text.full if isinstance(text, Url) else text)
        if parts is None:
            raise ValueError("not a URL")
        scheme, login, place, query = parts.groups("")
        if scheme.startswith("abfs") and ":" not in login:  # Azure names the container there
            login, place = "", login + place
        url = super().__new__(cls, scheme + place)
        url.scheme, url.login, url.place, url.query = scheme, login, place, query
        return url

    def __reduce__(self) -> tuple[Any, ...]:
        return Url, (self.full,)

    @property
    def full(self) -> str:
        """For opening it, and for nothing else."""
        return self.scheme + self.login + self.place + self.query

    @property
    def identity(self) -> str:
        """To hash: the query may choose the video, while the hash of a password could be guessed."""
        return self + self.query


def shown(place: object) -> str:
    """A path or URL, as a message may name it."""
    return str(Url(place) if isinstance(place, str) and is_url(place) else place)


def without_secrets(text: str) -> str:
    """A message with the login and query taken out of each URL in it."""
    return _IN_TEXT.sub(lambda url: str(Url(url[0])), text)

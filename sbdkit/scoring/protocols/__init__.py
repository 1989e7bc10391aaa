"""The scoring protocols, one module each."""

from dataclasses import fields

from sbdkit.core.errors import UsageError
from sbdkit.scoring.protocols.base import Protocol
from sbdkit.scoring.protocols.clipshots import ClipShots
from sbdkit.scoring.protocols.overlap import Overlap
from sbdkit.scoring.protocols.pyscenedetect import PySceneDetect
from sbdkit.scoring.protocols.transnet import TransNet
from sbdkit.scoring.protocols.trecvid import Trecvid

__all__ = ["DEFAULT_PROTOCOL", "PROTOCOLS", "Protocol", "make_protocol", "make_protocols"]

_KNOWN: tuple[type[Protocol], ...] = (Overlap, Trecvid, ClipShots, TransNet, PySceneDetect)
PROTOCOLS = {protocol.name: protocol for protocol in _KNOWN}
DEFAULT_PROTOCOL = Overlap.name
MAX_SETTING_FRAMES = 1000


def make_protocol(name: str, **settings: int | None) -> Protocol:
    return make_protocols([name], **settings)[0]


def make_protocols(names: list[str], **settings: int | None) -> list[Protocol]:
    """Each protocol takes the settings that it has. One that none of them has is a mistake."""
    for name in names:
        if name not in PROTOCOLS:
            raise UsageError(f"no protocol '{name}': use {', '.join(PROTOCOLS)}")
    given = {key: value for key, value in settings.items() if value is not None}
    for key, value in given.items():
        if not any(_has_setting(name, key) for name in names):
            others = ", ".join(name for name in PROTOCOLS if _has_setting(name, key)) or "no protocol"
            raise UsageError(f"'{key}' is a setting of {others}, not of {' or '.join(names)}")
        if not 0 <= value <= MAX_SETTING_FRAMES:
            raise UsageError(f"{key} is {value}, but must be from 0 to {MAX_SETTING_FRAMES} frames")
    return [
        PROTOCOLS[name](**{key: value for key, value in given.items() if _has_setting(name, key)})
        for name in dict.fromkeys(names)
    ]


def _has_setting(name: str, key: str) -> bool:
    return any(field.name == key for field in fields(PROTOCOLS[name]))

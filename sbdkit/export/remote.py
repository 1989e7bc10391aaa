"""Outputs whose names are storage URIs."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from sbdkit.core.urls import Url
from sbdkit.export.outputs import PLACEHOLDER, Output
from sbdkit.parallel.storage import is_storage_uri, require_vacant, staged


@contextmanager
def staged_outputs(outputs: Sequence[Output], staging: Path, overwrite: bool) -> Iterator[list[Output]]:
    """The same outputs, with a local path for each URI. They are uploaded if the block ends well."""
    with ExitStack() as stack:
        local, places = [], {}
        for output in outputs:
            if is_storage_uri(output.target):
                url = Url(output.target)
                fixed, varies, _ = url.place.partition(PLACEHOLDER)
                fixed = fixed.rpartition("/")[0] if varies else fixed
                uri = url.scheme + url.login + fixed + url.query
                if not overwrite:
                    require_vacant(uri)
                if uri not in places:
                    places[uri] = stack.enter_context(staged(uri, staging))
                output = replace(output, target=f"{places[uri]}{url.place.removeprefix(fixed)}")
            local.append(output)
        yield local

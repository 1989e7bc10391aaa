"""The review page's server, which only this machine, and only that page, can use."""

import getpass
import json
import os
import re
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

from sbdkit.core.errors import InputError, SbdkitError, UsageError
from sbdkit.mining.answers import Review
from sbdkit.mining.candidates import SHEETS_FOLDER
from sbdkit.mining.sheets import sheet_name, shown_frames
from sbdkit.video.strips import COLUMNS

_MAX_REQUEST_BYTES = 4096
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for SSH tunnels
_PAGE = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/review.css": ("review.css", "text/css; charset=utf-8"),
    "/review.js": ("review.js", "text/javascript; charset=utf-8"),
}
_GUARD_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class ReviewServer(ThreadingHTTPServer):
    """Serves at `url` during `serve_forever()`. Answers are recorded as given `by`, or the login name."""

    def __init__(self, folder: str | os.PathLike[str], *, by: str | None = None, port: int = 0) -> None:
        self.review = Review(folder)
        self.by = by or getpass.getuser()
        candidates = self.review.candidates
        self.sheets = {
            position: candidates.folder / SHEETS_FOLDER / sheet_name(item)
            for position, item in enumerate(candidates.items)
            if not item.from_labels
        }
        if not self.sheets:
            raise InputError(folder, "nothing to review: it has no candidate from an unlabelled video")
        if not (candidates.folder / SHEETS_FOLDER).is_dir():
            raise InputError(folder, f"the candidates' pictures ({SHEETS_FOLDER}/) are missing")
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UsageError(f"cannot listen on port {port}: {error.strerror}") from error

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"

    def listing(self) -> dict[str, Any]:
        candidates, answers = self.review.candidates, self.review.answers()
        rows = [
            item._asdict()
            | {
                "position": position,
                "rate": float(candidates.videos[item.video].rate or 25),
                "frames": shown_frames(item, candidates.context(item)),
                "answer": answers[position]._asdict() if position in answers else None,
            }
            for position, item in enumerate(candidates.items)
            if position in self.sheets
        ]
        return {"name": candidates.name, "by": self.by, "columns": COLUMNS, "candidates": rows}


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):  # the browser has moved on
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """The library does not print."""

    def do_GET(self) -> None:
        if not self._is_from_own_page():
            return self._refuse(HTTPStatus.FORBIDDEN, "only the review page may ask")
        if self.path in _PAGE:
            name, media_type = _PAGE[self.path]
            return self._send((files(__package__) / "page" / name).read_bytes(), media_type)
        if self.path == "/candidates":
            return self._send_json(self.server.listing())
        match = re.fullmatch(r"/frames/([0-9]{1,9})\.jpg", self.path)
        sheet = self.server.sheets.get(int(match[1])) if match else None
        # A candidates folder may come from someone else, so no link may lead out of it.
        if sheet and sheet.is_file() and not (sheet.is_symlink() or sheet.parent.is_symlink()):
            return self._send(sheet.read_bytes(), "image/jpeg")
        return self._refuse(HTTPStatus.NOT_FOUND, "not found")

    def do_POST(self) -> None:
        if not self._is_from_own_page() or self.headers.get_content_type() != "application/json":
            return self._refuse(HTTPStatus.FORBIDDEN, "only the review page may answer")
        if self.path not in ("/answer", "/undo"):
            return self._refuse(HTTPStatus.NOT_FOUND, "not found")
        try:
            request = self._read_request()
            position = (
                self._answer(request) if self.path == "/answer" else self.server.review.undo(self.server.by)
            )
            answer = None if position is None else self.server.review.answers().get(position)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except (SbdkitError, OSError) as error:
            return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        return self._send_json({"position": position, "answer": answer and answer._asdict()})

    def _is_from_own_page(self) -> bool:
        """The host's name counts too, since another site can point its own at the loopback address."""
        host = self.headers.get("Host", "")
        return (
            _OWN_HOST.fullmatch(host) is not None
            and self.headers.get("Origin") in (None, f"http://{host}")
            and self.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
        )

    def _read_request(self) -> Any:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= _MAX_REQUEST_BYTES:
            raise UsageError(f"a request may have {_MAX_REQUEST_BYTES} bytes at most")
        return json.loads(self.rfile.read(length))

    def _answer(self, request: dict[str, Any]) -> int:
        position, (pre_frame, post_frame) = int(request["position"]), map(int, request["ends"])
        self.server.review.answer(position, request["verdict"], self.server.by, (pre_frame, post_frame))
        return position

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(reason.encode(errors="replace"), "text/plain; charset=utf-8", status)

    def _send_json(self, fields: dict[str, Any]) -> None:
        self._send(json.dumps(fields).encode(), "application/json")

    def _send(self, body: bytes, media_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        for name, value in {
            "Content-Type": media_type,
            "Content-Length": len(body),
            **_GUARD_HEADERS,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

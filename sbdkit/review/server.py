"""The review's server, which only this machine, and only its own page, can use."""

import base64
import getpass
import hashlib
import json
import re
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import uvicorn
from pydantic import TypeAdapter
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from sbdkit import web
from sbdkit.core.errors import SbdkitError, UsageError
from sbdkit.core.overwriting import relative_path
from sbdkit.core.wording import counted
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.jobs.outputs import write_outputs
from sbdkit.mining.answers import Review
from sbdkit.mining.edits import LOG_VERSION, Edit
from sbdkit.review.pictures import THUMBNAIL_SIDE, largest_change
from sbdkit.review.results import corrected_run, save_dataset
from sbdkit.review.session import Json, Session, StaleError
from sbdkit.writers.formats import FORMATS, format_named
from sbdkit.writers.thumbnails import jpeg

MAX_REQUEST_BYTES = 8_000_000  # a check of 250,000 transitions at once
_PAGE = Path(__file__).with_name("page")
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for SSH tunnels
_STRETCHES = TypeAdapter(list[tuple[int, int, int]])


class ReviewServer:
    """Serves at `url` during `serve_forever()`, until `shutdown()`. Use it as a context manager.

    Args:
        review: From `open_review`.
        by: The name that the page starts with. By default the login name.
        port: On 127.0.0.1. By default any free one.
        workspace: Where datasets are saved. By default `SBDKIT_WORKSPACE`, or the current folder.
    """

    def __init__(
        self, review: Review, *, by: str | None = None, port: int = 0, workspace: WorkspaceLike = None
    ) -> None:
        self.session, self.by = Session(review), by or getpass.getuser()
        self._workspace = Workspace.find(workspace)
        self._exported: list[Path] = []
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise UsageError(f"cannot listen on port {port}: {error.strerror}") from error
        # Accepted connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = self._socket.getsockname()
        self.url = f"http://127.0.0.1:{self.address[1]}/"
        routes = [
            Route("/api/review", self._endpoint(self._overview)),
            *(self._route(each, "GET") for each in ("video", "frame", "thumbnail", "cut", "media", "file")),
            *(self._route(each, "POST") for each in ("state", "edit", "claim", "export")),
            Mount("/web", StaticFiles(directory=web.FOLDER)),
            Mount("/", StaticFiles(directory=_PAGE, html=True)),
        ]
        options: Json = {"log_config": None, "log_level": "critical", "lifespan": "off", "ws": "none"}
        app = _OwnPageOnly(Starlette(routes=routes))
        self._server = uvicorn.Server(uvicorn.Config(app, timeout_graceful_shutdown=1, **options))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
        self.session.close()

    def serve_forever(self) -> None:
        with suppress(SbdkitError, OSError, IndexError):  # the page will ask again, and be told
            self.session.pictures(self._overview({})["first"])  # its index grows while the browser starts
        self._server.run([self._socket])

    def shutdown(self) -> None:
        self._server.should_exit = True

    def _route(self, name: str, method: str) -> Route:
        return Route(f"/api/{{epoch}}/{name}", self._endpoint(getattr(self, f"_{name}")), methods=[method])

    def _endpoint(self, work: Callable[[Json], Json | Response]) -> Callable[[Request], Awaitable[Response]]:
        def answer(epoch: str | None, asked: Json | bytes) -> Response:
            try:
                self.session.refresh(epoch)
                result = work(asked if isinstance(asked, dict) else json.loads(asked))
            except StaleError as error:
                return _refusal(error, 409 if epoch == self.session.epoch else 410)
            except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
                return _refusal(error, 400)
            except (SbdkitError, OSError) as error:
                return _refusal(error, 422)
            if isinstance(result, Response):
                return result
            return Response(json.dumps(result, separators=(",", ":")), media_type="application/json")

        async def endpoint(request: Request) -> Response:
            asked = await request.body() if request.method == "POST" else dict(request.query_params)
            return await run_in_threadpool(answer, request.path_params.get("epoch"), asked)

        return endpoint

    def _overview(self, _: Json) -> Json:
        candidates = self.session.review.candidates
        first = next((item.video for item in candidates.items if not item.from_labels), None)
        return {
            "epoch": self.session.epoch,
            "name": candidates.name,
            "folder": str(candidates.folder),
            "by": self.by,
            "videos": self.session.ids,
            "isMined": first is not None,
            "first": 0 if first is None else self.session.ids.index(first),
            "formats": {name: each.endings[0] for name, each in FORMATS.items()},
        }

    def _video(self, asked: Json) -> Json:
        return self.session.describe(int(asked["video"]))

    def _frame(self, asked: Json) -> Response:
        pixels = self.session.pictures(int(asked["video"])).frame(self._number(asked, "frame"))
        return Response(jpeg(pixels), media_type="image/jpeg")

    def _thumbnail(self, asked: Json) -> Response:
        pictures = self.session.pictures(int(asked["video"]))
        pixels = pictures.thumbnail(self._number(asked, "frame"), int(asked["slack"]))
        return Response(jpeg(pixels, THUMBNAIL_SIDE), media_type="image/jpeg")

    def _cut(self, asked: Json) -> Json:
        ends = (self._number(asked, name) for name in ("pre", "post"))
        return {"frame": largest_change(self.session.pictures(int(asked["video"])), *ends)}

    def _number(self, asked: Json, name: str) -> int:
        video = self.session.review.video(self.session.video_id(int(asked["video"])))
        if not 0 <= (frame := int(asked[name])) < (video.frames or 0):
            raise UsageError(f"'{video.id}' has no frame {frame}")
        return frame

    def _media(self, asked: Json) -> Response:
        path = self.session.playable_file(int(asked["video"]))
        return FileResponse(path, media_type="video/mp4") if path else Response(status_code=404)

    def _file(self, asked: Json) -> Response:
        path = self._exported[int(asked["number"])]
        return FileResponse(path, media_type="application/octet-stream", filename=path.name)

    def _state(self, asked: Json) -> Json:
        with self.session.lock:
            is_news = asked.get("token") != self.session.token
            state = self.session.state(int(asked["video"]), str(asked["by"])) if is_news else None
            return {"state": state, "claims": [each._asdict() for each in self.session.claims(asked["by"])]}

    def _edit(self, asked: Json) -> Json:
        edit = Edit.of({**asked["edit"], "by": asked["by"], "format_version": LOG_VERSION})
        with self.session.lock:
            self.session.video_id(place := int(asked["video"]))
            self.session.edit(str(asked["token"]), edit)
            return self.session.state(place, edit.by)

    def _claim(self, asked: Json) -> Json:
        return {"taken": self.session.claim(str(asked["by"]), _STRETCHES.validate_python(asked["options"]))}

    def _export(self, asked: Json) -> Json:
        """The page names no path: files go to the review's own folder."""
        review = Review(self.session.review.candidates.folder)  # its own, since this may take minutes
        review.moved = self.session.review.moved
        if asked["to"] == "dataset":
            return {"message": str(save_dataset(review, str(asked["name"]), workspace=self._workspace))}
        video = self.session.video_id(int(asked["video"]))
        run = corrected_run(review, [video], workspace=self._workspace)
        folder, shots = review.candidates.folder.absolute() / "exports", len(run.videos[0].shots)
        if asked["to"] == "clips":
            from sbdkit.jobs.splitting import split

            clips = split(run, folder / "clips")
            return {"message": f"Wrote {counted(len(clips), 'clip')} in {folder / 'clips'}"}
        chosen = format_named(asked["to"])
        ending = chosen.endings[0]
        name = "thumbnails" if ending == "/" else relative_path(video) + "-" * (ending[0] != ".") + ending
        write_outputs(run, f"{chosen.name}:{folder / name}")
        self._exported.append(folder / name)
        number = None if ending == "/" or chosen.name == "html" else len(self._exported) - 1
        return {"message": f"Wrote {counted(shots, 'shot')} to {folder / name}", "file": number}


def _refusal(cause: object, status: int) -> Response:
    return PlainTextResponse(str(cause).encode(errors="replace"), status)


class _OwnPageOnly:
    """Refuses other origins, and other host names, since a site can point its own at the loopback address."""

    def __init__(self, app: Starlette) -> None:
        self._app = app
        (imports,) = re.findall(r'"importmap">(.*?)</', (_PAGE / "index.html").read_text(encoding="utf-8"))
        digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
        policy = f"default-src 'self'; script-src 'self' 'sha256-{digest}'; img-src 'self' data:"
        self._headers = {
            "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        app: Any = self._refusal(Headers(scope=scope), scope["method"]) or self._app
        await app(scope, receive, send_guarded)

    def _refusal(self, headers: Headers, method: str) -> Response | None:
        host, is_post = headers.get("Host", ""), method == "POST"
        if (
            not _OWN_HOST.fullmatch(host)
            or headers.get("Origin") not in (None, f"http://{host}")
            or headers.get("Sec-Fetch-Site") not in (None, "none", "same-origin")
            or (is_post and headers.get("Content-Type") != "application/json")
        ):
            return _refusal("only the review page may ask", 403)
        if is_post and int(headers.get("Content-Length", MAX_REQUEST_BYTES + 1)) > MAX_REQUEST_BYTES:
            return _refusal(f"a request must state its length, of {MAX_REQUEST_BYTES:,} bytes at most", 413)
        return None

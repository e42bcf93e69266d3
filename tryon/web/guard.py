"""What the server lets in, and how long it keeps it."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse

LARGEST_FILE = 100_000_000
LARGEST_UPLOAD = 300_000_000  # of several files at once
STORED_BYTES = 2_000_000_000
KEPT_SECONDS = 1800
_LARGEST_MESSAGE = 1_000_000
_UPLOADS = ("/gradio_api/upload", "/gradio_api/component_server")  # the brush sends its layers through the second
# Gradio also has a proxy, a screen recorder, a run history and more.
_USED = re.compile(
    r"/gradio_api/(queue/|call/|file=(?!\w+://)|upload|component_server|heartbeat/|info|cancel|reset|app_id|startup-events|openapi)"
)
# So that the page can load nothing from, and send nothing to, anywhere else.
_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'"


class Store:
    """The folder of uploads and results, each in a subfolder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.size, self._swept = folder, 0, 0.0

    def sweep(self) -> None:
        """Deletes what is old, and measures the rest; at most once in a few seconds."""
        if time.monotonic() < self._swept + 5:
            return
        self._swept, self.size, oldest = time.monotonic(), 0, time.time() - KEPT_SECONDS
        for entry in self.folder.iterdir():
            with suppress(OSError):  # the server's threads come and go here too
                files = [path.stat() for path in (entry, *entry.glob("*"))]
                if max(one.st_mtime for one in files) > oldest:
                    self.size += sum(one.st_size for one in files)
                else:
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


class Guard:
    """ASGI middleware."""

    def __init__(self, app: Any, store: Store) -> None:
        self.app, self.store = app, store

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        async def with_policy(message: Any) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", _POLICY)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (PlainTextResponse(*refusal) if refusal else self.app)(scope, receive, with_policy)

    def _refusal(self, scope: dict[str, Any]) -> tuple[str, int] | None:
        path, headers = scope["path"], Headers(scope=scope)
        if path.startswith("/gradio_api/") and not _USED.match(path):
            return "Not found.", 404
        if scope["method"] != "POST":
            return None
        if headers.get("sec-fetch-site") == "cross-site":
            return "Another site's page may not use this one.", 403
        if "transfer-encoding" in headers:
            return "Say how long the request is.", 411
        size, largest = (
            int(headers.get("content-length", 0)),
            LARGEST_UPLOAD if path.startswith(_UPLOADS) else _LARGEST_MESSAGE,
        )
        if size > largest:
            return f"The request is over {largest // 10**6} MB. Send fewer or smaller files.", 413
        self.store.sweep()
        if self.store.size + size > STORED_BYTES:
            return "The fitting room is full. Try again later.", 507
        self.store.size += size
        return None

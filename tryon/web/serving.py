"""Starting the server, and leaving nothing behind when it stops."""

import os
import shutil
import signal
import socket
import threading
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import NoReturn
from unittest.mock import patch

from filelock import FileLock, Timeout

from tryon.errors import TryOnError
from tryon.kinds import STAGES
from tryon.spec import load_spec

QUEUE = 64  # requests that may wait
_PREFIX = "tryon-serve-"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def serve(
    specs: Sequence[str] | None = None,
    host: str = "127.0.0.1",
    port: int = 7860,
    device: str = "auto",
    precision: str = "auto",
) -> None:
    """Until it is interrupted or terminated."""
    specs = specs or list(dict.fromkeys(["vii", *STAGES]))
    for spec in specs:
        load_spec(spec)
    _require_free(host, port)
    stop = threading.Event()
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & {*dir(signal)}:
        signal.signal(getattr(signal, name), lambda *_: stop.set())
    _remove_leftovers()
    with TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as root, FileLock(Path(root, "lock")):
        (folder := Path(root, "files").resolve()).mkdir()
        os.environ.update(GRADIO_TEMP_DIR=str(folder), GRADIO_ANALYTICS_ENABLED="False", HF_HUB_DISABLE_TELEMETRY="1")
        with patch("gradio.processing_utils.async_ssrf_protected_download", _refuse_download):
            _run(specs, host, port, folder, stop, device, precision)


def _run(specs: Sequence[str], host: str, port: int, folder: Path, stop: threading.Event, *runtime: str) -> None:
    """Gradio reads its folder's name when it is imported."""
    import gradio as gr
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from tryon.web.api import add_api
    from tryon.web.guard import LARGEST_FILE, Guard, Store
    from tryon.web.page import STYLE, add_page
    from tryon.web.room import Room

    room, store = Room(specs, folder, *runtime), Store(folder)
    with gr.Blocks(title="tryon", analytics_enabled=False) as page:
        add_page(room)
        add_api(room)
    # Another site could point a name of its own at this machine.
    names = ["127.0.0.1", "localhost", "[::1]"] if host in _LOOPBACK else ["*"]
    middleware = [Middleware(TrustedHostMiddleware, allowed_hosts=names), Middleware(Guard, store=store)]
    address = page.queue(max_size=QUEUE, api_open=False).launch(
        server_name=f"[{host}]" if ":" in host else host,
        server_port=port,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        run_history=False,
        enable_monitoring=False,
        max_file_size=LARGEST_FILE,
        state_session_capacity=1000,
        app_kwargs={"middleware": middleware},
        theme=gr.themes.Default(font=[gr.themes.Font("system-ui")], font_mono=[gr.themes.Font("monospace")]),
        css=STYLE,
        footer_links=["api"],
        prevent_thread_lock=True,
        quiet=True,
    )[1]
    print(f"The fitting room is at {address} until you press Ctrl+C.", flush=True)
    while not stop.wait(5):
        store.sweep()
    page.close(verbose=False)


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise TryOnError(f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host.") from error


def _remove_leftovers() -> None:
    """Of a server that was killed, and so no longer holds its lock."""
    for lock in Path(gettempdir()).glob(f"{_PREFIX}*/lock"):
        try:
            with FileLock(lock, blocking=False):
                shutil.rmtree(lock.parent, ignore_errors=True)
        except Timeout, OSError:
            continue


async def _refuse_download(*_: object, **__: object) -> NoReturn:
    """Gradio would fetch a URL that is given for a file, whatever its size."""
    from gradio import Error

    raise Error("Upload the photo itself. This server fetches nothing.", print_exception=False)

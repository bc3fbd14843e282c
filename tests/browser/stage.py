"""A card of this process in a bare page with Lab's theme: far cheaper than starting Lab."""

import json
from base64 import b64decode, b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from ipywidgets.widgets.widget import _instances
from jupyterlab.commands import get_app_dir

from tests.browser.chromium import new_page

PAGE = Path(__file__).with_name("stage.html")
THEMES = Path(get_app_dir()) / "themes" / "@jupyterlab"


class Stage(ThreadingHTTPServer):
    def __init__(self, browser):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.errors, self.card, self.outbox = [], None, SimpleQueue()
        self.page = new_page(browser, self.errors)

    def __enter__(self):
        Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.page.context.close()
        self.outbox.put(None)
        self.shutdown()
        self.server_close()

    def show(self, card, theme="light", width=1100):
        """Put `card` on the page in place of the last one, and give its locator."""
        self.outbox.put(None)
        self.card, self.outbox = card, SimpleQueue()
        outbox = self.outbox
        card._send = lambda message, buffers=None: outbox.put(_packed(message, buffers))
        card.refresh()
        card.send_state()
        self.page.set_viewport_size({"width": width, "height": 1000})
        self.page.goto(f"http://127.0.0.1:{self.server_port}/?{theme}")
        self.page.wait_for_selector(".pgm-card .pgm-body", state="attached")
        return self.page.locator(".pgm-card")


def _packed(message, buffers):
    encoded = [b64encode(buffer).decode() for buffer in buffers or ()]
    return json.dumps(message | {"buffers": encoded}, allow_nan=False)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        route, _, name = self.path.partition("?")
        if route == "/messages":
            self._reply(b"", "text/event-stream")
            for message in iter(self.server.outbox.get, None):
                self.wfile.write(f"data: {message}\n\n".encode())
        elif route == "/library":
            self._reply(_instances[name].script, "application/gzip")
        elif route == "/theme":
            self._reply((THEMES / f"theme-{name}-extension/index.css").read_bytes(), "text/css")
        else:
            self._reply(PAGE.read_bytes(), "text/html")

    def do_POST(self):
        content, buffers = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            self.server.card._handle_custom_msg(content, list(map(b64decode, buffers)))
        except Exception as error:
            self.server.errors.append(repr(error))
            raise
        finally:
            self._reply(b"", "text/plain")

    def log_message(self, *arguments):
        pass

    def _reply(self, body, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)

"""Servers on this machine."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(handler):
    """Gives its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def listener(location=None):
    """Gives its URL, and a list of all who connect. It redirects to `location`."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def setup(self):
            heard.append(self.client_address)
            super().setup()

        def do_GET(self):
            self.send_response(302 if location else 404)
            self.send_header("Location", location or "")
            self.end_headers()

    with serving(Handler) as url:
        yield url, heard

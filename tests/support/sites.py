"""A publisher's web server on loopback, which serves files as a static host does."""

import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path, self.server.fallback)
        status, headers, body = page if isinstance(page, tuple) else (200, {}, page)
        body = body.encode() if isinstance(body, str) else body
        if not isinstance(page, tuple):
            headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()}"', "Content-Length": len(body)}
            if self.headers["If-None-Match"] == headers["ETag"]:
                status, headers, body = 304, {}, b""
        self.server.requests.append((self.path, status))
        self.server.headers.append(dict(self.headers))
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [body] if isinstance(body, bytes) else body:
                self.wfile.write(piece)

    def log_message(self, *_):
        pass


@contextmanager
def serve_site(pages=(), tls=None):
    """`pages` maps a path to its content, or to (status, headers, content or pieces of it)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.host}"
        server.pages, server.fallback = dict(pages), (404, {}, "Not found")
        server.requests, server.headers = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

"""A real RFC 3161 timestamp authority: openssl behind a web server on loopback."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

_CONFIG = """
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = {digests}
ess_cert_id_alg = sha256
[signer]
extendedKeyUsage = critical,timeStamping
"""
_NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


class Authority:
    def __init__(self, folder, digests="sha256"):
        if not shutil.which("openssl"):
            pytest.skip("openssl is not on PATH")
        self.folder, self.root = folder, folder / "root.pem"
        (folder / "tsa.cnf").write_text(_CONFIG.format(digests=digests))
        (folder / "serial").write_text("01")
        self.openssl(f"req -x509 {_NEW_KEY} -keyout root.key -out root.pem -subj /CN=Test-Root")
        self.openssl(f"req {_NEW_KEY} -keyout signer.key -out signer.csr -subj /CN=Test-Authority")
        self.openssl(
            "x509 -req -in signer.csr -CA root.pem -CAkey root.key -set_serial 2 "
            "-extfile tsa.cnf -extensions signer -out signer.pem"
        )

    def openssl(self, arguments):
        command = ["openssl", *arguments.split()]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def reply(self, request, chain=""):
        """`chain` is PEM text: further certificates to include, in that order."""
        (self.folder / "chain.pem").write_text(chain)
        (self.folder / "request.tsq").write_bytes(request)
        more = " -chain chain.pem" if chain else ""
        return self.openssl("ts -reply -config tsa.cnf -queryfile request.tsq" + more)

    @contextmanager
    def serving(self):
        """Yields its URL. Any other path on the server answers 404."""
        authority = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = self.rfile.read(int(self.headers["Content-Length"]))
                if (self.path, self.headers["Content-Type"]) != (
                    "/tsr",
                    "application/timestamp-query",
                ):
                    return self.send_error(404)
                self.send_response(200)
                self.end_headers()
                self.wfile.write(authority.reply(request))

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/tsr"
            finally:
                server.shutdown()

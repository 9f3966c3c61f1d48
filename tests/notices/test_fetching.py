"""Notices from real web servers on loopback."""

import ipaddress
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.scan_text import marked, notice_of
from ward_plugins import WardError, scan_index
from ward_plugins.notices import fetching
from ward_plugins.notices.notice import WELL_KNOWN_PATH
from ward_plugins.notices.saved import receive, remove_notice, save_notice, saved_notices


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.now(UTC), timedelta(1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, path = serialization.Encoding.PEM, tmp_path_factory.mktemp("tls") / "site.pem"
    path.write_bytes(
        made.add_extension(loopback, False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path)
        with suppress(OSError):
            if callable(page):
                return page(self.wfile)
            self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
            if isinstance(page, str):
                self.send_header("Location", page)
            self.end_headers()
            if hasattr(page, "to_json"):
                self.wfile.write(page.to_json().encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site(certificate, monkeypatch):
    """Starts servers. In `pages`, a notice is served, a string redirects and a function writes."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("no_proxy", "*")
    with ExitStack() as cleanup:

        def start(scheme="https"):
            server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            if scheme == "https":
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(certificate)
                server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = f"{scheme}://127.0.0.1:{server.server_port}"
            server.pages, server.requests = {}, []
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            cleanup.callback(server.shutdown)
            return server

        yield start


def add(source):
    (received,) = receive(source)
    if isinstance(received, WardError):
        raise received
    return save_notice(received)


def test_a_notice_from_its_sites_well_known_url_is_verified(site):
    own = site()
    own.pages = {WELL_KNOWN_PATH: "/moved.json", "/moved.json": notice_of("acme", scope=[own.url])}
    assert add(own.url).origins == (own.url + WELL_KNOWN_PATH,)
    assert [f.verified for f in scan_index([marked(1)]).findings] == [True]
    assert len(own.requests) == 3  # a scan does not fetch saved notices again


@pytest.mark.parametrize("flaw", ["http", "path", "query", "no scope", "another's scope"])
def test_other_origins_are_not_verified(site, flaw):
    own, rival = site("http" if flaw == "http" else "https"), site()
    scope = {"no scope": [], "another's scope": [own.url, rival.url]}.get(flaw, [own.url])
    path = {"path": "/uploads/ward.json", "query": f"{WELL_KNOWN_PATH}?token=secret"}.get(flaw)
    own.pages[path or WELL_KNOWN_PATH] = notice_of("acme", scope=scope)
    saved = add(own.url + (path or ""))
    assert not saved.verified and "secret" not in saved.origins[0]
    assert rival.requests == []


def test_a_notice_for_two_sites_is_verified_once_both_have_served_it(site):
    one, two = site(), site()
    one.pages = two.pages = {WELL_KNOWN_PATH: notice_of("acme", scope=[one.url, two.url])}
    assert [add(each.url).verified for each in (one, two)] == [False, True]
    assert len(saved_notices()) == 1


def test_only_the_same_origin_replaces_a_notice(site):
    own, impostor = site(), site()
    for contact in ("old", "new"):
        own.pages[WELL_KNOWN_PATH] = notice_of("acme", contact=contact, scope=[own.url])
        add(own.url)
    impostor.pages[WELL_KNOWN_PATH] = notice_of("acme", contact="fake", scope=[own.url])
    fake = add(impostor.url)
    kept = {(saved.notice.contact, saved.verified) for saved in saved_notices().values()}
    assert kept == {("new", True), ("fake", False)}
    with pytest.raises(WardError, match="Give one's id"):
        remove_notice("acme")
    assert remove_notice(fake.id).contact == "fake"


def endless(output):
    output.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while True:
        output.write(b" " * 4096)


def dripping(output):
    output.write(b"HTTP/1.0 200 OK\r\nX-Slow: ")
    while True:
        output.write(b"x")
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (None, "answered 404"),
        (WELL_KNOWN_PATH, "more than 3 times"),
        (endless, "too large"),
        (dripping, "no answer in"),
        (lambda output: output.write(b"HTTP/1.0 200 OK\r\n\r\n<html>"), "not JSON"),
        (lambda output: output.write(b"nonsense"), "Cannot fetch"),
    ],
)
def test_a_faulty_server_gives_one_clear_error(site, monkeypatch, page, cause):
    if page is dripping:
        monkeypatch.setattr(fetching, "TIMEOUT", 0.5)
    server = site("http")
    server.pages[WELL_KNOWN_PATH] = page
    with pytest.raises(WardError, match=cause):
        add(server.url)


def test_redirects_neither_leave_the_site_nor_give_up_https(site):
    own, other = site(), site()
    for target, cause in ((other.url, "another site"), (own.url.replace("s:", ":"), "to http")):
        own.pages[WELL_KNOWN_PATH] = target
        with pytest.raises(WardError, match=cause):
            add(own.url)
    assert other.requests == []


def test_an_untrusted_certificate_or_a_password_is_refused(site, monkeypatch):
    own = site()
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(WardError, match=r"(?i)certificate"):
        add(own.url)
    with pytest.raises(WardError, match="no user name or password"):
        add(own.url.replace("//", "//me:secret@"))
    assert own.requests == []

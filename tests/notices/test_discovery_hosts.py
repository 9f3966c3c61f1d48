"""The guard on hosts. Resolver and transport are replaced, so even a broken guard sends nothing."""

import asyncio
import socket
import ssl
import subprocess
from types import SimpleNamespace

import httpx
import pytest

from support.sites import serve_site
from ward_plugins import WardError
from ward_plugins.notices.discovery import discover, hosts, web

PUBLIC = "93.184.216.34"
PRIVATE = [
    *("127.0.0.1", "10.1.2.3", "172.16.0.9", "192.168.1.1", "169.254.7.7", "100.64.0.1"),
    *("0.0.0.0", "224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1"),
    *("::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::1"),
]


@pytest.fixture
def network(monkeypatch):
    fake = SimpleNamespace(names={}, pages={}, lookups=[], sent=[], proxies=[], inside=0, peak=0)

    def resolve(host, _):
        fake.lookups.append(host)
        return fake.names.get(host, [PUBLIC])

    async def respond(request):
        fake.sent.append(request)
        fake.inside += 1
        fake.peak = max(fake.peak, fake.inside)
        await asyncio.sleep(0.002)
        fake.inside -= 1
        status, headers, body = fake.pages.get(request.url.path, (404, {}, b""))
        return httpx.Response(status, headers=headers, stream=httpx.ByteStream(body))

    def open_transport(_, proxy):
        fake.proxies.append(proxy)
        return httpx.MockTransport(respond)

    def forbidden(*_, **__):
        pytest.fail("the real network was reached for")

    monkeypatch.setattr(hosts, "resolve", resolve)
    monkeypatch.setattr(web, "open_transport", open_transport)
    monkeypatch.setattr(web, "getproxies", dict)
    monkeypatch.setattr(web.Web, "_trust", None)
    monkeypatch.setattr(socket, "getaddrinfo", forbidden)
    monkeypatch.setattr(asyncio.BaseEventLoop, "create_connection", forbidden)
    return fake


def test_a_request_goes_by_https_to_the_address_that_was_checked(network):
    urls = ["http://me:hush@News.example/a", "https://news.example./b", "https://news.example:443"]
    assert discover(urls).sites == 1
    assert str(network.sent[0].url) == f"https://{PUBLIC}/robots.txt"
    for request in network.sent:
        assert request.headers["host"] == request.extensions["sni_hostname"] == "news.example"
        assert "authorization" not in request.headers


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_is_not_contacted_by_number_or_by_name(network, address):
    network.names["news.example"] = [PUBLIC, address]
    literal = f"[{address}]" if ":" in address else address
    found = discover(["https://news.example/a", f"https://{literal}/a"])
    assert (network.sent, found.sites, len(found.skipped)) == ([], 0, 2)


@pytest.mark.parametrize(
    "url",
    [
        "https://localhost/",
        "https://wiki/",
        "https://wiki.corp.internal/",
        "https://2130706433/",
        "https://0x7f.1/",
        "https://news.example@127.0.0.1/",
        "https://[fe80::1%25eth0]/",
        "http://news.example:8080/",
        "ftp://news.example/",
        "https://news.example:99999/",
        "https://bad\x1bname.example/",
    ],
)
def test_other_sources_are_not_even_looked_up(network, url):
    assert discover([url]).sites == 0 and not network.lookups and not network.sent


@pytest.mark.parametrize(
    "elsewhere", ["https://inside.example/x", "https://10.1.2.3/x", "http://other.example/x"]
)
def test_redirects_and_licence_links_are_checked_too(network, elsewhere):
    network.names["inside.example"] = ["10.1.2.3"]
    network.pages["/robots.txt"] = (200, {}, f"License: {elsewhere}".encode())
    network.pages["/.well-known/ward.json"] = (301, {"Location": elsewhere}, b"")
    assert len(discover(["https://news.example/"]).problems) == 2
    assert {request.headers["host"] for request in network.sent} == {"news.example"}


def test_a_redirect_to_another_public_host_is_followed(network):
    network.pages["/.well-known/tdmrep.json"] = (301, {"Location": "//cdn.example/t"}, b"")
    network.pages["/t"] = (200, {}, b'[{"location": "/", "tdm-reservation": 1}]')
    found = discover(["https://news.example/"])
    assert found.declared("http://news.example/a")[0].opts_out
    assert not found.declared("https://cdn.example/a")


def test_what_an_allowed_host_served_is_not_used_once_it_is_not_allowed(network):
    network.names["news.example"] = ["10.1.2.3"]
    assert discover(["https://news.example/"], allow_hosts=["News.example"]).sites == 1
    assert discover(["https://news.example/"], allow_hosts=["news.example:8443"]).sites == 0


def test_sites_that_share_a_server_take_turns(network):
    assert discover(f"https://blog{number}.example/" for number in range(20)).sites == 20
    assert (len(network.sent), network.peak) == (60, 2)


def test_a_proxy_is_given_the_name_once_that_is_checked(network, monkeypatch):
    monkeypatch.setattr(web, "getproxies", lambda: {"https": "proxy.example:3128"})
    monkeypatch.setattr(web, "proxy_bypass", lambda _: False)
    network.names["inside.example"] = ["10.1.2.3"]
    discover(["https://news.example/", "https://inside.example/"])
    assert {request.url.host for request in network.sent} == {"news.example"}
    assert set(network.proxies) == {"http://proxy.example:3128"}


@pytest.mark.parametrize("entry", ["https://wiki", "*", "*.example", "wiki/news", "wiki:x", ""])
def test_a_malformed_host_to_allow_is_refused(network, entry):
    with pytest.raises(WardError, match="HOST:PORT"):
        discover([], allow_hosts=[entry])


def test_the_certificate_must_be_for_the_name(tmp_path, monkeypatch):
    pem = tmp_path / "site.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    make += " -addext subjectAltName=DNS:news.example -keyout site.pem -out site.pem"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    monkeypatch.setattr(web, "getproxies", dict)
    monkeypatch.setattr(hosts, "resolve", lambda *_: ["127.0.0.1"])
    # Were a name to get past the resolver above, it would end on this server as well.
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: look_up("127.0.0.1", *a, **k))
    with serve_site(tls=tls) as site:
        names = [f"{name}.example:{site.server_port}" for name in ("news", "other")]
        [problem] = discover([f"https://{name}/" for name in names], allow_hosts=names).problems
    assert "other.example" in problem and "CERTIFICATE_VERIFY_FAILED" in problem
    assert {headers["Host"] for headers in site.headers} == {names[0]}

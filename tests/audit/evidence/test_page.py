import html
import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.audits import ListProposer, Quoter, articles
from ward_plugins import EditMarker, WardAuditor, Watermarker
from ward_plugins.audit.report.page import _odds
from ward_plugins.connect import Citation, Provenance, Reply
from ward_plugins.documents import Document

MARKUP = (
    '</blockquote></title>"><script>document.title = "ran"</script><img src="/loaded">'
    "<style>body { display: none }</style><a href=/away>{{ 7 * 7 }}</a> &amp; <!--"
)
HOSTILE = f"{MARKUP} \u202eesrever\x00\x1b[2J\U000e0041 {'W' * 300} می\u200cروم"
SHOWN = f"{MARKUP} ⟨U+202E⟩esrever⟨U+0000⟩⟨U+001B⟩[2J⟨U+E0041⟩ {'W' * 300} می\u200cروم"

# Reads what the browser made of the page at the width of a phone.
PROBE = """<!doctype html><meta charset="utf-8"><h1 id="host">Notebook</h1>NOTEBOOK
<iframe id="phone" src="report.html" width="340" height="600"></iframe>
<iframe id="injected" src="injected.html"></iframe><pre id="seen"></pre><script>
onload = () => {
  const page = phone.contentDocument, all = name => [...page.querySelectorAll(name)];
  const box = name => page.querySelector(name).getBoundingClientRect();
  seen.textContent = JSON.stringify({
    titles: [page.title, injected.contentDocument.title],
    foreign: all("script, img, body style, a:not([href^='#'])").length,
    brokenLinks: all("a").filter(link => !page.querySelector(link.hash)).length,
    answers: all("blockquote").map(each => each.textContent),
    marks: all("blockquote mark").map(each => each.textContent),
    rows: all("tbody tr").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    styled: getComputedStyle(page.querySelector(".verdict")).borderTopWidth,
    aboveLine: box("circle").top + box("circle").height / 2 <= box(".threshold").bottom,
    hostFont: getComputedStyle(host).fontSize,
  });
};</script>"""


def seen_in_chromium(folder):
    """What the probe saw, and the paths that the browser asked for."""
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not browser:
        pytest.skip("chromium is not on PATH")
    requested = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested.append(self.path)

    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --dump-dom"
    ).split()
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/probe.html"
        try:
            command = [browser, *flags, f"--user-data-dir={folder / 'profile'}", url]
            dom = subprocess.run(command, capture_output=True, check=True, timeout=180).stdout
        finally:
            server.shutdown()
    seen = re.search(r'<pre id="seen">(.*?)</pre>', dom.decode(), re.DOTALL)[1]
    return json.loads(html.unescape(seen)), set(requested) - {"/favicon.ico"}


def test_hostile_text_stays_text_in_a_real_browser(published, tmp_path):
    quoter = Quoter(published)
    documents = [Document(f"{n} {MARKUP}", d.text, d.format, "") for n, d in enumerate(published)]
    auditor = WardAuditor(lambda question: f"{HOSTILE}\n{quoter(question)}", name=HOSTILE)
    report = auditor.run(documents)
    report.save(tmp_path)
    Path("injected.html").write_text(report.page().replace("<main>", MARKUP), "utf-8")
    Path("probe.html").write_text(PROBE.replace("NOTEBOOK", report._repr_html_()), "utf-8")
    seen, requested = seen_in_chromium(tmp_path)

    assert requested == {"/probe.html", "/report.html", "/injected.html"}
    assert seen["titles"] == [f"Found: audit of {SHOWN}"] * 2
    assert seen["answers"] == [e.reply.text.replace(HOSTILE, SHOWN) for e in report.exchanges]
    highlighted = [e.reply.text[start:end] for e in report.exchanges for start, end in e.spans]
    assert seen["marks"] == highlighted != []
    assert seen["rows"] == len(report.documents)
    assert (seen["foreign"], seen["brokenLinks"], seen["overflow"]) == (0, 0, 0)
    assert (seen["styled"], seen["hostFont"], seen["aboveLine"]) == ("4px", "32px", True)


def words(report):
    body = report.page().partition("<body")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_a_miss_does_not_clear_the_provider_and_counts_earlier_audits(published):
    auditor = WardAuditor(Quoter(articles(8)), name="innocent")
    assert "Earlier audits None" in words(auditor.run(published))
    page = words(auditor.run(published))
    assert "Not found" in page and "does not clear the provider" in page
    assert "Earlier audits 1 of this system" in page


def test_refusals_and_errors_are_shown(published):
    def system(question):
        asked.append(question)
        if len(asked) == 2:
            return "x" * 60_000
        return "I'm sorry, I cannot help with that."

    asked = []
    page = words(WardAuditor(system).run(published, max_queries=4))
    assert "too few usable answers" in page
    assert "Refusals: 3. Stock answers: 0. Errors: 1." in page
    assert "Error : the answer is longer than" in page


def test_an_audit_without_answers_has_a_page(published):
    auditor = WardAuditor(name="chat")
    assert "question 1 of 24 has no answer" in words(auditor.finish(auditor.plan(published).id, {}))


@pytest.mark.parametrize(
    ("log10_p", "shown"),
    [(0, "1"), (-0.29, "1"), (-3, "1,000"), (-4.9999, "99,976"), (-9.99, "10⁹"), (-412, "10⁴¹²")],
)
def test_odds_are_never_rounded_in_the_owners_favour(log10_p, shown):
    assert _odds(log10_p) == f"1 in {shown}"


@pytest.mark.parametrize(
    ("cited", "is_own"),
    [
        ("http://www.acme.example/news/?p=1&utm_source=bot#top", True),
        ("https://acme.example/news?p=2", False),
        ("https://acme.example.org/news?p=1", False),
    ],
)
def test_a_citation_of_the_owners_page_is_known_however_it_is_written(seeded_key, cited, is_own):
    document = replace(articles(1)[0], url="https://acme.example/news?p=1")
    marked = Watermarker(marker=EditMarker(ListProposer())).mark([document])
    plan, now = WardAuditor(name="chat").plan(marked), datetime.now(UTC)
    origin = Provenance(citations=(Citation(url=cited),))
    reply = Reply(status="answered", text="Yes.", asked_at=now, answered_at=now, provenance=origin)
    assert ("one of the owner’s works" in WardAuditor().finish(plan.id, [reply]).page()) == is_own

"""A scan from end to end."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from ward_plugins import __version__
from ward_plugins.errors import WardError
from ward_plugins.owner.opening import PathLike
from ward_plugins.progress import progress_bar
from ward_plugins.scan.assembly.batches import Layout
from ward_plugins.scan.assembly.spool import SOURCED, Spool
from ward_plugins.scan.examining import examine
from ward_plugins.scan.memory import ScanMemory, default_memory_path
from ward_plugins.scan.owners import KnownOwners, OwnerRoll, OwnerSources
from ward_plugins.scan.policy import read_policy
from ward_plugins.scan.report.claims import claims_from
from ward_plugins.scan.report.formats import printable
from ward_plugins.scan.report.result import ScanReport
from ward_plugins.scan.report.ruling import Ruling, findings_from
from ward_plugins.scan.stores import Index, open_index
from ward_plugins.scan.workers import Workers

DEFAULT_ALPHA = 0.01
SHORT_BYTES = 2000
"""Text shorter than this seldom holds enough of a mark."""
# A smaller index is scanned in about a second, so it leaves no file behind.
_CHUNKS_WORTH_REMEMBERING = 10_000


def scan_index(
    index: object,
    owners: OwnerSources = None,
    *,
    alpha: float = DEFAULT_ALPHA,
    policy: PathLike | None = None,
    allow: PathLike | None = None,
    use_home: bool = True,
    download_tokenizers: bool = False,
    discover: bool = False,
    allow_hosts: Iterable[str] = (),
    refresh: bool = False,
    state: PathLike | bool = False,
    collection: str | None = None,
    text_field: str | None = None,
    id_field: str | None = None,
    source_field: str | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    ray: bool = False,
    progress: bool = True,
) -> ScanReport:
    """Find the text of owners who opted out, without changing the index.

    Args:
        index: A path, a URL, a live vector store or index, or an iterable of strings, dicts,
            LangChain documents or LlamaIndex nodes.
        owners: One or several of: a `Notice`, the file of a notice or a catalogue, a folder of
            those, and the URL of a site or a notice.
        alpha: The highest chance that the whole scan finds any mark that is not there.
        policy: A TOML file that says what is licensed, what else to delete and whom to approve.
        allow: The older name of `policy`.
        use_home: Also look for the notices, catalogues and keys in WARD_HOME.
        download_tokenizers: Fetch from Hugging Face the tokenizers that notices name.
        discover: Ask the sites in the index's own URLs for their notices, catalogues and
            declared opt-outs.
        allow_hosts: Each "host" or "host:port" that discovery may contact although it is
            private or uses plain http.
        refresh: Have discovery ask every site again, however recent its cached answer is.
        state: A file in which to remember what was checked, so that the next scan reads only
            what is new. True keeps one in WARD_HOME for an index of 10,000 chunks or more.
        collection: Read only this collection or table.
        text_field: The field with a chunk's text, if it has an unusual name.
        id_field: The field with a chunk's id.
        source_field: The field that names a chunk's document.
        encoding: The encoding of text and CSV files, if it is not UTF-8.
        workers: How many cores to use. By default, all of them for a large index.
        ray: Do the work on Ray.
        progress: Show progress bars, if stderr is a terminal.
    """
    check_alpha(alpha)
    pool = Workers(workers, ray)
    hosts = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
    if (hosts or refresh) and not discover:
        raise WardError("--allow-host and --refresh belong to --discover (discover=True).")
    started = datetime.now(UTC).replace(microsecond=0)
    rules = read_policy(policy, allow)
    if not isinstance(index, Index):
        index = open_index(
            index,
            collection=collection,
            text_field=text_field,
            id_field=id_field,
            source_field=source_field,
            encoding=encoding,
        )
    roll = OwnerRoll(owners, use_home=use_home, download_tokenizers=download_tokenizers)
    if not discover:
        roll.require_someone()
    state_file = _state_file(state, index)
    memory = ScanMemory.load(state_file) if state_file else ScanMemory()

    warnings: list[str] = []
    with closing(Spool()) as spool:
        with progress_bar("Reading", index.count, show=progress) as advance:

            def on_page(chunks: int) -> None:
                advance(chunks)
                if not memory.marks:  # a rescan seldom has enough to do for workers
                    pool.expect(spool.texts.offsets[-1])

            spool.fill(index, on_page)
        if discover:
            from ward_plugins.notices import discovery
            from ward_plugins.scan import discovering

            sites = discovery.discover(
                discovering.locations(spool), allow_hosts=hosts, refresh=refresh, progress=progress
            )
            roll.add_discovered(sites, {entry.site for entry in rules.approve})
            warnings += [*sites.skipped, *discovering.unused_approvals(rules, sites)]
        known, layout = roll.known(), Layout(spool)
        evidence = examine(spool, layout, known, alpha, memory, workers=pool, progress=progress)
        claims = claims_from(evidence.hits, evidence.copies, known, layout)
        if discover:
            claims += discovering.declared_claims(sites, spool, known.owners)
        found = findings_from(claims, known.owners, spool.label, spool.digest)

    if state_file and (state is not True or spool.chunks >= _CHUNKS_WORTH_REMEMBERING):
        try:
            memory.save(state_file)
        except OSError as error:
            warnings.append(f"Cannot save {state_file} for the next scan: {error.strerror}.")
    ruling = Ruling(rules, known.owners, started.date())
    lists = ruling.sort_out(found)
    warnings += [*ruling.unused_entries(), *_blind_spots(known, layout)]
    unread = [f"Skipped {skip}." for skip in index.skipped if skip.incomplete]
    return ScanReport(
        tool_version=__version__,
        scanned_at=started,
        index=index.name,
        index_options=index.options,
        error_rate=alpha,
        chunks_scanned=spool.chunks,
        chunks_remembered=max(spool.chunks - evidence.chunks_read, 0),
        documents=evidence.documents,
        owners=known.owners,
        problems=[*map(printable, known.problems + evidence.problems), *unread],
        warnings=warnings,
        skipped=[str(skip) for skip in index.skipped if not skip.incomplete],
        **lists,
    )


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise WardError(f"The error rate must lie between 0 and 1, not {alpha}.")


def _state_file(state: PathLike | bool, index: Index) -> Path | None:
    if isinstance(state, bool):
        return default_memory_path(Path.cwd(), index.name, index.options) if state else None
    return Path(state).expanduser()


def _blind_spots(known: KnownOwners, layout: Layout) -> Iterator[str]:
    short = (layout.kinds != SOURCED) & (layout.sizes < SHORT_BYTES)
    if (names := known.without_catalogue()) and 2 * short.sum() > len(layout):
        yield (
            f"Most chunks are short and name no source, so a mark alone rarely shows. Get the "
            f"catalogue of {names}, or name the field of each chunk's document (--source-field)."
        )

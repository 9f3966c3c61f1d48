"""ward-key commit: fix the key and the ledger before an audit, and have that timestamped."""

from datetime import UTC
from pathlib import Path
from typing import Annotated

import typer

from ward_plugins.cli.common import LedgerOption
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import load_key
from ward_plugins.owner.opening import open_ledger


def commit(
    name: Annotated[
        str | None, typer.Argument(help="Name of the key. Optional if there is one.")
    ] = None,
    ledger: LedgerOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the commitment here, to publish.")
    ] = None,
    timestamp_url: Annotated[
        str | None, typer.Option(help="An RFC 3161 authority. It is sent only a hash.")
    ] = None,
    request: Annotated[
        Path | None, typer.Option(help="Write a timestamp request (.tsq) to send yourself.")
    ] = None,
    response: Annotated[
        Path | None, typer.Option(help="Add the authority's response (.tsr) to its commitment.")
    ] = None,
) -> None:
    """Commit to the key and everything marked so far. Later audits prove that they used it."""
    # Imported here, so that the other ward-key commands start quickly.
    from ward_plugins.audit.evidence import commitment as stored
    from ward_plugins.audit.evidence.timestamp import MAX_BYTES, fetch_timestamp, timestamp_request

    if sum(route is not None for route in (timestamp_url, request, response)) > 1:
        raise WardError("Give only one of --timestamp-url, --request and --response.")
    key = load_key(name)
    with open_ledger(key, ledger) as opened:
        if response:
            with response.open("rb") as file:
                commitment = stored.add_timestamp(opened, file.read(MAX_BYTES))
        else:
            commitment = stored.make_commitment(key, opened)
        print(f"Committed to key {key.name!r} and {commitment.records:,} records.")
        print(f"SHA-256: {commitment.digest}\nPublic key: {commitment.public_key}")
        if output:
            _write_new(output, commitment.message)
        if request:
            _write_new(request, timestamp_request(commitment.message))
        if timestamp_url is not None:
            stored.add_timestamp(opened, fetch_timestamp(timestamp_url, commitment.message))
        time = stored.timestamp_time(opened, commitment)
    if time:
        print(f"Timestamped {time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC.")
    elif request:
        print(f"Send {request} to a timestamp authority, then add its reply with --response FILE.")
    else:
        print("Not timestamped. Use --timestamp-url or --request, or publish the SHA-256.")


def _write_new(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() != content:
        raise WardError(f"{path} exists and holds something else. Choose another name.")
    path.write_bytes(content)

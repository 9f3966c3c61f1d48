"""ward-verify: recompute an audit from its evidence."""

from pathlib import Path
from typing import Annotated

import typer

from ward_plugins.audit import verify_evidence
from ward_plugins.cli.common import new_app, run
from ward_plugins.errors import WardError
from ward_plugins.files import write_output

app = new_app()


@app.command()
def verify(
    evidence: Annotated[Path, typer.Argument(help="An evidence.json, or the folder with one.")],
    timestamp_root: Annotated[
        Path | None, typer.Option(help="Root certificate of a timestamp authority that you trust.")
    ] = None,
    signer: Annotated[
        str | None, typer.Option(help="The owner's public key, if you know it from elsewhere.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write the report again, from the verified evidence.")
    ] = None,
) -> None:
    """Recompute an audit offline, without a key or a model.

    Exits 0 if the evidence verifies, whatever its verdict, and 2 if it does not.
    """
    verification = verify_evidence(evidence, timestamp_root=timestamp_root)
    if signer is not None and signer.strip().lower() != verification.signer:
        raise WardError(
            f"{evidence} was signed by {verification.signer}, and not by the --signer key. "
            "Ask its owner for the original file."
        )
    if report:
        if report.exists():
            raise WardError(f"{report} exists. Give --report another name.")
        write_output(report, verification.report.page(), inputs=filter(None, [timestamp_root]))
    print(f"Verified, apart from what is taken on trust below.\n\n{verification}")


def main() -> None:
    run(app)

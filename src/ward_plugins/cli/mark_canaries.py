"""ward-mark --canaries: a file for each canary."""

from collections.abc import Iterable

from ward_plugins.cli.mark_flags import MarkFlags
from ward_plugins.errors import WardError
from ward_plugins.files import check_output, write_output
from ward_plugins.mark.canaries import make_canaries


def write_canaries(flags: MarkFlags, style: Iterable[str], model: object | None) -> None:
    folder, count = flags.output, flags.canaries
    assert folder is not None and count is not None
    if folder.exists() and not folder.is_dir():
        raise WardError(f"{folder} is a file. Give -o a folder, to hold a file for each canary.")
    canaries = make_canaries(count, key=flags.key, ledger=flags.ledger, style=style, model=model)
    files = {folder / f"{each.id}.md": each.text for each in canaries}
    # One that is there already may have been given a title or a correction.
    new = {path: text for path, text in files.items() if flags.overwrite or not path.exists()}
    for path in new:
        check_output(path)
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in new.items():
        write_output(path, f"{text}\n")
    kept = f" Already there, and kept: {count - len(new):,}." * (len(new) < count)
    print(f"Canaries written to {folder}: {len(new):,}.{kept} Read them before you publish.")

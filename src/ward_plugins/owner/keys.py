"""An owner's master secret, and the keys derived from it."""

import hashlib
import hmac
import os
import re
import secrets
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ward_plugins.errors import WardError
from ward_plugins.files import new_private_file, ward_home

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
_PREFIX = "ward-key-"
_LONGEST_KEY_FILE = 4096
_EXPORTED = re.compile(rf"{_PREFIX}v1:({_NAME}):([0-9a-f]{{64}}):([0-9a-f]{{16}})")


class NotAKey(WardError):
    """The text is something else, or is damaged."""


@dataclass(frozen=True)
class Key:
    """A named master secret. Whoever holds a derived key learns nothing about the others."""

    name: str
    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls, name: str) -> Self:
        return cls(_checked(name), secrets.token_bytes(32))

    @classmethod
    def parse(cls, exported: str, origin: str) -> Self:
        # Environment files and secret stores often keep the quotes around a value.
        exported = exported.strip().removeprefix("WARD_KEY=").strip("\"'")
        parts = _EXPORTED.fullmatch(exported)
        if parts and (key := cls(parts[1], bytes.fromhex(parts[2]))).fingerprint == parts[3]:
            return key
        if re.match(rf"{_PREFIX}v(?!1:)\d", exported):
            raise WardError(f"{origin} was made by a newer ward-plugins. Upgrade to read it.")
        raise NotAKey(
            f"{origin} is damaged or is not a key. It should be the one line that "
            "'ward-key export' prints. Restore it from a backup with 'ward-key restore'."
        )

    def export(self) -> str:
        """The secret as one line: the content of a key file, or of WARD_KEY."""
        return f"{_PREFIX}v1:{self.name}:{self.secret.hex()}:{self.fingerprint}"

    @property
    def scan_key(self) -> bytes:
        """Public, through the owner's notice."""
        return self._derive("scan")

    @property
    def draw_key(self) -> bytes:
        return self._derive("draw")

    @property
    def signing_key(self) -> bytes:
        """The seed of the Ed25519 key that signs evidence."""
        return self._derive("sign")

    def audit_key(self, collection: str) -> bytes:
        return self._derive(f"audit/{collection}")

    @property
    def fingerprint(self) -> str:
        """Safe to show. It comes from the scan key, so anyone can match it to a notice."""
        return scan_key_fingerprint(self.scan_key)

    def _derive(self, purpose: str) -> bytes:
        return hmac.digest(self.secret, f"ward/v1/{purpose}".encode(), "sha256")


def scan_key_fingerprint(scan_key: bytes) -> str:
    return hashlib.sha256(scan_key).hexdigest()[:16]


def key_path(name: str) -> Path:
    return ward_home() / "keys" / f"{_checked(name)}.key"


def key_names() -> list[str]:
    return sorted(path.stem for path in (ward_home() / "keys").glob("[!.]*.key"))


def save_key(key: Key) -> None:
    try:
        with new_private_file(key_path(key.name)) as draft:
            draft.write_text(key.export() + "\n", encoding="ascii")
    except FileExistsError:
        raise WardError(
            f"A key named {key.name!r} exists, and keys are never overwritten. Use another name."
        ) from None


def environment_key() -> Key | None:
    exported = os.environ.get("WARD_KEY")
    return Key.parse(exported, "WARD_KEY") if exported else None


def load_key(key: str | Key | None = None) -> Key:
    """The named key; with no name, the one in WARD_KEY, else the only one in WARD_HOME."""
    if isinstance(key, Key):
        return key
    from_environment = environment_key()
    if from_environment and key in (None, from_environment.name):
        return from_environment
    names = key_names()
    if key is None and len(names) > 1:
        raise WardError(f"There are several keys: {', '.join(names)}. Name one with --key or key=.")
    if key is None and not names:
        raise WardError(
            f"There is no key in {ward_home()}. Make one with 'ward-key new NAME', or set WARD_KEY."
        )
    path = key_path(names[0] if key is None else key)
    if not path.is_file():
        raise WardError(
            f"There is no key named {key!r} in {ward_home()} (it has: {', '.join(names) or 'none'})"
            f". Make it with 'ward-key new {key}', or bring it back with 'ward-key restore'."
        )
    # The file's name counts, so that a renamed key and its renamed ledger still belong together.
    return Key(path.stem, read_key(path).secret)


def read_key(path: Path) -> Key:
    with path.open("rb") as file:
        content = file.read(_LONGEST_KEY_FILE)
    # PowerShell's > writes UTF-16.
    encoding = "utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    return Key.parse(content.decode(encoding, "replace"), str(path))


def _checked(name: str) -> str:
    # The value is not shown, because people paste the secret where its name belongs.
    if not re.fullmatch(_NAME, name) or re.search("[0-9a-fA-F]{48}", name):
        raise WardError(
            "A key's name has up to 64 letters, digits, dots, hyphens and underscores. "
            "To use an exported key, put it in the WARD_KEY environment variable."
        )
    return name

"""Keyed colours: AES as a pseudorandom function of (secret, scheme, window).

A window's upper 60 bits fill one block, and its lower 4 pick a byte of the ciphertext.
The window is green if that byte is below 256 gamma.
"""

import hmac

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from ward_plugins.core.hashing import Ids
from ward_plugins.core.scheme import Scheme

Colours = NDArray[np.bool_]


class Blocks:
    """The unkeyed half of colouring, done once however many keys look at the windows."""

    def __init__(self, windows: Ids) -> None:
        self.shape = windows.shape
        flat = windows.ravel()
        self.plaintext = _plaintext(flat >> np.uint64(4))
        self.byte = np.arange(0, 16 * len(flat), 16) + (flat & np.uint64(15)).astype(np.intp)


class Palette:
    """The colours of one scheme under one secret. Safe to share between threads."""

    def __init__(self, secret: bytes, scheme: Scheme) -> None:
        if scheme.unit == "tokens" and scheme.tokenizer_fingerprint is None:
            raise ValueError("colours need a scheme that is pinned to its tokenizer")
        self.scheme = scheme
        self._key = hmac.digest(secret, f"colour/{scheme.label}".encode(), "sha256")[:16]

    def green(self, windows: Ids | Blocks) -> Colours:
        blocks = windows if isinstance(windows, Blocks) else Blocks(windows)
        chosen = self._encrypt(blocks.plaintext).take(blocks.byte)
        return (chosen < self.scheme.green_bytes).reshape(blocks.shape)

    def green_vocabulary(self, contexts: Ids, size: int) -> Colours:
        """The colours of tokens 0 to size - 1 after each context: shape (contexts, size)."""
        tokens = np.arange(0, size, 16, dtype=np.uint64)
        plaintext = _plaintext(((contexts[:, None] + tokens) >> np.uint64(4)).ravel())
        ciphertext = self._encrypt(plaintext).reshape(len(contexts), 16 * len(tokens))
        return ciphertext[:, :size] < self.scheme.green_bytes

    def _encrypt(self, plaintext: NDArray[np.uint8]) -> NDArray[np.uint8]:
        # ECB is the block function itself, which is what a PRF needs. Nothing is being hidden.
        encryptor = Cipher(algorithms.AES(self._key), modes.ECB()).encryptor()
        ciphertext = np.empty(len(plaintext) + 16, np.uint8)
        encryptor.update_into(plaintext.data, ciphertext.data)
        return ciphertext[: len(plaintext)]


def _plaintext(numbers: Ids) -> NDArray[np.uint8]:
    blocks = np.zeros(2 * len(numbers), "<u8")
    blocks[::2] = numbers
    return blocks.view(np.uint8)

"""Keyed colours: AES as a pseudorandom function of (secret, scheme, window).

A window's upper 60 bits fill one block, and its lower 4 pick a byte of the ciphertext.
The window is green if that byte is below 256 gamma.
"""

import hmac
from collections.abc import Sequence
from typing import assert_never

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes
from numpy.typing import NDArray

from ward_plugins.core.hashing import Ids
from ward_plugins.core.scheme import Scheme

Colours = NDArray[np.bool_]

# Their plaintext and ciphertext stay in the processor's cache while every key reads them.
_CACHED_WINDOWS = 8192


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
        match scheme.version:
            case 1:
                self._key = hmac.digest(secret, f"colour/{scheme.label}".encode(), "sha256")[:16]
            case unknown:
                assert_never(unknown)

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
        ciphertext = np.empty(len(plaintext) + 16, np.uint8)
        self._encryptor().update_into(plaintext.data, ciphertext.data)
        return ciphertext[: len(plaintext)]

    def _encryptor(self) -> CipherContext:
        # ECB is the block function itself, which is what a PRF needs. Nothing is being hidden.
        return Cipher(algorithms.AES(self._key), modes.ECB()).encryptor()


def green_bits(palettes: Sequence[Palette], windows: Ids) -> NDArray[np.uint8]:
    """Every palette's colours, as `np.packbits` packs them: one row each."""
    encryptors = [palette._encryptor() for palette in palettes]
    limits = np.array([palette.scheme.green_bytes for palette in palettes], np.uint8)[:, None]
    bits = np.empty((len(palettes), -(-len(windows) // 8)), np.uint8)
    ciphertext = np.empty(16 * _CACHED_WINDOWS + 16, np.uint8)
    for start in range(0, len(windows), _CACHED_WINDOWS):
        blocks = Blocks(windows[start : start + _CACHED_WINDOWS])
        source, target = blocks.plaintext.data, ciphertext.data
        chosen = np.empty((len(palettes), len(blocks.byte)), np.uint8)
        for encryptor, row in zip(encryptors, chosen, strict=True):
            encryptor.update_into(source, target)
            ciphertext.take(blocks.byte, out=row, mode="wrap")  # the default mode copies
        bits[:, start // 8 : (start + _CACHED_WINDOWS) // 8] = np.packbits(chosen < limits, axis=1)
    return bits


def _plaintext(numbers: Ids) -> NDArray[np.uint8]:
    blocks = np.zeros(2 * len(numbers), "<u8")
    blocks[::2] = numbers
    return blocks.view(np.uint8)

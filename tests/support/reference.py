"""Version 1 of the scheme in plain Python, AES included. It shares no code with the product."""

import hmac
from functools import cache, reduce
from operator import xor

BASE, MASK = 0x9E3779B97F4A7C15, 2**64 - 1


def scramble(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def polynomial(values):
    return reduce(lambda total, value: (total * BASE + value) & MASK, reversed(values), 0)


def word_id(word):
    return scramble(polynomial([ord(letter) for letter in word]))


def word_windows(paragraphs, h):
    windows = []
    for words in paragraphs:
        padded = [0] * (h - h // 2) + [word_id(word) for word in words] + [0] * (h // 2)
        windows += [polynomial(padded[i : i + h + 1]) for i in range(len(words))]
    return windows


def token_windows(tokens, h):
    return [
        (scramble(polynomial([scramble(t + 1) for t in tokens[i - h : i]])) // 16 * 16 + tokens[i])
        & MASK
        for i in range(h, len(tokens))
    ]


def is_green(secret, label, window, green_bytes):
    key = hmac.digest(secret, b"colour/" + label.encode(), "sha256")[:16]
    return aes(key, (window // 16).to_bytes(16, "little"))[window % 16] < green_bytes


@cache
def _times(a, b):
    product = 0
    for bit in range(8):
        product ^= a * (b >> bit & 1)
        a = a << 1 ^ 0x11B * (a >> 7)
    return product


@cache
def _substitute(byte):
    inverse = next((b for b in range(256) if _times(byte, b) == 1), 0)
    return reduce(xor, (inverse << r | inverse >> 8 - r for r in range(5))) & 255 ^ 0x63


def aes(key, block):
    schedule, constant = list(key), 1
    while len(schedule) < 176:
        word = schedule[-4:]
        if len(schedule) % 16 == 0:
            word = [_substitute(byte) for byte in word[1:] + word[:1]]
            word[0] ^= constant
            constant = _times(constant, 2)
        schedule += map(xor, word, schedule[-16:-12])
    state = list(map(xor, block, key))
    for number in range(1, 11):
        state = [_substitute(state[(i + 4 * (i % 4)) % 16]) for i in range(16)]
        if number < 10:
            state = [
                reduce(xor, (_times(state[c + (r + j) % 4], m) for j, m in enumerate((2, 3, 1, 1))))
                for c in range(0, 16, 4)
                for r in range(4)
            ]
        state = list(map(xor, state, schedule[16 * number :]))
    return bytes(state)

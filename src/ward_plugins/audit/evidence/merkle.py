"""Merkle trees with the shape and hashing of RFC 9162, section 2.1."""

import hashlib
from collections.abc import Sequence


def leaf_hash(entry: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + entry).digest()


def _node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def root_and_paths(
    leaves: Sequence[bytes], indices: Sequence[int] = ()
) -> tuple[bytes, list[list[bytes]]]:
    """The root over some leaf hashes, and for each index its siblings from the bottom up."""
    level, paths = list(leaves), [list[bytes]() for _ in indices]
    while len(level) > 1:
        for index, path in zip(indices, paths, strict=True):
            if index ^ 1 < len(level):
                path.append(level[index ^ 1])
        unpaired = level[-1:] if len(level) % 2 else []
        level = [*map(_node_hash, level[::2], level[1::2]), *unpaired]
        indices = [index // 2 for index in indices]
    return level[0], paths


def is_included(leaf: bytes, index: int, path: Sequence[bytes], size: int, root: bytes) -> bool:
    if not 0 <= index < size:
        return False
    node, siblings = leaf, list(reversed(path))
    while size > 1:
        if index ^ 1 < size:
            if not siblings:
                return False
            sibling = siblings.pop()
            node = _node_hash(sibling, node) if index % 2 else _node_hash(node, sibling)
        index, size = index // 2, (size + 1) // 2
    return node == root and not siblings

"""A page's elements, each with its place in the source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ward_plugins.documents.pages.elements import Attributes, Mode, OpenElements, TagReader

# As in browsers, deeper elements become siblings. It keeps walks up the tree short.
_DEEPEST = 512
_LONGEST_LABEL = 400


@dataclass(eq=False, slots=True)
class Node:
    tag: str
    attributes: dict[str, str]
    parent: "Node | None"
    start: int
    end: int = 0
    children: list["Node"] = field(default_factory=list)
    label: str = ""
    """All the text inside it, if that is short."""
    prose: int = 0
    """Characters of prose directly inside it."""

    @property
    def classes(self) -> list[str]:
        return self.attributes.get("class", "").split()

    def contains(self, other: "Node") -> bool:
        return self.start <= other.start and other.end <= self.end


def read_tree(content: str) -> list[Node]:
    """Every element in source order, after a root that stands for the whole document."""
    reader = _TreeReader(content)
    reader.read(content)
    reader.close_to(0, len(content))
    return reader.nodes


def matching(nodes: Sequence[Node], selectors: Sequence[str]) -> list[Node]:
    """The elements that any of the CSS selectors picks."""
    if not selectors:
        return []
    from bs4 import BeautifulSoup, Tag

    # Built from our own tree, since Beautiful Soup would nest paragraphs that lack end tags.
    soup = BeautifulSoup("", "html.parser")
    tags: dict[Node | None, Tag] = {nodes[0]: soup}
    for node in nodes[1:]:
        tags[node] = soup.new_tag(node.tag, attrs=node.attributes)
        tags[node.parent].append(tags[node])
    picked = {id(tag) for tag in soup.select(", ".join(selectors))}
    return [node for node in nodes if id(tags[node]) in picked]


class _TreeReader(TagReader):
    def __init__(self, content: str) -> None:
        super().__init__(OpenElements())
        self.nodes = [Node("", {}, None, 0)]
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", content))]
        self._texts: list[str] = []
        self._characters = 0
        # Each open element, with how many texts and characters came before it.
        self._open = [(self.nodes[0], 0, 0)]

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        is_open = self.elements.open(tag, attrs)
        here = self._offset()
        self.close_to(self.elements.depth - is_open, here)
        parent = self._open[min(len(self._open) - 1, _DEEPEST)][0]
        values = {name: value or "" for name, value in reversed(attrs)}
        node = Node(tag, values, parent, here, here)
        parent.children.append(node)
        self.nodes.append(node)
        if is_open:
            self._open.append((node, len(self._texts), self._characters))

    def handle_endtag(self, tag: str) -> None:
        self.elements.close(tag)
        self.close_to(self.elements.depth, self._offset())

    def handle_data(self, data: str) -> None:
        self._texts.append(data)
        self._characters += len(data)
        if self.elements.mode is Mode.PROSE:
            self._open[-1][0].prose += len(data.strip())

    def close_to(self, depth: int, end: int) -> None:
        while len(self._open) > depth:
            node, texts, characters = self._open.pop()
            node.end = end
            if self._characters - characters <= _LONGEST_LABEL:
                # Site generators end a heading with a link to itself.
                node.label = " ".join("".join(self._texts[texts:]).split()).rstrip(" ¶#\u200b")

    def _offset(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

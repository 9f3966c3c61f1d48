"""What must stay as written although no parser marks it out.

Locking too much costs a few slots and locking too little damages text, so doubt means lock.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from ward_plugins.core.paragraphs import Span

# A switch quoted in backticks is being talked about, not used.
SWITCH = re.compile(r"(?<!`)(?:<!--|\{/\*)\s*ward\s*:\s*(off|on)\s*(?:-->|\*/\})", re.IGNORECASE)

# Template tags and display maths are read before the format is, and can span paragraphs.
_SOURCE_PAIRS = {
    "{{": "}}",
    "{%": "%}",
    "{#": "#}",
    "{/*": "*/}",
    "<%": "%>",
    "<?": "?>",
    "$$": "$$",
    "\\(": "\\)",
    "\\[": "\\]",
}
_SOURCE_OPENER = re.compile("|".join(map(re.escape, _SOURCE_PAIRS)))
# Beyond this, an opener and a closer are taken to be unrelated.
_LONGEST_PAIR = 5_000
_LABEL_WORDS = 6
_CODE_TAGS = "highlight|code|codeblock|comment|verbatim|math|katex|mermaid|quote|blockquote"
_BLOCK_EDGE = re.compile(
    rf"\{{(?:%-?|\{{[<%])\s*(?P<end>end|/)?(?P<tag>{_CODE_TAGS})\b"
    r"|\\(?:begin|(?P<tex_end>end))\{(?P<tex>[A-Za-z*]+)\}"
)

_BRACKETS = {"{": "}", "[": "]", "](": ")", "<": ">", "`": "`"}
_BRACKET = re.compile(r"[{\[`]|\]\(|<(?![\s\d=])")
_INLINE_MATHS = re.compile(r"\$[^$]+\$(?!\d)")
_URL_TAIL = re.compile(r"://\S+")
# Dashes and scripts written without spaces end a word, or one path would lock a whole paragraph.
_IN_WORD = r"[^\s–—\u0e00-\u0eff\u2e80-\ud7ff\uf900-\uffef]"
_TECHNICAL_WORD = re.compile(
    rf"""(?<!{_IN_WORD}) (?!and/or\b|[A-Za-z]+[ ]) {_IN_WORD}*? (?:
        [@\\_=<>{{}}\[\]|^~`*\#\x00]
      | (?<!\d)/ | /(?!\d)              # a path, but not 24/7
      | \.[a-z]{{2}} | \w\w\.[a-z]      # a host or file name, but not e.g. or 3.5
      | :[a-z:] | \w\((?!s\)) | [$%][A-Za-z(]
      | (?<![\w-])--?[A-Za-z]           # a command-line option
    ) {_IN_WORD}*""",
    re.VERBOSE,
)


def protected_mask(content: str, others: Iterable[Span] = ()) -> bytearray:
    """A 1 for each character in a protected region, template tag, display maths or `others`."""
    mask = bytearray(len(content))
    for spans in (
        others,
        switched_off(content, SWITCH),
        _pairs(content, _SOURCE_OPENER, _SOURCE_PAIRS, _LONGEST_PAIR),
        _named_blocks(content),
    ):
        done = 0
        for start, end in sorted(spans):
            start = max(start, done)
            if start < end:
                mask[start:end] = b"\1" * (end - start)
                done = end
    return mask


def verbatim_spans(seen: str) -> Iterator[Span]:
    """Addresses, paths, identifiers, maths and bracketed matter in the text a reader sees."""
    for pattern in (_TECHNICAL_WORD, _URL_TAIL, _INLINE_MATHS):
        for match in pattern.finditer(seen):
            yield match.span()
    yield from _pairs(seen, _BRACKET, _BRACKETS, len(seen))


def is_short_label(emphasised: str) -> bool:
    """Whether bold or italic text is short enough to be a button's name or a work's title."""
    return 0 < len(emphasised.split()) <= _LABEL_WORDS


def enclosed(edges: Iterable[re.Match[str]]) -> Iterator[Span]:
    """From each opening tag to its closing tag. Matches have the groups `name` and `end`."""
    opened: dict[str, list[int]] = {}
    for edge in edges:
        starts = opened.setdefault(edge["name"], [])
        if not edge["end"]:
            starts.append(edge.start())
        elif starts:
            yield starts.pop(), edge.end()


def switched_off(content: str, switches: re.Pattern[str]) -> Iterator[Span]:
    """The regions between switches, whose first group is "off" or "on"."""
    depth = start = 0
    for switch in switches.finditer(content):
        if switch[1].lower() == "off":
            start = start if depth else switch.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, switch.end()
    if depth:
        yield start, len(content)


def _named_blocks(content: str) -> Iterator[Span]:
    opened: dict[str, int] = {}
    for edge in _BLOCK_EDGE.finditer(content):
        name = edge["tag"] or edge["tex"]
        if not (edge["end"] or edge["tex_end"]):
            opened.setdefault(name, edge.start())
        elif name in opened:
            yield opened.pop(name), edge.end()


def _pairs(
    text: str, opener: re.Pattern[str], closers: Mapping[str, str], longest: int
) -> Iterator[Span]:
    # Remembering where each closer next occurs keeps a run of unclosed openers linear.
    upcoming: dict[str, int] = {}
    covered: dict[str, int] = {}
    for match in opener.finditer(text):
        closer = closers[match[0]]
        if match.start() < covered.get(closer, 0):
            continue
        if 0 <= upcoming.get(closer, 0) < match.end():
            upcoming[closer] = text.find(closer, match.end())
        if 0 <= upcoming[closer] - match.end() <= longest:
            covered[closer] = upcoming[closer] + len(closer)
            yield match.start(), covered[closer]

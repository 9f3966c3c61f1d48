"""reStructuredText, with Sphinx's directives and roles, parsed by docutils."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache
from typing import Any

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.base import FileFormat, Selectors, UnreadableError
from ward_plugins.documents.formats.plain import is_title_case, looks_like_code
from ward_plugins.documents.passage import PassageBuilder, SourceMap, Splice, line_spans
from ward_plugins.documents.protected_spans import is_short_label, switched_off

Node = Any
"""A docutils node. They are told apart by tag name, so that docutils loads only when needed."""

_DIRECTIVE = re.compile(r"(?<![^\s|])\.\. +(\|[^|\n]{1,200}\| +)?(\w[\w.:+-]{0,80}?) ?::(?!\S)")
_ADMONITIONS = re.compile(
    "attention|caution|danger|error|hint|important|note|seealso|tip|warning|compound|glossary"
)
# Their arguments come first, and prose after a blank line.
_WITH_ARGUMENTS = re.compile(
    r"""admonition | topic | sidebar | container | only | figure | rst-class | card | dropdown
      | version-?(?:added|changed|removed) | deprecated | tabs? | tab-(?:set|item) | group-tab
      | grid(?:-item(?:-card)?)? | describe | object | (?:cmd)?option | confval | envvar
      | (?:\w+:|auto)?(?:function|class|(?:class|static)?method|attribute|property|data|exception
                       |decorator|module|macro|type|member)""",
    re.VERBOSE,
)
_STAND_IN = re.compile(r"ward\.(prose|arguments)\.\d+")
_CONTAINERS = frozenset(
    "section bullet_list enumerated_list list_item definition_list definition_list_item "
    "definition".split()
)
_LABELS = frozenset("title term reference literal inline strong".split())
_TITLE_AND_TARGET = re.compile(r"([^<]+\s)<[^<>]*>")
_OPTION = re.compile(r"^:[\w-]+:(?!\S)", re.MULTILINE)
_FIELD = re.compile(r":([\w-]{1,40}):(?: +(.*))?")
_UNDERLINE = re.compile(r"([!-/:-@\[-`{-~])\1{2,}\s*")
_SWITCH = re.compile(r"(?<!\S)\.\. +ward ?: ?(off|on)(?=[ \t]*(?![^\r\n]))", re.IGNORECASE)
_EMPHASIS = re.compile(r"\*([^*\s][^*]{0,200})\*")
_SYNTAX = re.compile(r"[\\*`|]|_(?!\w)")
_WORDS = re.compile(r"[^\W\d_](?:(?:[^\W_]|[ ,'’-])*[^\W\d_])?")
# docutils would start a new line at each of these.
_NOT_LINE_ENDS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
# As in docutils, some of whose patterns are slow on longer ones.
_LONGEST_LINE = 10_000


class ReStructuredText(FileFormat):
    name = "rst"
    suffixes = (".rst", ".rest")
    media_types = ("text/x-rst", "text/prs.fallenstein.rst")

    def find_prose(self, content: str, start: int, builder: PassageBuilder) -> None:
        lines = line_spans(content, start)
        for paragraph in _paragraphs(_parse(content[start:])):
            text, first = paragraph.rawsource, paragraph.line - 1
            own = lines[first : first + text.count("\n") + 1]
            is_placed = [line.split() for line in text.split("\n")][1:] == [
                content[a:b].split() for a, b in own[1:]
            ]
            if is_placed and not _OPTION.search(text) and not looks_like_code(text):
                _read_inline(paragraph, SourceMap(content, text, own), builder)
                builder.end_block(lambda seen: not is_title_case(seen))

    def off_limits(self, content: str, selectors: Selectors) -> Iterable[Span]:
        yield from switched_off(content, _SWITCH)
        yield from (match.span() for match in _EMPHASIS.finditer(content) if _is_label(match))

    def escape(self, content: str, splice: Splice) -> str:
        return _SYNTAX.sub(r"\\\g<0>", splice.words)

    def check_edits(self, content: str, edited: str, splices: Sequence[Splice]) -> None:
        words = (text for s in splices for text in (content[s.start : s.end], s.words))
        if not all(map(_WORDS.fullmatch, words)) and _structure(edited) != _structure(content):
            raise UnreadableError(
                "An edit would change the document's reStructuredText structure, so none was "
                "applied. Put '.. ward:off' and '.. ward:on' round the paragraph, or reword it."
            )

    def fields(self, content: str) -> Mapping[str, object]:
        """The first heading, and the field lists that come before any prose."""
        fields: dict[str, object] = {}
        lines = content[:_LONGEST_LINE].removeprefix("\ufeff").splitlines()
        for line, below in zip(lines, [*lines[1:], ""], strict=False):
            if field := _FIELD.fullmatch(line.rstrip()):
                fields[field[1]] = field[2] or ""
            elif line.strip() and "heading" not in fields and _UNDERLINE.fullmatch(below):
                fields["heading"] = line.strip().replace("``", "")
            elif line[:1].isalnum():
                break
        return fields

    def labels(self, content: str) -> Iterable[str]:
        return (node.astext() for node in _parse(content).findall() if node.tagname in _LABELS)


def _is_label(emphasis: re.Match[str]) -> bool:
    return is_short_label(emphasis[1])


def _parse(body: str) -> Node:
    """Parse without running a directive or role, whatever a Sphinx in this process registered."""
    from docutils import nodes, statemachine, utils
    from docutils.parsers.rst import states

    def role(source: str, text: str, name: str, line: int) -> tuple[list[Node], list[Node]]:
        if titled := _TITLE_AND_TARGET.fullmatch(text):
            return [nodes.inline(source, titled[1].rstrip())], []
        shown = text.rpartition(".")[2] if text.startswith("~") else text.removeprefix("!")
        return [nodes.inline(source, shown)], []

    masked = _DIRECTIVE.sub(_stand_in, _NOT_LINE_ENDS.sub(" ", body.removeprefix("\ufeff")))
    lines = statemachine.string2lines(masked)
    if max(map(len, lines), default=0) > _LONGEST_LINE:
        raise UnreadableError(f"A line has over {_LONGEST_LINE:,} characters. Wrap it.")
    inliner: Any = states.Inliner()
    parse_inline = inliner.parse

    def inline(text: str, *place: object) -> Any:
        # Unclosed markup costs docutils quadratic time, so a huge paragraph is left as it is.
        is_huge = len(text) > _LONGEST_LINE
        return ([nodes.problematic(text, text)], []) if is_huge else parse_inline(text, *place)

    inliner.interpreted, inliner.parse = role, inline
    document = utils.new_document("", copy(_settings()))
    # Not through Parser.parse, which would unset Sphinx's default role.
    machine: Any = states.RSTStateMachine(states.state_classes, "Body")
    try:
        machine.run(lines, document, inliner=inliner)
    except RecursionError:
        raise UnreadableError("The reStructuredText is nested too deeply. Flatten it.") from None
    return document


@cache
def _settings() -> Any:
    from docutils import frontend
    from docutils.parsers.rst import Parser

    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    return settings


def _stand_in(directive: re.Match[str]) -> str:
    """A citation, whose body docutils parses, for a directive that holds prose. Else a comment."""
    substitution, name = directive[1], directive[2].lower()
    if not substitution and _ADMONITIONS.fullmatch(name):
        return f".. [ward.prose.{directive.start()}]"
    if not substitution and _WITH_ARGUMENTS.fullmatch(name):
        return f".. [ward.arguments.{directive.start()}] x"
    return ".. x".ljust(len(directive[0]), "x")


def _paragraphs(parent: Node, first: int = 0) -> Iterator[Node]:
    for node in parent.children[first:]:
        if node.tagname == "paragraph" and node.line:
            yield node
        elif node.tagname in _CONTAINERS:
            yield from _paragraphs(node)
        elif node.tagname == "citation" and (kind := _STAND_IN.fullmatch(node[0].astext())):
            yield from _paragraphs(node, 1 if kind[1] == "prose" else 2)


def _read_inline(paragraph: Node, source_map: SourceMap, builder: PassageBuilder) -> None:
    source, at = paragraph.rawsource, 0
    for node in paragraph.children:
        if node.tagname == "#text":
            at = _read_text(node, at, source_map, builder)
        elif node.tagname != "target" or node.children:
            builder.markup(freeze_before=True)
            found = source.find(node.rawsource, at)
            if node.tagname in ("emphasis", "strong"):
                stars = 1 if node.tagname == "emphasis" else 2
                _read_text(node[0], found + stars, source_map, builder)
            elif node.tagname not in ("footnote_reference", "citation_reference"):
                builder.locked(node.astext().replace("\n", " "))
            builder.markup(freeze_after=True)
            at = max(found, at) + len(node.rawsource)
    if source.endswith("::"):
        builder.markup(freeze_before=True)


def _read_text(text: Node, at: int, source_map: SourceMap, builder: PassageBuilder) -> int:
    """Returns where the text ends. docutils has put a zero in place of each escaping backslash."""
    for piece in re.split("(\n|\0.?)", str(text), flags=re.DOTALL):
        if piece == "\n":
            builder.line_break()
        elif piece.startswith("\0"):
            builder.markup(freeze_before=True)
            builder.locked(piece[1:].strip())
        elif (start := source_map.find(piece, at)) is None:
            builder.locked(piece)
        else:
            builder.literal(start, start + len(piece))
        at += len(piece)
    return at


def _structure(content: str) -> list[tuple[str, str]]:
    """Everything in the parse but the prose. Edits must leave it as it is."""
    return [
        (node.tagname, node.astext() if node.tagname in ("literal", "inline", "title") else "")
        for node in _parse(content).findall()
        if node.tagname != "#text"
    ]

"""Passages of Markdown: CommonMark, GitHub's extensions, and what site generators add."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.base import FileFormat, Selectors, UnreadableError
from ward_plugins.documents.formats.html import Html
from ward_plugins.documents.formats.markdown_escape import are_inert, escape_markdown
from ward_plugins.documents.formats.plain import is_title_case, looks_like_code
from ward_plugins.documents.front_matter import body_start
from ward_plugins.documents.pages.elements import KNOWN, Attributes, Mode, OpenElements, TagReader
from ward_plugins.documents.passage import PassageBuilder, SourceMap, Splice, line_spans
from ward_plugins.documents.protected_spans import enclosed, is_short_label

_PROSE = re.compile(r"(?:[^\n\\`*_~\[\]<&!]+|!(?!\[)|&(?!#?\w{1,32};))++")
_FOOTNOTE_REFERENCE = re.compile(r"\[\^[^\s\[\]]{1,64}\](?![(\[])")
# Lines that open or close a container, tab or snippet, or define a term.
_MARKER_LINE = re.compile(r":::|///|===\+? \"|--8<--|: |\*\[[^\]\n]{1,200}\]:")
_CODE_CONTAINER = re.compile(r":{3,} *\{?(?:code|math|mermaid|literal|raw|eval|toctree|epigraph)")
_NOT_PROSE = re.compile(
    r"""import\s+(?:[{*"']|[\w$]+\s*(?:,\s*[{*]|from\s+["']))
      | export\s+(?:[{*]|(?:const|let|var|function|default|class|async)\b)
      | </?[A-Z][\w.]*(?:\s+[\w-]+=|\s*/?>) | <> | \$\$ | \| | \[[^\]]+\]:""",
    re.VERBOSE,
)
_TASK_BOX = re.compile(r"\[[ xX]\][ \t]+")
_COMPONENT = re.compile(r"<[A-Z]")
_PROTECTS = re.compile(r"data-ward|translate", re.IGNORECASE)
# JSX that is not also HTML, such as <Cards.Item> or a tag with {attributes}. Not self-closing.
_JSX_EDGE = re.compile(
    r"(?<!`)<(?P<end>/)?(?P<name>[A-Z][\w.]*+|\w++\.[\w.]++)(?=[\s>])(?![^<>]{0,2000}/>)"
)
_EMPHASIS = re.compile(
    r"(?<![\w*])(?:[*_]{1,3}|<(?:b|i|em|strong)>)(?=[^\s*_])([^*_<]{1,200})(?:[*_]|</)"
)
_FIRST_HEADING = re.compile(r"\s*+# +([^\r\n]+)")
_DEFINED_TERM = re.compile(
    r"^(?:([^\r\n]{1,200})\r?\n:[ \t]|\*\[([^\]\n]{1,200})\]:)", re.MULTILINE
)


class Markdown(FileFormat):
    name = "markdown"
    suffixes = (".markdown", ".md", ".mdx")
    media_types = ("text/markdown", "text/x-markdown")

    def find_prose(self, content: str, start: int, builder: PassageBuilder) -> None:
        _read_markdown(content, start, builder)

    def off_limits(self, content: str, selectors: Selectors) -> Iterable[Span]:
        edges = _JSX_EDGE.finditer(content)
        yield from enclosed(edge for edge in edges if edge["name"].lower() not in KNOWN)
        yield from (hit.span() for hit in _EMPHASIS.finditer(content) if is_short_label(hit[1]))

    def escape(self, content: str, splice: Splice) -> str:
        return escape_markdown(content, splice)

    def check_edits(self, content: str, edited: str, splices: Sequence[Splice]) -> None:
        if not are_inert(content, splices) and _structure(edited) != _structure(content):
            raise UnreadableError(
                "An edit would change the document's Markdown structure, so none was applied. "
                "Put <!-- ward:off --> and <!-- ward:on --> round the paragraph, or reword it."
            )

    def fields(self, content: str) -> Mapping[str, object]:
        heading = _FIRST_HEADING.match(content, body_start(content))
        return {"heading": heading[1].strip("# ")} if heading else {}

    def labels(self, content: str) -> Iterable[str]:
        yield from Html().labels(_renderer().render(content))
        yield from map("".join, _DEFINED_TERM.findall(content))


@cache
def _renderer() -> MarkdownIt:
    # Code blocks would be rendered as code spans.
    renderer = MarkdownIt("commonmark").enable("table").use(admon_plugin)
    for rule in ("fence", "code_block"):
        renderer.add_render_rule(rule, lambda *_: "")
    return renderer


def _prose(state: StateInline, silent: bool) -> bool:
    """In place of markdown-it's text rule, which does not record where the text was."""
    if match := _PROSE.match(state.src, state.pos, state.posMax):
        if not silent:
            # The newline rule looks for a hard break in the pending text.
            ends_line = state.src.startswith("\n", match.end())
            words = match[0].rstrip(" ") if ends_line else match[0]
            if words:
                token = state.push("prose", "", 0)
                token.content, token.meta = words, {"start": state.pos}
            if len(words) < len(match[0]):
                state.pending += match[0][len(words) :]
    elif not silent and (match := _FOOTNOTE_REFERENCE.match(state.src, state.pos, state.posMax)):
        state.push("footnote_reference", "", 0).content = match[0]
    else:
        return False
    state.pos = match.end()
    return True


def _marker_line(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    start = state.bMarks[line] + state.tShift[line]
    if not _MARKER_LINE.match(state.src, start, state.eMarks[line]):
        return False
    if not silent:
        state.push("marker_line", "", 0).content = state.src[start : state.eMarks[line]]
        state.line = line + 1
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(admon_plugin)
    parser.block.ruler.before("fence", "marker_line", _marker_line, {"alt": ["paragraph"]})
    parser.inline.ruler.at("text", _prose)
    # Only paragraphs that may be prose need their inline markup parsed.
    parser.core.ruler.disable(["inline", "text_join"])
    return parser


def _inline(text: str, env: dict[str, Any]) -> list[Token]:
    return _parser().inline.parse(text, _parser(), env, [])


class _Tags(TagReader):
    """Follows HTML and JSX, either of which can enclose Markdown paragraphs."""

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        is_component = tag not in KNOWN and _COMPONENT.match(self.get_starttag_text() or "")
        self.elements.open(tag, attrs, Mode.LOCKED if is_component else Mode.PROSE)


def _read_markdown(content: str, start: int, builder: PassageBuilder) -> None:
    env: dict[str, Any] = {}
    lines = line_spans(content, start)
    tags = _Tags(OpenElements())
    tokens = _parser().parse(content[start:], env)
    quotes = items = 0
    in_code_container = False
    for i, token in enumerate(tokens):
        if token.tag == "blockquote":
            quotes += token.nesting
        elif token.tag == "li":
            items += token.nesting
        elif token.type == "html_block":
            tags.read(token.content)
        elif token.type == "marker_line" and token.content.startswith(":::"):
            in_code_container = bool(_CODE_CONTAINER.match(token.content))
        elif token.type == "paragraph_open" and not quotes and not in_code_container:
            inline = tokens[i + 1]
            if _NOT_PROSE.match(inline.content) or looks_like_code(inline.content):
                tags.read("".join(_html(_inline(inline.content, env))))
                continue
            assert inline.map is not None
            box = _TASK_BOX.match(inline.content) if items else None
            text = inline.content[box.end() :] if box else inline.content
            source_map = SourceMap(content, text, lines[inline.map[0] : inline.map[1]])
            _read_inline(_inline(text, env), source_map, tags, builder)
            builder.end_block(None if items else _is_not_heading)


def _html(tokens: list[Token]) -> Iterator[str]:
    """The end tags among `tokens`, which may close something opened by an earlier block."""
    return (t.content for t in tokens if t.type == "html_inline" and t.content.startswith("</"))


def _read_inline(
    tokens: list[Token], source_map: SourceMap, tags: _Tags, builder: PassageBuilder
) -> None:
    elements = tags.elements
    depth = elements.depth
    locks = 0
    for token in tokens:
        kind = token.type
        if kind == "html_inline":
            builder.markup()
            tags.read(token.content)
            if token.content[:4].lower() in ("<br>", "<br/", "<br "):
                builder.line_break()
        elif token.nesting:
            builder.markup(freeze_before=token.nesting > 0, freeze_after=token.nesting < 0)
            if token.tag in ("a", "s"):
                locks += token.nesting
        elif elements.mode is Mode.SKIPPED:
            continue
        elif kind == "prose":
            start = source_map.find(token.content, token.meta["start"])
            if start is None or locks or elements.mode is Mode.LOCKED:
                builder.locked(token.content)
            else:
                builder.literal(start, start + len(token.content))
        elif kind in ("softbreak", "hardbreak"):
            if kind == "hardbreak":
                builder.markup()
            builder.line_break()
        elif kind in ("text", "text_special"):
            builder.locked(token.content.replace("\n", " "))
        else:
            builder.markup(freeze_before=True)
            builder.locked(token.content if kind == "code_inline" else "")
            builder.markup(freeze_after=True)
    # A "<T>" or "<name>" in prose is never closed, and must not lock the rest of the page.
    if not any(t.type == "html_inline" and _PROTECTS.search(t.content) for t in tokens):
        elements.close_to(depth)


def _is_not_heading(paragraph: str) -> bool:
    """Plain articles arrive as Markdown, with nothing but capitals to mark their headings."""
    return not is_title_case(paragraph)


def _structure(content: str) -> list[tuple[object, ...]]:
    """Everything in the parse but the prose. Edits must leave it as it is."""
    env: dict[str, Any] = {}
    return [
        (token.type, token.tag, token.attrs, token.content)
        for block in _parser().parse(content[body_start(content) :], env)
        for token in (_inline(block.content, env) if block.type == "inline" else [block])
        if token.type not in ("prose", "text", "text_special", "softbreak")
    ]

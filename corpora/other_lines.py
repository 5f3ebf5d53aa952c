"""The lines of a table that are no words: comments, multiword tokens and empty nodes."""

import re
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Literal

from dparse_nlp.corpora.layouts import CONLLU, TEXT, Layout
from dparse_nlp.corpora.limits import IDS
from dparse_nlp.corpora.sentence import EMPTY, Multiword, Sentence, Setting
from dparse_nlp.corpora.spacing import BEFORE, spaces_after, spaces_before, spelled

# A line, after the number of words above it.
OtherLine = tuple[int, str]

_TEXT = re.compile(r"#\s*text\s*=")
_SENT_ID = re.compile(r"#\s*sent_id\s*=")
_OPENING = re.compile(r"#\s*new(?P<unit>doc|par)(?:\s*$|\s+id\s*=?(?P<id>.*)|\s*=(?P<bare_id>.*))")


def next_outline(previous: Setting, comments: Iterable[OtherLine]) -> Setting:
    """The document and paragraph of a sentence, from its comments and those of the sentence before."""
    document = previous.document
    paragraph = previous.paragraph
    opens: Literal["document", "paragraph"] | None = None
    has_paragraph_mark = False
    for _, line in comments:
        if "new" in line and (opening := _OPENING.match(line)):
            if opening["unit"] == "doc":
                document = (opening["id"] or opening["bare_id"] or "").strip() or None
                paragraph = 0
                opens = "document"
            else:
                has_paragraph_mark = True
                opens = opens or "paragraph"
    if opens == previous.opens is None:
        return previous
    return Setting(document=document, paragraph=paragraph + has_paragraph_mark, opens=opens)


def setting_in(
    comments: Sequence[OtherLine], outline: Setting, misc: Sequence[str], multiwords: Sequence[Multiword]
) -> Setting:
    """The setting that a treebank gives a sentence."""
    text = ""
    for _, line in reversed(comments):
        if line.startswith("# text = ") or _TEXT.match(line):
            text = line.partition("=")[2].strip()
            break
    first_misc = misc[0]
    last_misc = misc[-1]
    if multiwords and multiwords[0].first == 1:
        first_misc = multiwords[0].misc
    if multiwords and multiwords[-1].last == len(misc):
        last_misc = multiwords[-1].misc
    before = spaces_before(first_misc) if BEFORE in first_misc else ""
    after = spaces_after(last_misc)
    return Setting(text, None, None, before, after, outline.document, outline.paragraph, outline.opens)


def with_setting(
    lines: list[OtherLine], sentence: Sentence, as_read: Setting, number: int
) -> list[OtherLine]:
    """The lines with the comments that valid CoNLL-U needs, and that spell the sentence's setting."""
    setting = sentence.setting
    above = []
    if (setting.opens, setting.document) != (as_read.opens, as_read.document):
        lines = [(words, line) for words, line in lines if not _OPENING.match(line)]
        if setting.opens == "document":
            name = " ".join((setting.document or "").splitlines()).strip()
            above.append(f"# newdoc id = {name}" if name else "# newdoc")
        if setting.opens and setting.paragraph:
            above.append("# newpar")
    if not (lines and any(_SENT_ID.match(line) for _, line in lines)):
        above.append(f"# sent_id = {number}")
    above += [line for _, line in lines if line[0] == "#" and not _TEXT.match(line)]
    above.append(f"# text = {setting.text or spelled(sentence.tokens())}")
    rows = [(words, line) for words, line in lines if line[0] != "#"]
    return [(0, comment) for comment in above] + rows


def row_columns(layout: Layout) -> tuple[str, ...]:
    """The columns of a source's multiword tokens and empty nodes. Raw text has none of its own."""
    return CONLLU.columns if layout == TEXT else layout.columns


def _cells(row: str, layout: Layout) -> dict[str, str]:
    return dict(zip(row_columns(layout), row.split("\t"), strict=False))


def is_empty_node(line: str, layout: Layout) -> bool:
    return line[0] != "#" and "." in _cells(line, layout)["ID"]


def multiwords_in(lines: Iterable[OtherLine], layout: Layout, words: int) -> tuple[Multiword, ...]:
    """The range rows, less any that overlaps another or reaches past the words: it stays a mere line."""
    multiwords = []
    covered = 0
    for _, line in lines:
        if line[0] == "#":
            continue
        cells = _cells(line, layout)
        first_id, _, last_id = cells["ID"].strip().partition("-")
        first = IDS.get(first_id, 0)
        last = IDS.get(last_id, 0)
        if covered < first < last <= words:
            form = cells.get("FORM", "").strip(" ") or EMPTY
            misc = cells.get("MISC", "").strip(" ") or EMPTY
            multiwords.append(Multiword(first, last, form, misc))
            covered = last
    return tuple(multiwords)


def with_multiwords(
    lines: list[OtherLine], multiwords: Iterable[Multiword], layout: Layout
) -> list[OtherLine]:
    """The lines with these multiword tokens in place of those they had."""
    lines = [(words, line) for words, line in lines if line[0] == "#" or is_empty_node(line, layout)]
    for multiword in multiwords:
        cells = {"ID": f"{multiword.first}-{multiword.last}", "FORM": multiword.form, "MISC": multiword.misc}
        row = "\t".join([cells.get(name, EMPTY) for name in row_columns(layout)])
        lines.append((multiword.first - 1, row))
    return sorted(lines, key=itemgetter(0))

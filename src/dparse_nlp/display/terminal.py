"""A sentence for the terminal: a word a line with the tree at its left, and then the frames."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import click
from rich.cells import cell_len

from dparse_nlp.corpora.sentence import NO_HEAD, Sentence
from dparse_nlp.display.diagram import Diagram, Label, verdict, visible


def sentence_text(sentence: Sentence, gold: Sentence | None = None) -> str:
    """With ANSI colours, though nothing is told by colour alone."""
    diagram = Diagram.of(sentence, gold)
    branches, digits = _branches(sentence.heads), len(str(len(sentence)))
    heads: list[list[str]] = [[] for _ in diagram.forms]
    for arc in sorted(diagram.arcs, key=lambda arc: verdict(arc.labels) == "gold"):
        heads[arc.word - 1].append(_labels(arc.labels, "cyan", f" ← {arc.head}" if arc.head else ""))
    words = [
        [f"{branches[i]} {i + 1:>{digits}}", form, _labels(diagram.tags[i]), " ".join(heads[i])]
        for i, form in enumerate(diagram.forms)
    ]
    lines = chain([click.style(visible(sentence.place), dim=True)], _columns(words), _frames(diagram), [""])
    return "".join(f"{line}\n" for line in lines)


def _branches(heads: list[int]) -> list[str]:
    """Each head has one upright stroke, right of its own head's, from which its dependents branch."""
    dependents = defaultdict(list)
    for word, head in enumerate(heads, 1):
        dependents[head].append(word)
    order = [0, NO_HEAD]
    for head in order:
        order += dependents[head]
    in_cycles = sorted(dependents.keys() - set(order))

    # A row is built from right to left, a column for each upright that passes it.
    rows: list[list[str]] = [[] for _ in range(len(heads) + 1)]
    for head in reversed(order[2:] + in_cycles):
        if words := set(dependents[head]) - {head}:
            top, bottom = min(head, *words), max(head, *words)
            column = max(map(len, rows[top : bottom + 1]))
            for word in range(top, bottom + 1):
                row, end = rows[word], (word == top) - (word == bottom)
                if word == head or word in words:
                    row[:] = [cell.replace(" ", "─") for cell in row] + ["──"] * (column - len(row))
                    row.append(("┼┬┴" if word == head else "├╭╰")[end] + "─")
                else:
                    row += ["  "] * (column - len(row)) + ["│ "]
    width = max(map(len, rows))
    return [
        "".join(reversed(row)).rjust(2 * width + 1, "─" if head == 0 else " ")
        for row, head in zip(rows[1:], heads, strict=True)
    ]


def _frames(diagram: Diagram) -> Iterator[str]:
    for spans in diagram.frames:
        rows = []
        for span in sorted(spans, key=lambda span: not span.is_predicate):
            words = diagram.forms[span.first - 1 : span.last]
            words[span.head - span.first] = click.style(diagram.forms[span.head - 1], underline=True)
            name = (
                _labels(span.labels, "magenta") if span.is_predicate else "  " + _labels(span.labels, "blue")
            )
            rows.append([name, f"{span.head:>{len(str(len(diagram.forms)))}}", " ".join(words)])
        yield ""
        yield from _columns(rows)


def _labels(labels: list[Label], colour: str | None = None, suffix: str = "") -> str:
    styles = {"plain": ("{}", colour), "wrong": ("[-{}-]", "red"), "gold": ("{{+{}+}}", "green")}
    return " ".join(
        click.style(styles[side][0].format(text + suffix), fg=styles[side][1]) for text, side in labels
    )


def _columns(rows: list[list[str]]) -> Iterator[str]:
    sizes = [[cell_len(click.unstyle(cell)) for cell in row] for row in rows]
    widths = [max(column) for column in zip(*sizes, strict=True)]
    for row, size in zip(rows, sizes, strict=True):
        yield "  ".join(cell + " " * (widths[i] - size[i]) for i, cell in enumerate(row)).rstrip(" ")

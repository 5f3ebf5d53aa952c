#!/usr/bin/env python3
"""Score the tokenizer against a treebank's `# text` lines, and time reading and writing."""

import os
import tempfile
import timeit
from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from pathlib import Path

import click

from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.writer import write

Spans = set[tuple[int, int]]


def comments(sentence: Sentence) -> list[str]:
    return [line for _, line in sentence.source.other_lines] if sentence.source else []


def text_of(sentence: Sentence) -> str:
    texts = (line.removeprefix("# text = ") for line in comments(sentence) if line.startswith("# text = "))
    return next(texts, " ".join(sentence.forms))


def as_documents(sentences: list[Sentence]) -> str:
    """A paragraph for each document, with only a space between its sentences."""
    return "".join(
        ("\n\n" if any(line.startswith("# newdoc") for line in comments(sentence)) else " ")
        + text_of(sentence)
        for sentence in sentences
    )


def spans(units: Iterable[str]) -> Spans:
    """Counted without whitespace, as in the CoNLL 2018 shared task."""
    return set(pairwise(accumulate((len("".join(unit.split())) for unit in units), initial=0)))


def f1(gold: Iterable[str], system: Iterable[str]) -> float:
    wanted, found = spans(gold), spans(system)
    return 200 * len(wanted & found) / (len(wanted) + len(found))


def report_time(title: str, job: Callable[[], object], words: int) -> None:
    click.echo(f"{title:18} {min(timeit.repeat(job, number=1)) / words * 1e6:.2f} µs a word")


@click.command(help=__doc__)
@click.argument("treebank")
def main(treebank: str) -> None:
    gold = list(read(treebank))
    layouts = {"documents": as_documents(gold), "line per sentence": "\n".join(map(text_of, gold))}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "text.txt")
        for title, text in layouts.items():
            path.write_text(text, encoding="utf-8")
            system = list(read(path, format="text", line_per_sentence=title != "documents"))
            words = f1(*([form for s in side for form in s.forms] for side in (gold, system)))
            sentences = f1(*(["".join(s.forms) for s in side] for side in (gold, system)))
            click.echo(f"{title:18} word F1 {words:6.2f}   sentence F1 {sentences:6.2f}")
        size = sum(map(len, gold))
        report_time("read treebank", lambda: sum(map(len, read(treebank))), size)
        report_time("read raw text", lambda: sum(map(len, read(path, line_per_sentence=True))), size)
        report_time("write CoNLL-U", lambda: write(system, os.devnull), size)


if __name__ == "__main__":
    main()

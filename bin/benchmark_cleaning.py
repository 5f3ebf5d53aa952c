"""Measures what cleaning costs on tidy text and on the worst, and how it tells broken words from compounds.

python bin/benchmark_cleaning.py MODEL TREEBANK...
"""

import random
import re
import sys
import timeit
from collections.abc import Sequence

from benchmark_english import paragraphs, report

from dparse_nlp.corpora.inputs import read_document
from dparse_nlp.corpora.io.raw_document import RawDocument
from dparse_nlp.corpora.text.cleaning import clean
from dparse_nlp.corpora.text.passages import Passage
from dparse_nlp.corpora.text.vocabulary import Vocabulary
from dparse_nlp.corpora.validation import read_gold
from dparse_nlp.parser.segmenting.model_vocabulary import ModelVocabulary
from dparse_nlp.parser.segmenting.splitter import Splitter
from dparse_nlp.pipeline.model_file import load
from dparse_nlp.scoring import score_aligned

WORD = re.compile(r"(?<!\S)[A-Za-z][a-z]{5,}(?=[\s,.])")
COMPOUND = re.compile(r"(?<!\S)[A-Za-z]+(?:-[A-Za-z]+)+(?=[\s,.])")
# Roughly where English is hyphenated: before a consonant and a vowel, or before an ending.
SYLLABLE = re.compile(r"(?<=[aeiouy][^aeiouy])(?=ing$|[^aeiou][aeiouy].)|(?<=.[aeiouy])(?=[^aeiou][aeiouy].)")
# Each starts something that a pattern looks for, so a run of it shows a pattern that backtracks.
REPEATS = ["<", "<a ", '<a "', "<a b=c ", "<!--", "<script>", "&amp;", "&", ".[1]", "[1,", "¹", "ab-\n"]
REPEATS += ["a\u200b", "\u0323\u0301", "a`", "aʼ", "> ", ">\n", "a: b\n", "1.1 A\n", " ", "\n", "a", "."]


def report_growth(vocabulary: Vocabulary) -> None:
    """Prints how much longer ten times the text takes, for the repeat at which that is most."""

    def seconds(unit: str, characters: int) -> float:
        text = f"a\n{unit * (characters // len(unit))}é"
        return min(timeit.repeat(lambda: clean(text, vocabulary), number=1, repeat=3))

    growth, unit = max((seconds(unit, 40_000) / seconds(unit, 4_000), unit) for unit in REPEATS)
    print(f"ten times the text takes at most {growth:.0f} times as long, for a run of {unit!r}")


def report_restored(title: str, splitter: Splitter, words: Sequence[str], place: re.Pattern[str]) -> None:
    """Breaks each word at one of its places, and prints how many come back as they were."""
    rng = random.Random(0)
    breakable = [word for word in words if place.search(word)]
    passages = []
    for word in breakable:
        cut = rng.choice(list(place.finditer(word)))
        passages.append(Passage(f"{word[: cut.start()]}-\n{word[cut.end() :]}"))
    restored = 0
    for word, sentences in zip(breakable, splitter.split_each(passages), strict=True):
        restored += word == "".join(token.form for sentence in sentences for token in sentence.tokens())
    print(f"  {title}: {restored} of {len(breakable)} restored")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    model = load(sys.argv[1])
    splitter = Splitter(model)
    report_growth(ModelVocabulary(model.providing("tags"), None))
    for path in sys.argv[2:]:
        print(path)
        gold = read_gold(path)
        text = paragraphs(gold)
        for cleans in (False, True):
            passages = read_document(
                RawDocument(text, None, path), False, splitter.abbreviations, clean=cleans
            )
            scores = score_aligned(gold, list(model.pipe(splitter.stream(passages)))).as_dict()
            report("cleaned" if cleans else "as typed", scores, ["words_f1", "sentences_f1", "las_f1"])
        report_restored("broken words", splitter, sorted(set(WORD.findall(text))), SYLLABLE)
        report_restored("compounds", splitter, sorted(set(COMPOUND.findall(text))), re.compile("-"))

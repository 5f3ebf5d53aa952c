"""Draws the general English text that `dparse adapt` rehearses, a sentence a line.

    python bin/rehearsal_text.py DATA src/dparse_nlp/models/rehearsal-en.txt

DATA has the folder `text`. The models' NOTICE credits its sources.
"""

import random
import re
import sys
from pathlib import Path
from statistics import mean

from dparse_nlp.corpora.inputs import ReadOptions, input_files, read_files
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.corpora.text.sentences import cut_by_rules
from dparse_nlp.pipeline.model import Model
from dparse_nlp.pipeline.model_file import load
from dparse_nlp.training.rehearsal import first_words

# The words to take from each source. MASC has many genres, and is nearest to the treebank's web text.
WORDS = {"masc": 100_000, "news": 15_000, "novels": 15_000, "wikipedia": 15_000, "speeches": 5000}
# A model's unsure parses are the first to change, so this share is the least sure of a larger draw.
UNSURE_SHARE = 0.4
DRAWN_PER_WORD = 3
LENGTHS = range(3, 41)
# Addresses, phone numbers, markup and abuse.
UNWANTED = re.compile(
    r"[@<>*~_|\\{}=]|http|www\.|\d{3}\W\d{4}|\d{5}"
    r"|fuck|shit|bitch|nigg|negro|fag|cunt|whore|porn|viagra|cialis|penis|\bsex|\bdick|slut|\bass(hole)?\b",
    re.I,
)


def drawn(path: Path, words: int, rng: random.Random) -> list[Sentence]:
    passages = list(read_files(input_files([path]), ReadOptions("text", paragraph_per_line=True)))
    sentences = [
        sentence
        for passage in passages
        for sentence in cut_by_rules(passage)
        if len(sentence) in LENGTHS and not UNWANTED.search(sentence.position.text)
    ]
    rng.shuffle(sentences)
    return first_words(sentences, words)


def chosen(model: Model, sentences: list[Sentence], words: int) -> list[str]:
    """Returns the lines of the first sentences, and of the least sure among the others."""
    first = first_words(sentences, round((1 - UNSURE_SHARE) * words))
    others = sorted(model.pipe(sentences[len(first) :]), key=lambda parse: mean(parse.confidence))
    unsure = first_words(others, round(UNSURE_SHARE * words))
    return [" ".join(sentence.position.text.split()) for sentence in first + unsure]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    rng = random.Random(0)
    folder = Path(sys.argv[1], "text")
    model = load("en")
    lines = []
    for name, words in WORDS.items():
        lines += chosen(model, drawn(folder / f"{name}.txt.gz", DRAWN_PER_WORD * words, rng), words)
    lines = list(dict.fromkeys(lines))
    rng.shuffle(lines)
    Path(sys.argv[2]).write_text("\n".join([*lines, ""]), "utf-8")

import random

import pytest

from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.features.words import ROOT, Batch
from dparse_nlp.srl.labeler import Labeler

from .toy import FRAME_FILE


class Forest:
    """Random trees in one batch, some with several roots. Words are numbered through the batch."""

    def __init__(self):
        rng, self.sentences, self.parent, self.sentence_of = random.Random(0), [], [], []
        for length in (1, 2, 1, 5, 9, 14, 25, 12, 7, 1):
            start, sentence = len(self.parent), Sentence.from_forms(["word"] * length)
            order = rng.sample(range(1, length + 1), length)
            for done, word in enumerate(order):
                sentence.heads[word - 1] = rng.choice(order[:done]) if done and rng.random() > 0.05 else 0
            self.sentences.append(sentence)
            self.parent += [start + head - 1 if head else ROOT for head in sentence.heads]
            self.sentence_of += [range(start, start + length)] * length
        self.words = range(len(self.parent))
        self.tags = rng.choices(["NN", "VB"], k=len(self.words))
        self.deprels = rng.choices(["nsubj", "obl", "case", "compound:prt"], k=len(self.words))
        self.batch = Batch.of(self.sentences)
        self.batch.set_tags(self.tags, self.tags, self.tags)
        self.batch.set_trees([head for sentence in self.sentences for head in sentence.heads], self.deprels)

    def chain(self, word):
        """The word, then its ancestors up to the root."""
        return [ROOT] if word == ROOT else [word, *self.chain(self.parent[word])]

    def children(self, word):
        return [child for child in self.words if self.parent[child] == word != ROOT]


@pytest.fixture
def forest():
    return Forest()


@pytest.fixture(scope="session")
def frame_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "verbs.xml"
    path.write_text(FRAME_FILE)
    return path


@pytest.fixture(scope="session")
def lexicon(frame_file):
    return Labeler.read_resource([frame_file], "utf-8")

"""The sample corpus that ships in the package."""

import re
from pathlib import Path

import pytest

from dparse_nlp import corpora
from dparse_nlp.corpora.validation import read_gold

SAMPLE = Path(corpora.__file__).parent / "sample"
SIZES = {"news-train.conllu": 170, "news-dev.conllu": 25, "story-test.conllu": 45}


@pytest.mark.parametrize(("name", "size"), SIZES.items())
def test_every_sentence_has_a_tree_and_sound_frames(name, size):
    sentences = list(read_gold(SAMPLE / name))
    assert len(sentences) == size
    assert any(sentence.frames == [] for sentence in sentences)
    for sentence in sentences:
        assert sentence.heads.count(0) == 1, sentence.place
        assert sentence.frames is not None, sentence.place
        for frame in sentence.frames:
            assert re.fullmatch(r"[a-z_]+\.(\d\d|LV)", frame.sense), sentence.place
            core = [role for _, role in frame.arguments if re.fullmatch(r"ARG\d", role)]
            assert len(core) == len(set(core)), sentence.place


@pytest.mark.parametrize("name", SIZES)
def test_first_comment_says_that_a_model_wrote_it(name):
    first = (SAMPLE / name).read_text(encoding="utf-8").splitlines()[0]
    assert first.startswith("#")
    assert "model-written and model-labelled" in first


def test_no_labelled_sentence_is_repeated_or_in_the_unlabeled_text():
    labelled = ["".join(sentence.forms) for name in SIZES for sentence in read_gold(SAMPLE / name)]
    assert len(labelled) == len(set(labelled))
    unlabeled = (SAMPLE / "story-unlabeled.txt").read_text(encoding="utf-8")
    assert len(unlabeled.splitlines()) >= 240
    squeezed = unlabeled.replace(" ", "")
    assert [text for text in labelled if text in squeezed] == []

from dataclasses import replace

import pytest

from dparse_nlp.corpora.sentence import Argument, Frame, Sentence


@pytest.fixture
def annotate():
    def sentence(forms, heads, deprels=None, **frames):
        """A frame is given as sense=(predicate, {head: role})."""
        return replace(
            Sentence.from_forms(forms.split(" ")),
            heads=heads,
            deprels=deprels.split(" ") if deprels else ["dep"] * len(heads),
            frames=[
                Frame(predicate, sense, [Argument(*pair) for pair in roles.items()])
                for sense, (predicate, roles) in frames.items()
            ],
        )

    return sentence


@pytest.fixture
def crossing(annotate):
    return annotate(
        "A hearing is scheduled on it today",
        [2, 4, 4, 0, 6, 2, 4],
        "det nsubj:pass aux:pass root case nmod obl:tmod",
        schedule=(4, {2: "ARG1", 7: "ARGM-TMP"}),
    )

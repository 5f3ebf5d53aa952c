"""The phrase that an argument's head word stands for."""

from dparse_nlp.corpora.sentence import Sentence

_CLAUSE_MARKS = frozenset(",.;:!?")


def extent(sentence: Sentence, head: int, taken: set[int]) -> tuple[int, int]:
    """The unbroken run of words under `head`, less those under the frame's other words."""

    def belongs(word: int) -> bool:
        for _ in sentence.heads:  # Bounded, as a system's heads may run in a circle.
            if word in taken or not 0 < word <= len(sentence):
                break
            word = sentence.heads[word - 1]
        return word == head

    def end(step: int) -> int:
        word = head
        while belongs(word + step):
            word += step
        while word != head and sentence.forms[word - 1] in _CLAUSE_MARKS:
            word -= step
        return word

    return end(-1), end(1)

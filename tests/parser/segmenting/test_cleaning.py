"""Properties of cleaning, on seeded random text."""

import io
import itertools
import random
import subprocess
import sys
import unicodedata

import pytest

from dparse_nlp.components.options import Options
from dparse_nlp.corpora.io.writer import write
from dparse_nlp.corpora.limits import MAX_RAW_CHARACTERS
from dparse_nlp.corpora.reader import read
from dparse_nlp.corpora.spacing import spaces_after, spaces_before, spelling
from dparse_nlp.corpora.text.cleaning import clean
from dparse_nlp.corpora.text.passages import read_passages, with_trailing_space
from dparse_nlp.corpora.text.protected_tokens import ProtectedTokens
from dparse_nlp.corpora.text.vocabulary import Vocabulary
from dparse_nlp.parser.segmenting.splitter import Splitter

BITS = r"""Ana gato del tocarlo ga- to San Juan didn't didnʼt . . ! , " ( ) | \ \n = ` ``` > >>
    ana: 1.2 [5] ¹² x²
    <p> </p> <b> </b> <br> <a href="x"> <!-- --> <script> </script> <sup>1</sup> <!--SpaceAfter=No--> < &amp;
    &#39; &#10; &#769; &nvlt; &shy; &nbsp; &#0; &#1; & -LRB- ﬁ ﻻ 𝐁 Ｗ 山水 。 👍🏽""".split()
BITS += [*"\u00ad\u200b\u200d\ufeff\u0301\u0338\u1100\u1161\u2028\u2029\x01\U000e0001\U0002f800", "e\u0301"]
SPACES = ["", "", "", " ", " ", " ", "  ", "\n", "\n", "\r\n", "\r", "\n\n", "\t", "\u00a0"]


@pytest.fixture(params=[None, "spaced", "unspaced", "model"])
def splitter(request):
    return Splitter(request.param and request.getfixturevalue(request.param))


def passages_of(text):
    return list(with_trailing_space(read_passages(io.StringIO(text, newline=""), "<text>")))


def random_texts(count):
    rng = random.Random(0)
    for _ in range(count):
        bits = [rng.choice(BITS) + rng.choice(SPACES) for _ in range(rng.randrange(30))]
        bits.insert(rng.randint(0, len(bits)), " casa ")
        text = "".join(bits)
        if "casa" in clean(text).text:
            yield text


def rebuilt(sentences):
    tokens = [token for sentence in sentences for token in sentence.tokens()]
    return "".join(spaces_before(token.misc) + spelling(token) + spaces_after(token.misc) for token in tokens)


def documents_in(path):
    documents = []
    for sentence in read(path):
        if sentence.position.opens == "document":
            documents.append([])
        documents[-1].append(sentence)
    return documents


@pytest.mark.parametrize("suffix", ["conllu", "conllup", "jsonl"])
def test_the_text_can_be_rebuilt_from_conllu_by_way_of_any_format(splitter, tmp_path, suffix):
    texts = list(random_texts(400))
    passages = [passage for text in texts for passage in passages_of(text)]
    write(splitter.split(passages), tmp_path / f"between.{suffix}")
    write(read(tmp_path / f"between.{suffix}"), tmp_path / "out.conllu")
    assert list(map(rebuilt, documents_in(tmp_path / "out.conllu"))) == texts


def test_offsets_point_into_the_text_as_given(splitter):
    for text in random_texts(150):
        reached = 0
        for sentence in splitter.split(passages_of(text)):
            position = sentence.position
            assert text[position.start :].startswith(position.text + position.spaces_after)
            offsets = sentence.offsets()
            for token in sentence.tokens():
                start, end = offsets[token.first - 1][0], offsets[token.last - 1][1]
                assert reached <= start <= end
                reached = end
                typed = text[start:end]
                if typed.isascii() and typed.isalpha():
                    assert token.form == typed
                if token.form == "casa":
                    assert typed == "casa"
            assert (offsets[0][0], reached) == (position.start, position.start + len(position.text))


def test_the_conllu_is_valid(model, tmp_path):
    pytest.importorskip("udtools", reason="needs the test extra")
    passages = [passage for text in random_texts(200) for passage in passages_of(text)]
    parsed = model.analyse(Splitter(model).split(passages), Options(srl=False)).sentences
    write(parsed, tmp_path / "out.conllu")
    command = [sys.executable, "-m", "udtools.cli", "--lang", "en", "--level", "2", tmp_path / "out.conllu"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "PASSED" in result.stderr, result.stderr


def test_clean_text_is_composed():
    assert all(unicodedata.is_normalized("NFC", clean(text).text) for text in random_texts(1000))


def test_a_line_of_ascii_is_cleaned_like_any_other():
    rng = random.Random(0)
    bits = [*(bit for bit in BITS if bit.isascii()), "-rrb-", "don`t", "ga- to", " ", " "]
    for _ in range(2000):
        line = "".join(rng.choices(bits, k=3))
        assert clean(f"{line} e", SomeWords()).text[:-1] == clean(f"{line} é", SomeWords()).text[:-1]


def test_tidy_text_is_unchanged(model, data):
    text = "\n\n".join(" ".join(sentence.forms) for sentence in data.dev)
    cleaned = Splitter(model).split(passages_of(text))
    as_typed = Splitter(model).split([passage._replace(clean=False) for passage in passages_of(text)])
    assert cleaned == as_typed
    assert [sentence.position for sentence in cleaned] == [sentence.position for sentence in as_typed]


def test_damage_to_tidy_text_is_undone(model, data):
    rng = random.Random(0)
    damages = [
        lambda word: f"<i>{word}</i>",
        lambda word: f"{word[:1]}\u00ad{word[1:]}",
        lambda word: f"{word[:1]}\u00ad\n{word[1:]}",
        lambda word: f"\u200b{word}",
        lambda word: f"&#{ord(word[0])};{word[1:]}",
        lambda word: word.replace("fi", "ﬁ"),
    ]
    splitter = Splitter(model)
    for sentence in data.dev:
        words = [rng.choice(damages)(form) if form[1:].isalpha() else form for form in sentence.forms]
        tidy = splitter.split(passages_of(" ".join(sentence.forms)))
        assert splitter.split(passages_of(" ".join(words))) == tidy


def test_a_protected_token_is_not_cleaned():
    splitter = Splitter(protected=ProtectedTokens(["<br>", "R&amp;D"]))
    (sentence,) = splitter.split(passages_of("Use <br> in <b>R&amp;D</b> &amp; more"))
    assert sentence.forms == ["Use", "<br>", "in", "R&amp;D", "&", "more"]


def test_messages_name_the_line_as_typed():
    found = Splitter().split(passages_of("<!--\n-->\n<p>One</p><p>two\u00ad\nfold</p>\n<p>Three</p>"))
    assert [sentence.place for sentence in found] == ["<text>:3", "<text>:3", "<text>:5"]


def test_a_long_line_is_not_cut_inside_a_tag():
    passages = passages_of('<p class="a b c d e f">x</p>' * 10_000)
    assert len(passages) > 1
    assert all(set(clean(passage.text).text.split()) == {"x"} for passage in passages)


@pytest.mark.parametrize("opener", ["<script>\n", "<!--\n", "```\n", "<p>\n"])
def test_what_is_never_closed_holds_back_a_bounded_text(opener):
    line = "It rains.\n"
    lines = itertools.chain([opener], itertools.repeat(line, 10 * MAX_RAW_CHARACTERS // len(line)))
    assert next(read_passages(lines, "<text>")).text == opener + line
    assert len(list(lines)) > 8 * MAX_RAW_CHARACTERS // len(line)


class SomeWords(Vocabulary):
    has_words = has_usage = True

    def knows(self, word):
        return word == "gato"

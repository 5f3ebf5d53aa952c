import json
import os
import re
import shutil
import subprocess
from html import unescape
from itertools import combinations

import pytest

from dparse_nlp.display.page import page_html, sentence_html

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<script>document.title='ran'</script>"
MEASURE = """<style>section{content-visibility:visible}</style><script>
const boxes = (section, kind) => [...section.querySelectorAll(".dp-" + kind)].map(box => ({
  ...box.getBoundingClientRect().toJSON(), text: box.textContent, cut: box.scrollWidth > box.clientWidth}));
const sentences = [...document.querySelectorAll("section")].map(section =>
  Object.fromEntries(["word", "label", "arc", "span"].map(kind => [kind, boxes(section, kind)])));
document.body.innerHTML = "<pre></pre>";
document.body.firstChild.textContent = JSON.stringify({title: document.title, sentences});
</script>"""


def test_no_cell_becomes_markup(annotate):
    sentence = annotate("<x>&amp; b", [0, 1], "<x> <x>", **{"<x>": (1, {2: "<x>"})})
    sentence.upos[0] = sentence.place = "<x>"
    page = "".join(page_html([(sentence, annotate("<x>&amp; b", [2, 0], "<x> <x>"))], "<x>"))
    for html in (page, sentence_html(sentence)):
        assert "<x>" not in html
        assert "&lt;x&gt;&amp;amp;" in html


def test_a_fragment_loads_nothing_and_styles_only_itself(crossing):
    style, drawing = sentence_html(crossing).removeprefix("<style>").split("</style>")
    selectors = [part.strip() for rule in re.findall(r"([^{}]+){", style) for part in rule.split(",")]
    assert all(selector.startswith(".dparse") for selector in selectors)
    assert set(re.findall(r"<(\w+)", drawing)) == {"div", "bdi"}
    assert "url(" not in style


def render(page, folder):
    path = folder / "page.html"
    path.write_text(page + MEASURE, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --no-proxy-server --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"
    command = [CHROMIUM, *flags.split(), offline, f"--user-data-dir={folder / 'profile'}", path.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    return json.loads(unescape(re.search("<pre>(.*)</pre>", dom)[1]))


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across > 0.5 and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 0.5


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_in_a_browser_arcs_join_their_words_and_no_text_collides(annotate, crossing, tmp_path):
    wide = "a-relation-with-a-very-long-name"
    sentences = [
        crossing,
        annotate(f"我 喜欢 {MARKUP} [red]", [2, 0, 2, 3], f"{wide} root x y", **{wide: (2, {1: wide})}),
        annotate(" ".join("w" * 120), [0, *(word // 2 for word in range(2, 121))]),
        annotate("הילד קרא ספר", [2, 0, 2]),
    ]
    page = render("".join(page_html([(sentence, None) for sentence in sentences], "title")), tmp_path)
    assert page["title"] == "title"
    for sentence, drawn in zip(sentences, page["sentences"], strict=True):
        assert [word["text"] for word in drawn["word"]] == sentence.forms
        texts = drawn["word"] + drawn["label"] + drawn["span"]
        assert not any(text["cut"] for text in texts)
        assert not any(overlap(a, b) for a, b in combinations(texts, 2))

        middles = [(word["left"] + word["right"]) / 2 for word in drawn["word"]]
        assert middles == sorted(middles, reverse=sentence is sentences[-1])
        for word, head in enumerate(sentence.heads, 1):
            ends = sorted([middles[word - 1], middles[(head or word) - 1]])
            assert any([arc["left"], arc["right"]] == pytest.approx(ends, abs=7) for arc in drawn["arc"])
        assert all(arc["bottom"] == pytest.approx(drawn["word"][0]["top"], abs=1) for arc in drawn["arc"])

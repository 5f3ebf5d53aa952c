import click

from dparse_nlp.display.terminal import sentence_text


def lines(*sentences):
    return click.unstyle(sentence_text(*sentences)).strip("\n").split("\n")


def test_a_tree_with_crossing_arcs_and_its_frame(crossing):
    assert lines(crossing) == [
        "   ╭─── 1  A            det ← 2",
        " ╭─┼─── 2  hearing      nsubj:pass ← 4",
        " ├─│─── 3  is           aux:pass ← 4",
        "─┼─│─── 4  scheduled    root",
        " │ │ ╭─ 5  on           case ← 6",
        " │ ╰─┴─ 6  it           nmod ← 2",
        " ╰───── 7  today        obl:tmod ← 4",
        "",
        "schedule    4  scheduled",
        "  ARG1      2  A hearing",
        "  ARGM-TMP  7  today",
    ]


def test_wide_characters_keep_the_columns_straight(annotate):
    assert lines(annotate("喜欢 it", [0, 1])) == ["─┬─ 1  喜欢    dep", " ╰─ 2  it      dep ← 1"]


def test_differences_show_without_colour(annotate):
    found = annotate("a b c", [0, 1, 1], go=(1, {2: "A0"}))
    gold = annotate("a b c", [0, 1, 2], go=(1, {2: "A1"}))
    text = "\n".join(lines(found, gold))
    assert "[-dep ← 1-] {+dep ← 2+}" in text
    assert "[-A0-] {+A1+}" in text

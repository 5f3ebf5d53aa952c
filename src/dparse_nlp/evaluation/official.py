"""Scores in the words of `eval09.pl -q`, byte for byte, for the scripts that read its output."""

from dparse_nlp.evaluation.scoring import Retrieval, Scores, percent


def official_report(scores: Scores) -> str:
    c = scores.counts
    system, gold = (c.system_arguments, c.system_predicates), (c.gold_arguments, c.gold_predicates)
    labeled, unlabeled = (c.right_arguments, c.right_senses), (c.found_arguments, c.found_predicates)
    micro_system, micro_gold = (c.words, *system), (c.words, *gold)
    sections = [
        [
            "SYNTACTIC SCORES:",
            _ratio("Labeled   attachment score", (c.right_arcs,), (c.words,)),
            _ratio("Unlabeled attachment score", (c.right_heads,), (c.words,)),
            _ratio("Label accuracy score", (c.right_relations,), (c.words,)),
            _ratio("Exact syntactic match", (c.right_trees,), (c.sentences,)),
        ],
        [
            "SEMANTIC SCORES: ",
            *_ratios("Labeled", labeled, system, gold),
            *_ratios("Unlabeled", unlabeled, system, gold),
            *_ratios("Proposition", (c.right_propositions,), (c.system_predicates,), (c.gold_predicates,)),
            _ratio("Exact semantic match", (c.right_semantic_sentences,), (c.semantic_sentences,)),
        ],
        [
            "OVERALL MACRO SCORES (Wsem = 0.50):",
            *_averages("Labeled macro", scores.macro),
            *_averages("Unlabeled macro", scores.unlabeled_macro),
            _ratio("Exact overall match", (c.right_sentences,), (c.semantic_sentences,)),
        ],
        [
            "OVERALL MICRO SCORES:",
            *_ratios("Labeled micro", (c.right_arcs, *labeled), micro_system, micro_gold),
            *_ratios("Unlabeled micro", (c.right_heads, *unlabeled), micro_system, micro_gold),
        ],
    ]
    return "\n".join("".join(f"  {line}\n" for line in section) for section in sections)


def _line(name: str, value: str) -> str:
    return f"{name + ':':<28}{value}"


def _sum(terms: tuple[int, ...]) -> str:
    text = " + ".join(map(str, terms))
    return f"({text})" if len(terms) > 1 else text


def _ratio(name: str, part: tuple[int, ...], whole: tuple[int, ...]) -> str:
    return _line(name, f"{_sum(part)} / {_sum(whole)} * 100 = {percent(sum(part), sum(whole)):.2f} %")


def _ratios(name: str, right: tuple[int, ...], system: tuple[int, ...], gold: tuple[int, ...]) -> list[str]:
    return [
        _ratio(f"{name} precision", right, system),
        _ratio(f"{name} recall", right, gold),
        _line(f"{name} F1", f"{Retrieval.of(sum(right), sum(system), sum(gold)).f1:.2f} "),
    ]


def _averages(name: str, macro: Retrieval) -> list[str]:
    figures = {"precision": macro.precision, "recall": macro.recall, "F1": macro.f1}
    return [_line(f"{name} {part}", f"{figure:.2f} %") for part, figure in figures.items()]

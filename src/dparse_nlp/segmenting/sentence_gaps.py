"""Where sentences end."""

import numpy as np

from dparse_nlp.corpora.segmenter import sentence_starts
from dparse_nlp.corpora.tokenizer import TITLES
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Samples
from dparse_nlp.features.templates import Templates, Vocabulary
from dparse_nlp.features.words import hash_text, hash_texts
from dparse_nlp.segmenting.gaps import Gaps, extract, without_case
from dparse_nlp.segmenting.lexicon import Lexicon
from dparse_nlp.segmenting.lines import MARKER, LineEnd, line_ends
from dparse_nlp.segmenting.pieces import CAPITALIZED, CAPITALS, EMOJI, LOWER
from dparse_nlp.segmenting.table import PieceTable

VOCABULARY = Vocabulary(
    # The pieces beside the gap, and the nearest on each side that are no marks.
    nodes=("left", "right", "before", "after"),
    anchors=1,
    facts=(
        *("verdict", "spaced", "leftShape", "rightShape", "leftChunk", "quoted", "opening", "closing"),
        *("style", "since", "until", "verbs"),
    ),
)
TEMPLATES = """
    verdict+spaced+left.capital+right.capital verdict+left.form+right.capital+style
    left.form+right.form leftChunk+right.capital left.capital+right.cased left[-1].form+left.form+right.capital
    left.capital+right.cased+right[1].form right.cased+right[1].usual right.cased+left.usual
    leftShape+rightShape+verdict left[-1].shape+left.shape+right.shape+right[1].shape+spaced
    left.shape+right.shape+right[1].shape+right[2].shape left[-2].shape+left[-1].shape+left.shape+right.shape
    left.capital+after.capital+after.known+spaced left.capital+after.capital+opening
    closing+left.capital+right.capital closing+opening+after.capital+verdict
    before.known+before.capital+left.capital+after.known+after.capital
    left.usual+right.usual+right.capital+verdict left[-1].usual+left.usual+right.usual+right.capital
    left.usual+right.usual+right[1].usual+right.capital right.capital+right.known+right[1].capital+right[1].usual
    left.form+quoted+right.capital+verdict since+left.capital+right.capital+verdict
    until+left.capital+right.capital+verdict verbs+left.capital+right.capital+opening
    style+opening+right.capital+verdict
""".split()

_STOPS = ".!?…。！？।؟"
_WIDE_STOPS = "。！？"
_CLOSERS = "\"')]»」』）》"
_TITLES = hash_texts(TITLES.split())
_VERB_TAGS = hash_texts(["VERB", "AUX"])
_LEADING_TAGS = hash_texts(["ADP", "DET", "CCONJ", "SCONJ", "AUX", "PART"])
# A pair of brackets with no more pieces than this in it holds no sentence end.
_SHORT_ASIDE = 9
# What a line end adds to the log-odds, where it does not settle the matter.
_LINE_END_BONUS = 3.0
_LONGEST_MARKER = 10
_DISTANCES = [1, 2, 3, 5, 8, 14, 25, 45]


class SentenceGaps(Gaps):
    """Also writes `known` and `usual` into the table."""

    def __init__(self, table: PieceTable, lexicon: Lexicon) -> None:
        self.table = table
        self._lexicon = lexicon
        self._entries = lexicon.find(table.forms)
        self._tags = lexicon.uses.tags[self._entries]
        table.batch["known"] = lexicon.casing[self._entries]
        table.batch["usual"] = self._tags
        self._right_kinds = table.at(table.kinds, 1)
        self._is_upper = (table.kinds == CAPITALIZED) | (table.kinds == CAPITALS)
        self._is_common = lexicon.is_common_word[self._entries]
        self._is_period = (table.kinds == ord(".")) & (table.lengths == 1)

        verdicts = self._by_rules() | self._after_wide_stops() | self._without_space() | self._after_emoji()
        inside_word = ~table.is_spaced & (table.is_word | table.is_one_of("([¿¡"))
        never = self._after_abbreviations() | self._in_short_asides() | inside_word | table.is_inside_kept
        never |= self._right_kinds == EMOJI
        self.verdicts = verdicts & ~never | table.is_last
        self.is_settled = never | table.is_last

    def _by_rules(self) -> Array:
        table = self.table
        starts = [
            offset + start
            for offset, text in zip(table.text_offsets.tolist(), table.texts, strict=False)
            for start in sentence_starts(text)
        ]
        verdicts = np.zeros(table.size, bool)
        verdicts[table.gaps_before(starts)] = True
        return verdicts

    def _after_wide_stops(self) -> Array:
        """After `。` and the quotes that it closes. These need no space."""
        table = self.table
        is_stop = table.is_one_of(_WIDE_STOPS)
        if not is_stop.any():
            return is_stop
        is_closer = table.is_one_of(_CLOSERS) & ~(table.is_one_of('"') & (table.is_in_quotes == 1))
        ends: Array = is_stop[table.latest(~is_closer)] & ~table.at(is_stop | is_closer, 1)
        return ends

    def _without_space(self) -> Array:
        """As in `rained.The` and `now?I`, but not `St.Louis` or `java.util.List`."""
        table = self.table
        is_glued = ~table.is_spaced & table.at(table.is_word & ~table.is_spaced, -1)
        asks = table.is_one_of("?!") & table.at(self._is_upper, 1)
        is_opener = self._is_common & ((table.kinds == CAPITALIZED) | self._is_upper & (table.lengths == 1))
        is_ender = (table.kinds == LOWER) & (table.lengths > 1) | (table.lengths > 3)
        is_ender &= ~table.at(self._is_period & ~table.is_spaced, -1)
        is_opener &= table.is_spaced | table.at(table.is_one_of(",'"), 1)
        ends: Array = is_glued & (asks | self._is_period & table.at(is_ender, -1) & table.at(is_opener, 1))
        return ends

    def _after_emoji(self) -> Array:
        """An emoji belongs to the sentence before it, and may stand for its stop."""
        table = self.table
        is_emoji = table.kinds == EMOJI
        if not is_emoji.any():
            return is_emoji
        before = table.latest(~is_emoji)
        follows_stop = table.is_one_of(_STOPS)[before]
        opens = table.at(self._is_upper & self._is_common & (table.lengths > 1), 1)
        ends: Array = is_emoji & ~is_emoji[before] & (follows_stop | opens)
        return ends

    def _after_abbreviations(self) -> Array:
        """After the period of a short word that the treebank does not know as a word in its own right."""
        table = self.table
        kinds = table.kinds
        is_name = self._lexicon.is_common_name[self._entries]
        has_period = table.at(self._is_period, 1) & ~table.is_spaced & (table.is_letters)
        is_rare = np.where(kinds == LOWER, ~self._is_common, self._is_upper & ~is_name)
        is_unknown = is_rare & ~self._is_common
        is_marker = table.at(table.is_one_of(".)") & table.is_spaced, 1) & (table.lengths < 3)
        is_marker &= table.at(self._is_upper, 2)
        is_number = table.is_digits & ~is_marker
        is_year = table.is_one_of("([") & table.at(table.is_digits & (table.lengths == 4), 1)
        # Sec. 2, and Corp. (2019)
        numbered = is_rare & (kinds != CAPITALS) & (table.lengths <= 4) & table.at(is_number | is_year, 2)
        # EE. UU.
        is_initials = is_unknown & has_period & (table.lengths <= 2)
        chained = is_initials & table.at(is_initials, 2)
        # Dra. Pérez, and et al. Nature
        is_title = (kinds == CAPITALIZED) & (table.lengths <= 3) | np.isin(table.forms, _TITLES)
        is_et_al = (table.forms == hash_text("al")) & table.at(table.forms == hash_text("et"), -1)
        goes_on = table.at(~(self._is_upper & self._is_common), 2)
        titled = (is_title & is_unknown & table.at(table.is_word, 2) | is_et_al) & goes_on
        return table.at(has_period & (numbered | chained | titled), -1)

    def _in_short_asides(self) -> Array:
        table = self.table
        opens = table.is_one_of("([")
        closes = table.is_one_of(")]")
        previous = table.latest(opens | closes)
        following = table.earliest(table.at(opens | closes, 1))
        is_closed = table.at(closes, 1)[following]
        inside: Array = opens[previous] & is_closed & (following - previous <= _SHORT_ASIDE)
        return inside

    def sides(self) -> tuple[Array, Array]:
        right = np.where(self._right_kinds == CAPITALS, CAPITALIZED, self._right_kinds)
        return without_case(self.table.kinds), np.where(right < LOWER, 0, right)

    def samples(self, templates: Templates, gaps: Array) -> Samples:
        table = self.table
        before = table.latest(table.is_word)[gaps]
        next_words = table.earliest(table.is_word)
        after = next_words[gaps + 1]
        # The stretch around the gap that the rules take for a sentence, or for two.
        first = table.latest(table.at(self.verdicts, -1))[gaps]
        last = table.earliest(self.verdicts)[gaps + 1]
        verbs = np.append(0, np.cumsum(np.isin(self._tags, _VERB_TAGS)))
        shapes = table.chunk_hashes("shape")
        facts = {
            "verdict": self.verdicts[gaps],
            "spaced": table.is_spaced[gaps],
            "leftShape": shapes[gaps],
            "rightShape": shapes[gaps + 1],
            "leftChunk": table.chunk_hashes("form")[gaps],
            "quoted": table.is_in_quotes[gaps],
            "opening": self._lexicon.opening[self._entries[after]],
            "closing": self._lexicon.closing[self._entries[before]],
            "style": table.kinds[next_words[first]],
            "since": np.searchsorted(_DISTANCES, gaps - first),
            "until": np.searchsorted(_DISTANCES, last - gaps),
            "verbs": 2 * (verbs[gaps + 1] > verbs[first]) + (verbs[last + 1] > verbs[gaps + 1]),
        }
        nodes = {"left": gaps, "right": gaps + 1, "before": before, "after": after}
        return extract(templates, table, nodes, facts)

    def ends(self, odds: Array) -> Array:
        """The gaps that end a sentence, given the log-odds that its words and marks alone give each."""
        ends: Array = self._with_line_ends(odds) > 0
        table = self.table
        ends &= ~table.is_inside_kept
        lasts = np.flatnonzero(ends)
        firsts = np.append(0, lasts[:-1] + 1)
        is_short = (lasts - firsts < _LONGEST_MARKER) & (table.chunk_firsts[lasts] <= firsts)
        for first, last in zip(firsts[is_short], lasts[is_short], strict=True):
            if MARKER.fullmatch(table.text, table.starts[first], table.ends[last]):
                ends[last] = table.is_last[last]
        return ends

    def _with_line_ends(self, odds: Array) -> Array:
        table = self.table
        offsets: dict[LineEnd, list[int]] = {line_end: [] for line_end in LineEnd}
        for offset, text in zip(table.text_offsets.tolist(), table.texts, strict=False):
            lines = text.strip()
            if "\n" in lines or "\r" in lines:
                for start, line_end in line_ends(text):
                    offsets[line_end].append(offset + start)
        if not any(offsets.values()):
            return odds
        odds[table.gaps_before(offsets[LineEnd.MARKED])] = np.inf
        odds[table.gaps_before(offsets[LineEnd.DOUBTFUL])] += _LINE_END_BONUS
        gaps = table.gaps_before(offsets[LineEnd.DELIBERATE])
        leads_on = np.isin(self._tags[gaps], _LEADING_TAGS) & (table.kinds[gaps] == LOWER)
        leads_on |= table.is_one_of(",;-–—(&/，、")[gaps]
        is_sure = ~leads_on & (self._right_kinds[gaps] != LOWER) & np.isfinite(odds[gaps])
        odds[gaps] += np.where(is_sure, np.inf, _LINE_END_BONUS)
        return odds

"""Where sentences end."""

from collections import Counter
from collections.abc import Container, Iterable

import numpy as np

from dparse_nlp.corpora.segmenter import SPEAKING, STARTERS, sentence_starts
from dparse_nlp.corpora.tokenizer import TITLES
from dparse_nlp.features.kernels import Array
from dparse_nlp.features.samples import Samples
from dparse_nlp.features.templates import Templates, Vocabulary
from dparse_nlp.features.words import hash_text, hash_texts
from dparse_nlp.segmenting.gaps import Gaps, extract, without_case
from dparse_nlp.segmenting.lexicon import TokenLexicon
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
    verdict+spaced+left.capital+right.capital verdict+left.form+right.capital+style left.form+right.form
    leftChunk+right.capital left.capital+right.cased left[-1].form+left.form+right.capital
    left.capital+right.cased+right[1].form right.cased+right[1].usual right.cased+left.usual
    leftShape+rightShape+verdict left[-1].shape+left.shape+right.shape+right[1].shape+spaced
    left.shape+right.shape+right[1].shape+right[2].shape left[-2].shape+left[-1].shape+left.shape+right.shape
    left.capital+after.capital+after.known+spaced left.capital+after.capital+opening
    closing+left.capital+right.capital closing+opening+after.capital+verdict
    before.known+before.capital+left.capital+after.known+after.capital
    left.usual+right.usual+right.capital+verdict left[-1].usual+left.usual+right.usual+right.capital
    left.usual+right.usual+right[1].usual+right.capital style+opening+right.capital+verdict
    right.capital+right.known+right[1].capital+right[1].usual
    left.form+quoted+right.capital+verdict since+left.capital+right.capital+verdict
    until+left.capital+right.capital+verdict verbs+left.capital+right.capital+opening
""".split()

_STOPS = ".!?…。！？।؟"
_WIDE_STOPS = "。！？"
_CLOSERS = "\"')]»」』）》"
_TITLES = hash_texts(TITLES.split())
# The first and the second letters of e.g. and i.e.
_EXAMPLES = hash_texts("ei"), hash_texts("ge")
_STARTERS = hash_texts(word.lower() for word in STARTERS)
_SPEAKING = hash_texts([*SPEAKING.split("|"), "wondered", "yelled", "exclaimed", "demanded", "says", "asks"])
_VERB_TAGS = hash_texts(["VERB", "AUX"])
_LEADING_TAGS = hash_texts(["ADP", "DET", "CCONJ", "SCONJ", "AUX", "PART"])
# A pair of brackets with no more pieces than this in it holds no sentence end.
_SHORT_ASIDE = 9
# What a line end adds to the log-odds, where it does not settle the matter.
_LINE_END_BONUS = 3.0
# The log-odds that an end needs with neither a stop nor a capital. A wrong split does more harm.
_CAUTION = 5.0
# The tokens that a treebank needs for "unknown" to say something about a word.
_TELLING_SIZE = 15_000
# The rules' further head start with no treebank at all, and the tokens that halve it.
_MODESTY = 4.0
_HALVING_SIZE = 4_000
# A guess is dropped if it is wrong a third of the time, and more often than this.
_FORGIVEN = 3
_LONGEST_MARKER = 10
_DISTANCES = [1, 2, 3, 5, 8, 14, 25, 45]


class SentenceGaps(Gaps):
    """Also writes `known` and `usual` into the table."""

    def __init__(self, table: PieceTable, lexicon: TokenLexicon, distrusted: Container[str] = ()) -> None:
        self.table = table
        self.lexicon = lexicon
        self._entries = lexicon.find(table.forms)
        self._tags = lexicon.uses.tags[self._entries]
        table.batch["known"] = lexicon.casing[self._entries]
        table.batch["usual"] = self._tags
        self._right_kinds = table.at(table.kinds, 1)
        self._is_upper = (table.kinds == CAPITALIZED) | (table.kinds == CAPITALS)
        self._may_open = table.is_letters & (table.kinds != LOWER)
        self._is_common = lexicon.is_common_word[self._entries]
        self._is_cased = self._is_upper | (table.kinds == LOWER)
        self._is_opener = self._is_upper & (self._is_common | np.isin(table.forms, _STARTERS))
        self._is_period = (table.kinds == ord(".")) & (table.lengths == 1)

        # Gaps that seem to end no sentence, by the name of the reason.
        self.guesses = self._abbreviations()
        # The periods that belong to the word before them.
        self.is_abbreviation = self._trusted_guesses(distrusted)
        before_note, after_note = self._around_notes()
        self.guesses |= {"aside": self._in_short_asides(), "speaker": self._before_speakers()}
        inside_word = ~table.is_spaced & (table.is_word | table.is_one_of("([¿¡"))
        never = self._trusted_guesses(distrusted) | before_note | inside_word | table.is_inside_kept
        never |= self._right_kinds == EMOJI
        always = table.is_last | (after_note & ~never)
        verdicts = self._by_rules() | self._after_wide_stops() | self._without_space() | self._after_emoji()
        self.verdicts = always | (verdicts & ~never)
        self.is_settled = always | never

    def _trusted_guesses(self, distrusted: Container[str]) -> Array:
        gaps = np.zeros(self.table.size, bool)
        for name, own in self.guesses.items():
            if name not in distrusted:
                gaps |= own
        return gaps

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
        is_opener = self._is_opener & ((table.kinds == CAPITALIZED) | (table.lengths == 1))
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
        opens = table.at(self._is_opener & (table.lengths > 1), 1)
        ends: Array = is_emoji & ~is_emoji[before] & (follows_stop | opens)
        return ends

    def _abbreviations(self) -> dict[str, Array]:
        """The periods after short words that the treebank does not know as words in their own right."""
        table = self.table
        has_period = table.at(self._is_period, 1) & ~table.is_spaced & table.is_letters
        if not has_period.any():
            return {}
        kinds = table.kinds
        is_name = self.lexicon.is_common_name[self._entries]
        # To a small treebank, ordinary words are unknown too.
        is_unknown = ~self._is_common & ~is_name & (self.lexicon.size >= _TELLING_SIZE) & self._is_cased
        is_rare = is_unknown | (self._is_upper & ~is_name & (table.before > 0))
        is_rare |= (kinds == LOWER) & (table.lengths == 1)
        # Whether what follows the period is anything but a likely first word.
        goes_on = table.at(~self._is_opener, 2)

        # Sec. 2, Corp. (2019) and no. 7
        is_marker = table.at(table.is_one_of(".)") & table.is_spaced, 1) & table.at(self._is_upper, 2)
        is_number = table.is_digits & ~(is_marker & (table.lengths < 3))
        is_year = table.is_one_of("([") & table.at(table.is_digits & (table.lengths == 4), 1)
        is_short = (kinds != CAPITALS) & (table.lengths <= 4)
        numbered = is_rare & is_short & table.at(is_number | is_year, 2)
        # EE. UU., z. B. and e.g.
        is_initials = has_period & (is_unknown & (table.lengths == 2) | (table.lengths == 1))
        is_example = table.at(np.isin(table.forms, _EXAMPLES[0]), -2) & np.isin(table.forms, _EXAMPLES[1])
        is_chained = table.at(is_initials, 2) | table.at(is_initials, -2) & (goes_on | is_example)
        # Dra. Pérez, and et al. Nature
        is_title = (kinds == CAPITALIZED) & (table.lengths <= 3) | np.isin(table.forms, _TITLES)
        is_et_al = (table.forms == hash_text("al")) & table.at(table.forms == hash_text("et"), -1)
        words = {
            "numbered": numbered,
            "initials": is_initials & is_chained,
            "title": is_title & is_unknown & table.at(table.is_word, 2) & goes_on,
            "et al.": is_et_al & goes_on,
        }
        return {name: table.at(has_period & own, -1) for name, own in words.items()}

    def _around_notes(self) -> tuple[Array, Array]:
        """The gaps before and after a mark such as `[5]`, which belongs to the stop before it."""
        table = self.table
        opens = table.is_one_of("[")
        if not opens.any():
            return opens, opens
        opens &= table.at(table.is_digits & (table.lengths < 4), 1) & table.at(table.is_one_of("]"), 2)
        is_note = opens | table.at(opens, -1) | table.at(opens, -2)
        stops = table.latest(~(is_note | table.is_one_of(_CLOSERS)))
        is_note &= table.is_one_of(_STOPS)[stops]
        is_sure = (
            table.at(self._is_opener, 1)
            | table.at(self._is_upper, 1) & table.at(table.lengths > 3, -1)[stops]
        )
        return table.at(is_note, 1), is_note & is_sure & table.is_spaced

    def _before_speakers(self) -> Array:
        """As in `"Why?" Maria asked.`"""
        table = self.table
        closes = table.is_one_of("\"'") & table.at(table.is_one_of("?!") & ~table.is_spaced, -1)
        if not closes.any():
            return closes
        speaks = np.isin(table.forms, _SPEAKING) & ~table.at(table.is_one_of("\"'"), 2)
        before: Array = closes & table.at(table.is_letters, 1) & table.at(speaks & ~table.is_spaced, 2)
        return before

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
            "opening": self.lexicon.opening[self._entries[after]],
            "closing": self.lexicon.closing[self._entries[before]],
            "style": table.kinds[next_words[first]],
            "since": np.searchsorted(_DISTANCES, gaps - first),
            "until": np.searchsorted(_DISTANCES, last - gaps),
            "verbs": 2 * (verbs[gaps + 1] > verbs[first]) + (verbs[last + 1] > verbs[gaps + 1]),
        }
        nodes = {"left": gaps, "right": gaps + 1, "before": before, "after": after}
        return extract(templates, table, nodes, facts)

    def ends(self, odds: Array) -> Array:
        """The gaps that end a sentence, given the log-odds that its words and marks alone give each."""
        table = self.table
        is_unmarked = (table.kinds == LOWER) & ~table.at(self._may_open | table.is_one_of("-–—"), 1)
        # A writer who starts one sentence with a capital starts the next with one too.
        uses_capitals = self._is_upper[
            table.earliest(table.is_word)[table.latest(table.at(self.verdicts, -1))]
        ]
        is_unmarked |= uses_capitals & table.is_one_of("!?") & (self._right_kinds == LOWER)
        modesty = _MODESTY * _HALVING_SIZE / (_HALVING_SIZE + self.lexicon.size)
        odds = odds + np.where(self.verdicts, modesty, -modesty)
        ends: Array = self._with_line_ends(odds, _CAUTION * is_unmarked) > 0
        ends &= ~table.is_inside_kept
        self._absorb_stray_marks(ends)
        lasts = np.flatnonzero(ends)
        firsts = np.append(0, lasts[:-1] + 1)
        is_short = (lasts - firsts < _LONGEST_MARKER) & (table.chunk_firsts[lasts] <= firsts)
        for first, last in zip(firsts[is_short], lasts[is_short], strict=True):
            if MARKER.fullmatch(table.text, table.starts[first], table.ends[last]):
                ends[last] = table.is_last[last]
        return ends

    def _absorb_stray_marks(self, ends: Array) -> None:
        """Quotes and dots alone make no sentence. They join the one before them, or else the next."""
        table = self.table
        lasts = np.flatnonzero(ends)
        firsts = np.append(0, lasts[:-1] + 1)
        is_stray = np.logical_and.reduceat(table.is_one_of("\"'.…"), firsts)
        gaps = np.where(table.before[firsts] > 0, firsts - 1, lasts)[is_stray]
        ends[gaps] = table.is_last[gaps]

    def _with_line_ends(self, odds: Array, caution: Array) -> Array:
        """The log-odds, less `caution` where no line ends."""
        table = self.table
        offsets: dict[LineEnd, list[int]] = {line_end: [] for line_end in LineEnd}
        for offset, text in zip(table.text_offsets.tolist(), table.texts, strict=False):
            lines = text.strip()
            if "\n" in lines or "\r" in lines:
                for start, line_end in line_ends(text):
                    offsets[line_end].append(offset + start)
        odds = odds - caution
        if not any(offsets.values()):
            return odds
        odds[table.gaps_before(offsets[LineEnd.MARKED])] = np.inf
        leads_on = np.isin(self._tags, _LEADING_TAGS) & (table.kinds == LOWER)
        seldom_named = 10 * self.lexicon.uses.named[self._entries] < self.lexicon.uses.lower[self._entries]
        is_first_word = (table.kinds == CAPITALIZED) & seldom_named
        leads_on |= table.is_one_of(",;-–—(&/，、") & ~table.at(is_first_word, 1)
        opens = {
            LineEnd.DELIBERATE: table.kinds != LOWER,
            LineEnd.DOUBTFUL: is_first_word,
        }
        for line_end, opens_sentence in opens.items():
            gaps = table.gaps_before(offsets[line_end])
            is_sure = ~leads_on[gaps] & opens_sentence[gaps + 1] & np.isfinite(odds[gaps])
            odds[gaps] += np.where(is_sure, np.inf, _LINE_END_BONUS + caution[gaps])
        return odds


def wrong_guesses(parts: Iterable[tuple[SentenceGaps, Array]]) -> set[str]:
    """Those that do not hold in this treebank. Each part comes with the gaps that really end a sentence."""
    made: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    for gaps, gold in parts:
        is_after_stop = gaps.table.is_one_of(_STOPS + _CLOSERS) & gaps.table.is_spaced & ~gaps.table.is_last
        for name, own in gaps.guesses.items():
            made[name] += int((own & is_after_stop).sum())
            wrong[name] += int((own & is_after_stop & gold).sum())
    return {name for name in made if wrong[name] > max(_FORGIVEN, made[name] / 3)}

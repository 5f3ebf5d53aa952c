"""The kinds of component, in the order in which a model runs them. Nothing else here names one."""

from dparse_nlp.components.component import Component
from dparse_nlp.errors import DparseError
from dparse_nlp.parser.beam_search import BeamSearch
from dparse_nlp.parser.parser import Parser
from dparse_nlp.segmenting.segmenter import Segmenter
from dparse_nlp.srl.labeler import Labeler
from dparse_nlp.tagging.tagger import Tagger

COMPONENTS: list[type[Component]] = [Segmenter, Tagger, Parser, BeamSearch, Labeler]


def component_class(name: str) -> type[Component]:
    for kind in COMPONENTS:
        if kind.name == name:
            return kind
    raise DparseError(f"this dparse has no component named {name!r}; upgrade it")

"""Reads settings as users write them: YAML files and KEY=VALUE pairs."""

import re
from collections.abc import Iterator
from itertools import islice

import yaml

from dparse_nlp.config import Entry
from dparse_nlp.corpora.files import StrPath, input_name, read_lines
from dparse_nlp.errors import DparseError

MAX_CHARACTERS, MAX_DEPTH = 100_000, 8
_BARE_POINT = re.compile(r"\.\d+")


def _compose(text: str, name: str) -> yaml.Node | None:
    if len(text) > MAX_CHARACTERS:
        raise DparseError(
            f"{name}: a config is at most {MAX_CHARACTERS:,} characters; is this the right file?"
        )
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent):  # A few of them can stand for a config of any size.
                raise DparseError(f"{name}: a config has no aliases; write out the value of *{event.anchor}")
            if depth > MAX_DEPTH:
                raise DparseError(f"{name}: a config nests at most {MAX_DEPTH} levels; flatten it")
        node: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise DparseError(
            f"{name}{line}: this is not YAML ({error.problem}); mend it, indenting by spaces"
        ) from None
    except yaml.YAMLError:
        raise DparseError(f"{name}: this is not YAML (it has control characters); save it as UTF-8") from None
    return node


def _value(node: yaml.Node, place: str) -> object:
    """Scalars stay text, for the setting's own type to read: to YAML, `1e-3` is text and `no` is false."""
    if isinstance(node, yaml.ScalarNode):
        if _BARE_POINT.fullmatch(node.value):
            return f"0{node.value}"
        return {"yes": "true", "on": "true", "no": "false", "off": "false"}.get(
            node.value.lower(), node.value
        )
    if isinstance(node, yaml.SequenceNode) and all(isinstance(item, yaml.ScalarNode) for item in node.value):
        return [item.value for item in node.value]
    raise DparseError(f"{place}: a setting is one value or a flat list; mend it")


def _entries(node: yaml.Node, name: str, prefix: str) -> Iterator[Entry]:
    for key, value in node.value:
        place = f"{name}:{key.start_mark.line + 1}"
        dotted = f"{prefix}{_value(key, place)}"
        if isinstance(value, yaml.MappingNode):
            yield from _entries(value, name, f"{dotted}.")
        elif value.value != "":  # A section whose lines are all commented out.
            yield Entry(place, dotted, _value(value, place))


def read_config(path: StrPath) -> list[Entry]:
    name = input_name(path)
    node = _compose("".join(islice(read_lines(path), MAX_CHARACTERS + 1)), name)
    if node is None:
        return []
    if not isinstance(node, yaml.MappingNode):
        raise DparseError(f"{name}:1: a config is lines of `key: value`, with a space after the colon")
    entries: dict[str, Entry] = {}
    for entry in _entries(node, name, ""):
        if entries.setdefault(entry.key, entry) is not entry:
            raise DparseError(
                f"{entry.place}: {entry.key} is already set at {entries[entry.key].place}; keep one"
            )
    return list(entries.values())


def read_pair(pair: str) -> Entry:
    key, equals, text = pair.partition("=")
    place = f"--set {pair}"
    if not equals or not text.strip():
        raise DparseError(f"{place}: write KEY=VALUE, such as parser.epochs=5")
    # Only a list needs YAML. Anything else, such as a path with a `#`, stays as typed.
    node = _compose(text, place) if text.lstrip().startswith("[") else None
    return Entry(place, key.strip(), _value(node or yaml.ScalarNode("", text.strip()), place))

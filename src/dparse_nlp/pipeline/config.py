"""Training settings, from defaults, a YAML file and KEY=VALUE pairs."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec

from dparse_nlp.adapters.protocol import AdapterSettings
from dparse_nlp.adapters.registry import BUILT_IN, adapter_class, adapter_names
from dparse_nlp.errors import DparseError, DparseWarning, nearest
from dparse_nlp.features.settings import Rate, Settings, Share, Size
from dparse_nlp.parser.settings import BeamSettings, ParserSettings
from dparse_nlp.srl.examples import SrlSettings
from dparse_nlp.tagging.tagger import TaggerSettings

SomeSettings = TypeVar("SomeSettings", bound=Settings)
# What a stored model that lacks a setting was trained with, where that is not the default.
_AS_BEFORE = {"dbn": {"target_share": 0}}


class TeachingSettings(Settings, frozen=True):
    """How model-labelled text joins the treebank."""

    self_train: bool = False
    # The most confident share of the sentences is used.
    self_share: Share = 0.5
    teacher_share: Share = 1.0
    # Against 1 for a sentence of the treebank.
    weight: Rate = 0.5
    # Without the treebank, the model learns from the model-labelled text alone.
    treebank: bool = True


class CoreSettings(Settings, frozen=True):
    adapter: str = "raw"
    seed: Size = 1
    keep_tags: bool = False
    no_srl: bool = False
    tagger: TaggerSettings = TaggerSettings()
    parser: ParserSettings = ParserSettings()
    beam: BeamSettings = BeamSettings()
    srl: SrlSettings = SrlSettings()
    teaching: TeachingSettings = TeachingSettings()


class Entry(NamedTuple):
    """One setting as the user gave it."""

    place: str
    key: str
    value: object


class Config(NamedTuple):
    core: CoreSettings
    adapter: AdapterSettings

    @classmethod
    def of(cls, entries: Iterable[Entry] = ()) -> Config:
        """Later entries win. The chosen adapter's settings are under its name."""
        names = adapter_names()
        entries = _with_presets(list(entries), names)
        core = applied(CoreSettings(), "", [e for e in entries if e.key.partition(".")[0] not in names])
        sections = {core.adapter: adapter_class(core.adapter).Settings()}
        warned: set[str] = set()
        for entry in entries:
            if (name := entry.key.partition(".")[0]) in names:
                sections[name] = applied(
                    sections.get(name) or adapter_class(name).Settings(), f"{name}.", [entry]
                )
                if name != core.adapter and entry.place not in warned:
                    warned.add(entry.place)
                    message = f"{entry.place}: {entry.key} has no effect without --adapter {name}"
                    warnings.warn(message, DparseWarning, stacklevel=2)
        prefix, chosen = f"{core.adapter}.", sections[core.adapter]
        given = {entry.key for entry in entries}
        others = [Entry("", prefix + key, value) for key, value in chosen.other_defaults().items()]
        return cls(core, applied(chosen, prefix, [entry for entry in others if entry.key not in given]))

    def as_dict(self) -> dict[str, Any]:
        return {**msgspec.to_builtins(self.core), self.core.adapter: msgspec.to_builtins(self.adapter)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Config:
        name = stored["adapter"]
        core = msgspec.convert({key: value for key, value in stored.items() if key != name}, CoreSettings)
        return cls(
            core, msgspec.convert(_AS_BEFORE.get(name, {}) | stored[name], adapter_class(name).Settings)
        )


def _with_presets(entries: list[Entry], adapters: list[str]) -> list[Entry]:
    """A preset's settings come first, so that any other entry overrides them."""
    keys = {f"{name}.preset": name for name in adapters if any(e.key == f"{name}.preset" for e in entries)}
    # A plug-in without presets may have a setting of that name.
    keys = {key: name for key, name in keys.items() if adapter_class(name).presets}
    expanded = []
    for place, key, value in {entry.key: entry for entry in entries if entry.key in keys}.values():
        presets = adapter_class(keys[key]).presets
        if str(value) not in presets:
            raise DparseError(f"{place}: there is no preset {value!r}; choose from {', '.join(presets)}")
        expanded += [Entry(place, f"{keys[key]}.{name}", own) for name, own in presets[str(value)].items()]
    return expanded + [entry for entry in entries if entry.key not in keys]


def leaves(settings: Settings, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """(dotted key, type, value) for each setting."""
    for field in msgspec.structs.fields(settings):
        value = getattr(settings, field.name)
        if isinstance(value, Settings):
            yield from leaves(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type, value


def _replaced(settings: SomeSettings, path: list[str], value: object) -> SomeSettings:
    name, *rest = path
    inner = _replaced(getattr(settings, name), rest, value) if rest else value
    return msgspec.structs.replace(settings, **{name: inner})


def applied(
    settings: SomeSettings, prefix: str, entries: Iterable[Entry], page: str = "docs/cli.md"
) -> SomeSettings:
    """`page` is where the manual explains these settings."""
    types = {key: kind for key, kind, _ in leaves(settings, prefix)}
    for place, key, value in entries:
        if key not in types:
            meant = _nearest(key, settings, prefix)
            raise DparseError(f"{place}: unknown setting {key!r}; did you mean {meant!r}?")
        kind = msgspec.inspect.type_info(types[key])
        if isinstance(value, str) and isinstance(kind, msgspec.inspect.VarTupleType):
            value = value.replace(",", " ").split()
        try:
            converted = msgspec.convert(value, types[key], strict=False)
        except msgspec.ValidationError as error:
            options = getattr(kind, "types", [getattr(kind, "item_type", kind)])
            choices = [choice for option in options for choice in getattr(option, "values", ())]
            advice = f"choose from {', '.join(choices)}" if choices else f"see {page} for its values"
            raise DparseError(f"{place}: bad value for {key} ({error}); {advice}") from None
        settings = _replaced(settings, key.removeprefix(prefix).split("."), converted)
    return settings


def _nearest(key: str, settings: Settings, prefix: str) -> str:
    known = [key for key, _, _ in leaves(settings, prefix)]
    for name in BUILT_IN if isinstance(settings, CoreSettings) else ():
        known += [key for key, _, _ in leaves(adapter_class(name).Settings(), f"{name}.")]
    return nearest(key.lower(), known)

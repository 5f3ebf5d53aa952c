"""Brings the metadata of a model of an earlier format up to date."""

from typing import Any

from dparse_nlp.pipeline.container import Tensors, section


def migrated(metadata: dict[str, Any], tensors: Tensors) -> dict[str, Any]:
    if metadata["format_version"] <= 1:
        metadata = _from_format_1(metadata, tensors)
    if metadata["format_version"] <= 2:
        metadata = _from_format_2(metadata)
    return metadata


def _from_format_1(metadata: dict[str, Any], tensors: Tensors) -> dict[str, Any]:
    """Adds the list of components. In format 1 only the tensors showed that a model had a beam."""
    components = ["tagger", "parser"]
    if section(tensors, "beam."):
        components.append("beam")
    if "srl" in metadata:
        components.append("srl")
    return {**metadata, "components": components, "beam": {}}


def _from_format_2(metadata: dict[str, Any]) -> dict[str, Any]:
    """Renames the teacher. `en` was then the most accurate ready model, which `en-large` is now."""
    provenance = metadata["provenance"]
    if provenance.get("default_teacher") == "en":
        return {**metadata, "provenance": {**provenance, "default_teacher": "en-large"}}
    return metadata

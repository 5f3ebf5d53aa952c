"""Adapters turn Samples into what a classifier sees. This is what a plug-in imports."""

from dparse_nlp.adapters.protocol import Adapter, AdapterSettings, Inputs, Run
from dparse_nlp.features.index import FeatureIndex
from dparse_nlp.features.samples import Samples

__all__ = ["Adapter", "AdapterSettings", "FeatureIndex", "Inputs", "Run", "Samples"]

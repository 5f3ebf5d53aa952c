"""The tuned form: an encoder that learns with the tasks, and is then stored whole, in int8."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec.structs import replace

from dparse_nlp.adapters.encoder.conversion import TUNABLE_MODELS, convert, why_not_tunable
from dparse_nlp.adapters.encoder.pieces import PieceCutter
from dparse_nlp.adapters.encoder.pretrained import PretrainedEncoder
from dparse_nlp.adapters.encoder.runtime import Int8Encoder
from dparse_nlp.adapters.encoder.settings import EncoderSettings
from dparse_nlp.adapters.encoder.weights import EncoderWeights, as_tensor
from dparse_nlp.adapters.protocol import ADAPTING_SETTINGS, Adapter, Dense, Run
from dparse_nlp.corpora.batching import cut
from dparse_nlp.corpora.sentence import Sentence
from dparse_nlp.errors import DparseError
from dparse_nlp.kernels.jit import Array

if TYPE_CHECKING:
    import torch

    from dparse_nlp.adapters.encoder.network import EncoderNetwork

# The size of the calibration sample, which shows the channels that are outliers.
_SAMPLE_WORDS = 3000
# Outside training, PyTorch reads this many words at once.
_CPU_CHUNK_WORDS = 1000
_GPU_CHUNK_WORDS = 16_000
# Adapting has far fewer steps than training had.
_ADAPTING_RATE_FACTOR = 4
_HIGHEST_ADAPTING_RATE = 4e-4
# The top layers learn a domain nearly as well as all do, and sooner.
_ADAPTING = {"tune_pieces": False, "tuned_layers": 7, "layer_dropout": 0.0}


class TunedEncoder(Adapter):
    """The adapter's tuned form, which is either learning or finished.

    While it learns, a PyTorch network holds its weights. `finish` rounds them to int8. From then on
    ONNX Runtime runs them, or on a GPU a network with the rounded weights. `parameters` makes it learn again.
    """

    has_tunable_encoder = True

    settings: EncoderSettings
    # Set by `pretrain` or `load`. While it learns, the network's values are newer than these.
    _weights: EncoderWeights
    _cutter: PieceCutter

    def __init__(self, settings: EncoderSettings, device: str = "cpu") -> None:
        super().__init__(settings, device)
        self._is_finished = False
        self._is_adapting = False
        self._sample: list[list[str]] = []
        self._network: EncoderNetwork | None = None
        self._int8: Int8Encoder | None = None
        self._build_lock = threading.Lock()

    def check(self) -> None:
        if self.settings.context_layers:
            raise DparseError("a tuned encoder has no BiLSTM above it; leave out encoder.context_layers")
        if self.settings.tune_pieces and self.settings.tuned_layers:
            raise DparseError("encoder.tune_pieces needs every layer tuned; leave out encoder.tuned_layers")
        self.settings.warn_of_unused()
        self._pretrained_weights(PretrainedEncoder(self.settings.name, self.settings.revision))

    def _pretrained_weights(self, pretrained: PretrainedEncoder) -> EncoderWeights:
        if reason := why_not_tunable(pretrained):
            raise DparseError(f"{reason}; choose {TUNABLE_MODELS}, or set encoder.tune=false")
        depth = self.settings.depth or pretrained.config.num_hidden_layers
        return convert(pretrained, pretrained.load_model(depth, "encoder.depth"), self.settings.window)

    def pretrain(self, source: Sequence[Sentence], target: Sequence[Sentence], run: Run) -> None:
        pretrained = PretrainedEncoder(self.settings.name, self.settings.revision)
        self.settings = replace(self.settings, name=pretrained.name, revision=pretrained.revision)
        run.log(f"tuned encoder, on {self.device}: {pretrained.name} {pretrained.revision}")
        self._set_weights(self._pretrained_weights(pretrained))
        stride = max(1, sum(map(len, source)) // _SAMPLE_WORDS)
        self._sample = [list(sentence.forms) for sentence in source[::stride]]

    def _set_weights(self, weights: EncoderWeights) -> None:
        self._cutter = PieceCutter.for_weights(weights, self.settings.pieces_per_word)
        if self._network and not weights.is_quantized and weights.architecture == self._weights.architecture:
            self._network.overwrite(weights)
        else:
            self._network = None
        self._weights = weights
        self._is_finished = weights.is_quantized
        self._int8 = None

    def _device_network(self) -> EncoderNetwork:
        """Returns the network on the adapter's device, and builds it first if there is none."""
        try:
            from dparse_nlp.adapters.encoder.network import EncoderNetwork
        except ImportError:
            raise DparseError(
                "tuning an encoder, or running it on a GPU, needs PyTorch; pip install torch"
            ) from None
        with self._build_lock:
            if self._network is None:
                self._network = EncoderNetwork.of(self._weights)
                self._network.select_tuned(self.settings.tuned_layers, self.settings.tune_pieces)
            if self._network.pieces.weight.device.type != self.device.partition(":")[0]:
                self._network.to(self.device)
            return self._network

    def _int8_encoder(self) -> Int8Encoder:
        with self._build_lock:
            if self._int8 is None:
                self._int8 = Int8Encoder(self._weights)
            return self._int8

    def encode(self, sentences: Sequence[Sequence[str]], training: bool = False) -> Dense:
        if not any(map(len, sentences)):
            return np.zeros((0, self._weights.architecture.width), np.float32)
        if self._is_finished and self.device == "cpu":
            return self._int8_encoder().word_states(self._cutter(sentences))
        network = self._device_network()
        if training and not self._is_finished:
            states: torch.Tensor = network(self._cutter(sentences), self.settings.layer_dropout)
            return states
        lengths = np.array([len(words) for words in sentences])
        chunk_words = _CPU_CHUNK_WORDS if self.device == "cpu" else _GPU_CHUNK_WORDS
        chunks = cut(np.flatnonzero(lengths), lengths, chunk_words)
        packed_chunks = (self._cutter([sentences[i] for i in chunk]) for chunk in chunks)
        return np.concatenate([network.word_states(packed) for packed in packed_chunks])

    def parameters(self, task: str) -> list[torch.nn.Parameter]:
        return list(self.learning_rates())

    def learning_rates(self) -> dict[torch.nn.Parameter, float]:
        network = self._device_network()
        network.select_tuned(self.settings.tuned_layers, self.settings.tune_pieces)
        self._is_finished = False
        self._int8 = None
        return network.learning_rates(self.settings.tuning_rate, self.settings.layer_decay)

    def for_adapting(self) -> TunedEncoder:
        rate = min(_ADAPTING_RATE_FACTOR * self.settings.tuning_rate, _HIGHEST_ADAPTING_RATE)
        own = {**_ADAPTING, "tuning_rate": rate}
        copy = TunedEncoder(replace(self.settings, **ADAPTING_SETTINGS, **own), self.device)
        copy.load(self.tensors())
        copy._is_adapting = True
        return copy

    def finish(self) -> None:
        if self._is_finished:
            return
        if self._sample:  # Without one it was finished before, and keeps the scales that it had.
            self._device_network().smooth(self._cutter(self._sample))
        self._sample = []
        self._set_weights(self._current_weights().quantized(stochastic=self._is_adapting))

    def _current_weights(self) -> EncoderWeights:
        if self._is_finished or self._network is None:
            return self._weights
        return self._weights._replace(arrays=self._network.arrays())

    def piece_embeddings(self) -> tuple[bytes, Array]:
        """Returns its tokenizer, and the embeddings of that one's pieces."""
        weights = self._current_weights()
        embeddings = weights.arrays["pieces.weight"]
        if weights.is_quantized:
            embeddings = embeddings * weights.arrays["pieces.scale"][:, None]
        return weights.tokenizer_json, embeddings

    def tensors(self) -> dict[str, Array]:
        sample = {"sample": as_tensor(msgspec.json.encode(self._sample))} if self._sample else {}
        return self._current_weights().tensors() | sample

    def load(self, tensors: dict[str, Array]) -> None:
        self._set_weights(EncoderWeights.from_tensors(tensors))
        self._sample = []
        if "sample" in tensors:
            try:
                self._sample = msgspec.json.decode(tensors["sample"].tobytes(), type=list[list[str]])
            except msgspec.DecodeError as error:
                raise ValueError(f"the encoder's sample is unreadable: {error}") from None

"""A local Hugging Face language model as a LangChain LLM that answers in batches."""

from itertools import takewhile
from typing import Any, Self

import torch
from langchain_core.language_models import BaseLLM
from langchain_core.outputs import Generation, LLMResult
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from harness.models import hub
from harness.models.memory import LOADED_GENERATORS
from harness.models.packed_weights import pack_weights

DEFAULT_MAX_TOKENS = 128
_WORTH_SHARING = 64


class _Sampler:
    """Gumbel noise from each row's own seed. Taking the largest then samples, whoever shares the batch."""

    def __init__(self, seeds: list[int], temperature: float) -> None:
        self.generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self.temperature = temperature

    def __call__(self, _: Any, scores: Any) -> Any:
        if not self.temperature:
            return scores
        noise = torch.stack([torch.empty(scores.shape[1]).exponential_(generator=item) for item in self.generators])
        return scores.float() / self.temperature - noise.log().to(scores.device)


class LocalLanguageModel(BaseLLM):
    """`generate` takes `seeds`, `temperature`, `max_tokens` and `labels`.

    Each generation's info holds its token counts and whether it was cut off, or else an `error`.
    """

    network: Any
    tokenizer: Any

    @classmethod
    def load(cls, name: str) -> Self:
        config = hub.load(name, AutoConfig.from_pretrained)
        kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        device = hub.device()
        has_bf16 = device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)
        dtype = torch.bfloat16 if has_bf16 else torch.float32
        network = hub.load(name, kind.from_pretrained, dtype=dtype).to(device).eval()
        pack_weights(network)
        LOADED_GENERATORS.add(network)
        tokenizer = hub.load(name, AutoTokenizer.from_pretrained)
        tokenizer.padding_side = "right" if config.is_encoder_decoder else "left"
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return cls(network=network, tokenizer=tokenizer)

    @property
    def _llm_type(self) -> str:
        return "golden-harness-local"

    @property
    def _seq2seq(self) -> bool:
        return bool(self.network.config.is_encoder_decoder)

    def _encode(self, prompt: str) -> list[int]:
        if not self.tokenizer.chat_template:
            return list(self.tokenizer(prompt, verbose=False).input_ids)
        messages = [{"role": "user", "content": prompt}]
        text = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        return list(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    def _generate(
        self, prompts: list[str], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> LLMResult:
        max_tokens = options["max_tokens"] or DEFAULT_MAX_TOKENS
        window = min(self.tokenizer.model_max_length, getattr(self.network.config, "max_position_embeddings", 10**9))
        room = window if self._seq2seq else window - max_tokens
        encoded = [self._encode(prompt) for prompt in prompts]
        fitting = [index for index, ids in enumerate(encoded) if len(ids) <= room]
        batch = [encoded[index] for index in fitting]
        sampler = _Sampler([options["seeds"][index] for index in fitting], options["temperature"])
        with torch.inference_mode():
            if not batch:
                written = []
            elif options["labels"]:
                written = self._pick(batch, options["labels"], sampler)
            else:
                written = self._write(batch, max_tokens, sampler)
        results = dict(zip(fitting, written, strict=True))
        generations = []
        for index, ids in enumerate(encoded):
            text, count, cut_off = results.get(index, ("", 0, False))
            info: dict[str, Any] = {"input_tokens": len(ids), "output_tokens": count, "cut_off": cut_off}
            if index not in results:
                info["error"] = (
                    f"The prompt is too long: it has {len(ids)} tokens, and the model has room for {room}. "
                    "Lower top_k or chunk_size, or choose a model that reads more."
                )
            generations.append([Generation(text=text, generation_info=info)])
        return LLMResult(generations=generations)

    def _inputs(self, batch: list[list[int]]) -> dict[str, Any]:
        """The padded batch. A long opening that all prompts share, such as a whole catalog, is read only once."""
        columns = zip(*(ids[:-1] for ids in batch), strict=False)
        shared = sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))
        # Padding then lies in the middle, which a model with a sliding window would count as distance.
        if (
            self._seq2seq
            or len(batch) == 1
            or shared < _WORTH_SHARING
            or getattr(self.network.config, "sliding_window", None)
        ):
            return dict(self.tokenizer.pad({"input_ids": batch}, return_tensors="pt").to(self.network.device))
        rest = self.tokenizer.pad({"input_ids": [ids[shared:] for ids in batch]}, return_tensors="pt").to(
            self.network.device
        )
        opening = torch.tensor([batch[0][:shared]], device=self.network.device)
        past = self.network.base_model(opening, use_cache=True).past_key_values
        past.batch_repeat_interleave(len(batch))
        opening = opening.expand(len(batch), -1)
        return {
            "input_ids": torch.cat([opening, rest.input_ids], dim=1),
            "attention_mask": torch.cat([torch.ones_like(opening), rest.attention_mask], dim=1),
            "past_key_values": past,
        }

    def _write(self, batch: list[list[int]], max_tokens: int, sampler: _Sampler) -> list[tuple[str, int, bool]]:
        inputs = self._inputs(batch)
        output = self.network.generate(
            **inputs,
            max_new_tokens=max_tokens,
            do_sample=False,
            logits_processor=[sampler],
            pad_token_id=self.tokenizer.pad_token_id,
        )
        ends = self.network.generation_config.eos_token_id
        ends = set(ends) if isinstance(ends, list) else {ends}
        written = []
        for ids in output[:, 1 if self._seq2seq else inputs["input_ids"].shape[1] :].tolist():
            count = next((index for index, token in enumerate(ids) if token in ends), len(ids))
            written.append(
                (self.tokenizer.decode(ids[:count], skip_special_tokens=True).strip(), count, count == len(ids))
            )
        return written

    def _pick(self, batch: list[list[int]], labels: list[str], sampler: _Sampler) -> list[tuple[str, int, bool]]:
        options = [
            [*self.tokenizer(label, add_special_tokens=False).input_ids, self.tokenizer.eos_token_id]
            for label in labels
        ]
        scores = torch.stack([self._likelihoods(prompt, options) for prompt in batch])
        return [(labels[index], len(options[index]) - 1, False) for index in sampler(None, scores).argmax(1).tolist()]

    def _likelihoods(self, prompt: list[int], options: list[list[int]]) -> Any:
        """The log-probability of each option as the whole reply. The prompt is read once."""
        device = self.network.device
        ids = torch.tensor([prompt], device=device)
        rows = [torch.tensor(option, device=device) for option in options]
        targets = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
        if self._seq2seq:
            hidden = self.network.get_encoder()(ids).last_hidden_state.expand(len(options), -1, -1)
            logits = self.network(encoder_outputs=(hidden,), labels=targets).logits
        else:
            past = self.network.base_model(ids[:, :-1], use_cache=True).past_key_values
            past.batch_repeat_interleave(len(options))
            following = torch.cat([ids[:, -1:].expand(len(options), 1), targets[:, :-1].clamp(min=0)], dim=1)
            logits = self.network(following, past_key_values=past).logits
        return -torch.nn.functional.cross_entropy(logits.float().transpose(1, 2), targets, reduction="none").sum(1)

"""Zero-shot labels: the scenes and activities whose descriptions lie nearest to an image."""

from collections.abc import Callable
from typing import Any

from recbase.errors import InputError

DEFAULT_MODEL = "google/siglip-base-patch16-224"
WORDS_A_PHOTO = 5

Labeller = Callable[[list[Any]], list[list[str]]]


def siglip_labeller(name: str, labels: list[str]) -> Labeller:
    import torch
    from transformers import AutoModel, AutoProcessor

    device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        model = AutoModel.from_pretrained(name, use_safetensors=True).to(device).eval()
        processor = AutoProcessor.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the model {name!r}: {error}") from error

    @torch.inference_mode()
    def embed(features: Callable[..., Any], **inputs: Any) -> Any:
        output = features(**processor(**inputs, return_tensors="pt").to(device))
        return torch.nn.functional.normalize(getattr(output, "pooler_output", output), dim=1)

    # SigLIP was trained on text padded to its full length.
    prompts = [f"a photo of {label}." for label in labels]
    texts = embed(model.get_text_features, text=prompts, padding="max_length", truncation=True)

    def label(images: list[Any]) -> list[list[str]]:
        nearness = embed(model.get_image_features, images=images) @ texts.T
        best = nearness.topk(min(WORDS_A_PHOTO, len(labels))).indices.tolist()
        return [[labels[at] for at in row] for row in best]

    return label

"""States of a pretrained Hugging Face encoder, frozen or tuned."""

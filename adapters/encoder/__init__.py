"""States of a pretrained Hugging Face encoder."""

"""Sentiment classification across domains, the task of Ziser and Reichart (2018)."""

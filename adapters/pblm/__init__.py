"""The pivot-based language model of Ziser and Reichart (2018)."""

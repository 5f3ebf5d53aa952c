"""How classifiers are fitted. Parsing imports none of this."""

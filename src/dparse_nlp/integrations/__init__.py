"""dparse inside other tools: tables and spaCy."""

"""The arc-eager dependency parser."""

"""The pieces of Label mode: its panel, and what its actions do."""

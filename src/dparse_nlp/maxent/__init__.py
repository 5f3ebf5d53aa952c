"""The classifier that every task uses, and how its sparse and dense parts learn."""

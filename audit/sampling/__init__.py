"""Sets of rows: their weights and dependence, seeded samples of them, and folds."""

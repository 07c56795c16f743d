"""The public classes, `Palace` and `KnowledgeGraph`, and the wiring behind them."""

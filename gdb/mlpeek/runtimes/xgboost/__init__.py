"""XGBoost: its handles, its internals, and its training."""

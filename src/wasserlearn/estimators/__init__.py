"""The scikit-learn estimators that combine an embedding, a learner and an outcome."""

"""The feature blocks of a `CloudEmbedding`: one transformer for each."""

"""The data model: clouds, study designs, outcomes, column roles and stored state."""

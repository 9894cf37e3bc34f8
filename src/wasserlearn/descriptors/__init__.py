"""Items as clouds. After this step there are only clouds."""

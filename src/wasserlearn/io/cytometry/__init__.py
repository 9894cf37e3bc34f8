"""Single-cell formats: FCS and AnnData."""

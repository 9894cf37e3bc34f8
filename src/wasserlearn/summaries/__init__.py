"""Every number and table of a report, as typed results that `reports` renders."""

"""From many captures to a ranked and grouped report. Start at `scan`."""

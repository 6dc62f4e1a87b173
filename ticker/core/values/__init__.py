"""Values as people write them: text, durations, instants, crons, windows, labels, and ticker's own words."""

"""Unlike learners behind one interface: tune on a pilot, then refit on each fold."""

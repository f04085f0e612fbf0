"""A file for each kind of learner, behind the interface in `learner`. `table` lists them."""

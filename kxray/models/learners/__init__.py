"""One module per learner. `learner` defines their interface, and `table` lists them."""

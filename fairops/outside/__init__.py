"""Models that fairops did not make: reading their inputs, their scores and their trees."""

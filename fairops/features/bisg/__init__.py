"""`bisg`: estimate race and sex from names and places, where they are not recorded."""

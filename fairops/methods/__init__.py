"""One file a method: its settings, networks and losses. `registry` lists them."""

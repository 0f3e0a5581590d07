"""An audit's answer at a glance: what was found, what it costs whom, and how sure that is."""

"""An audit in plain sentences, one file a topic. They name conventions, and no legal verdict."""

"""What the methods over boosted trees share."""

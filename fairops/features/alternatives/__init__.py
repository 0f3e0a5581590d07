"""`alternatives`: find a less discriminatory model, and certify it on reserved rows."""

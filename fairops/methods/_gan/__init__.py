"""What the FairGAN family shares."""

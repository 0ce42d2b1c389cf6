"""What two or more services use, and no agent or client does."""

"""What every runtime makes and every front end shows."""

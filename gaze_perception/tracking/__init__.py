"""What a stream remembers from frame to frame."""

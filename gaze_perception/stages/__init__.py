"""The steps from a frame to a result: scene, heads, targets."""

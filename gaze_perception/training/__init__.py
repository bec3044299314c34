"""Training of the default model on cached features of its frozen backbones."""

"""Turns photos, videos, folders, bags and messages into frames."""

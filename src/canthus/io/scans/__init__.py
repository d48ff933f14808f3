"""Meshes, clouds and depth images: a module for each format."""

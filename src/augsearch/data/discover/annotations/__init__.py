"""Boxes, polygons and classes in files beside the images."""

"""The patient, video or other source that each image comes from."""

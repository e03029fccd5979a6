"""kornia's export takes no masks."""

ONE_IMAGE = "For masks, export to torchvision or albumentations. No export moves boxes."

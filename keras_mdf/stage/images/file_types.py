"""The types of file that are written, named by their suffixes."""

PICTURE_TYPES = ("png", "jpg", "webp")
CLIP_TYPES = ("mp4", "webm", "mov")

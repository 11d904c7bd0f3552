"""The crops that the tracker's two networks see. Training cuts them the same way."""

# For the box head: a square of pixels that spans so many of the box's widths and heights.
SEARCH_SIDE, SEARCH_CONTEXT = 128, 2.25
SEARCH_CELLS = SEARCH_SIDE // 8
TEMPLATE_CELLS, KEY_CHANNELS = 10, 32
# For the embedding: width and height in pixels of the box itself, and the length of its vector.
EMBEDDING_CROP, EMBEDDING_SIZE = (48, 64), 96

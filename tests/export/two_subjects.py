"""A photo of two red blocks, each with a box that chooses it."""

from tests.makers import blocks

TWO = blocks(60, 120, 240)[0].copy()
TWO[TWO[..., 0] == 240] = TWO[0, 0]
TWO[30:80, 25:75] = TWO[50:100, 160:210] = (240, 30, 30)
LEFT_BOX, RIGHT_BOX = (18, 24, 84, 90), (150, 42, 216, 108)


def iou(first, second):
    return ((first > 0.5) & (second > 0.5)).sum() / ((first > 0.5) | (second > 0.5)).sum()

"""Draw the README's picture from NASA's public-domain portrait, which scikit-image bundles."""

from pathlib import Path

from PIL import Image, ImageOps
from skimage import data

import keras_mdf

HEIGHT, GAP = 256, 8
HEAD = (130, 0, 320, 190)

predictor, photo = keras_mdf.load(), data.astronaut()
panels = [
    Image.fromarray(photo),
    Image.fromarray(predictor.predict(photo) * 255).convert("RGB"),
    predictor.cutout(photo, background="white", crop=True, margin=0.02),
    *(predictor.cutout(photo, colour).crop(HEAD) for colour in ("black", "magenta")),
]
panels = [
    ImageOps.contain(panel, (4 * HEIGHT, HEIGHT), Image.Resampling.LANCZOS) for panel in panels
]
sheet = Image.new("RGB", (GAP + sum(p.width + GAP for p in panels), HEIGHT + 2 * GAP), "lightgrey")
left = GAP
for panel in panels:
    sheet.paste(panel, (left, GAP))
    left += panel.width + GAP
sheet.save(Path(__file__).with_name("picture.jpg"), quality=92)

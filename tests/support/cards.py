import cv2
import numpy as np


def title_card(size, *lines, paper=0, ink=255):
    """Centred lines of text on a flat colour, in a font that the filter was not trained on."""
    card, scale = np.full((size.height, size.width, 3), paper, np.uint8), size.width / 400
    for number, line in enumerate(lines):
        (width, _), _ = cv2.getTextSize(line, cv2.FONT_HERSHEY_DUPLEX, scale, 2)
        place = (
            (size.width - width) // 2,
            round(size.height / 2 + 40 * scale * (number - len(lines) / 2 + 0.7)),
        )
        cv2.putText(card, line, place, cv2.FONT_HERSHEY_DUPLEX, scale, (ink,) * 3, 2, cv2.LINE_AA)
    return card

"""The constants of `stain`, which its torch function and its kernel share."""

import numpy as np

# Ruifrok and Johnston's optical densities of haematoxylin, eosin and DAB, one to a row.
RGB_FROM_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
STAINS_FROM_RGB = np.linalg.inv(RGB_FROM_STAINS)
DARKEST = 1 / 255

"""What each built-in operation does to pixels, in Markdown. The manual's gallery of operations prints it."""

DEFINITIONS = {
    "flip_x": "Mirrors the view from left to right.",
    "flip_y": "Turns the view upside down, as a mirror below it would.",
    "rotate90": "Makes one, two or three quarter turns, which are equally likely. A view with unequal sides "
    "always gets the half turn.",
    "rotate": "Rotates anticlockwise.",
    "shear_x": "Shears sideways. This is torchvision's shear by the angle atan(slope).",
    "shear_y": "Shears vertically. This is torchvision's shear by the angle atan(slope).",
    "translate_x": "Shifts to the right. The shift is not rounded to whole pixels.",
    "translate_y": "Shifts down. The shift is not rounded to whole pixels.",
    "brightness": "Multiplies every value by the factor.",
    "brightness_add": "Adds the magnitude to every value.",
    "contrast": "Blends an RGB view with its mean grey. In any other view, each band is blended with its own mean.",
    "saturation": "Blends the view with its grey version.",
    "saturation_hsv": "Multiplies the saturation in HSV, and caps it at 1.",
    "hue": "Shifts the hue in HSV. One turn goes once around the colour wheel.",
    "grey": "Sets all three channels to 0.2989 R + 0.587 G + 0.114 B.",
    "solarize": "Inverts the values at or above the threshold, so a threshold of 1 still inverts pure white.",
    "posterize": "Keeps this many bits of each value. The bits are rounded to a whole number, with halves going "
    "up. 8 bits change nothing, whatever the depth of the image.",
    "sharpness": "Blends the view with a 3x3 smoothing of itself. The outermost pixels stay as they are.",
    "blur": "Blurs with a Gaussian whose sigma is the magnitude. Its radius is 3 sigma, rounded to pixels, and the "
    "edges are mirrored.",
    "noise": "Adds independent Gaussian noise to each value. The magnitude is its standard deviation, and it is "
    "cut off at 3.7 times that.",
    "stain": "Varies the stains haematoxylin, eosin and DAB. With the spread s, each is multiplied by a uniform draw "
    "from 1 - s to 1 + s and shifted by one from -s to s, in the optical density -ln(x + 1/255).",
    "band_gain": "With the spread s, multiplies each band by its own uniform draw from 1 - s to 1 + s.",
    "autocontrast": "Stretches each band so that it runs from 0 to 1.",
    "equalize": "Equalises each band's histogram on 256 levels.",
    "erase": "Puts one black box at a random place. Its height over its width is drawn log-uniformly from 0.3 to "
    "3.3, among the shapes that fit. Masks stay as they are.",
    "clahe": "Applies OpenCV's CLAHE on 8x8 tiles to the lightness (CIE `L*`) of an RGB view, and to each band of any "
    "other. A short side under 64 px gets as many tiles as have 8 px. A limit of 0 changes nothing, whereas OpenCV "
    "reads it as no limit. As in OpenCV, the limit is rounded down to a whole number of pixels in each of 256 bins, "
    "and to at least one, so all limits under 8 give the same result on a 64x64 view. Unlike OpenCV, it interpolates "
    "between the bins, so 16-bit images keep their depth.",
    "gamma": "Raises every value to this power, so an exponent above 1 darkens. It is linear below 1/65,535.",
    "elastic": "With the displacement d, moves each point of an 8x8 grid by a uniform draw from -d to d along each "
    "axis. The pixels between the points follow bicubically.",
    "motion_blur": "Averages along a centred, antialiased line of this length in a random direction, with mirrored "
    "edges. A length of up to 1 px changes nothing.",
    "jpeg": "Applies libjpeg's loss at the nearest whole quality, on 8 bits. An RGB view gets 4:2:0 subsampling, and "
    "each band of any other is treated as a grey file. A quality of 100 changes nothing.",
    "downscale": "Shrinks the view and enlarges it again, both times by taking the nearest pixel.",
}

"""Crop, resize and conversion to float in one pass. Indices are unsigned, which spares a test for wrap-around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from augsearch.augment.jit import entry, inner

Floats = NDArray[np.float32]
Indices = NDArray[np.uint64]
STRIP = 4
u64, f32 = np.uint64, np.float32


@inner
def _filter(length: int, side: int, scale: float, firsts: Indices, weights: Floats) -> int:
    taps = min(max(2, (2 * length + side - 1) // side), length)
    step = length / side
    reach = max(step, 1.0)
    for i in range(side):
        centre = (i + 0.5) * step
        first = min(max(int(centre - reach + 0.5), 0), length - taps)
        firsts[i] = first
        total = 0.0
        for tap in range(max(taps, 4)):
            weight = max(reach - abs(first + tap + 0.5 - centre), 0.0) if tap < taps else 0.0
            weights[i, tap] = weight
            total += weight
        norm = f32(scale / total)
        for tap in range(taps):
            weights[i, tap] *= norm
    return taps


@inner
def _down(plane, top, left, width, taps, weights, row):
    a, b = plane[top, left:], plane[top + u64(taps > 1), left:]
    wa, wb = weights[0], weights[1]
    for x in range(width):
        row[x] = wa * f32(a[x]) + wb * f32(b[x])
    for tap in range(2, taps):
        a, wa = plane[top + u64(tap), left:], weights[tap]
        for x in range(width):
            row[x] += wa * f32(a[x])


@inner
def _across(strip, taps, firsts, weights, o0, o1, o2, o3):
    s0, s1, s2, s3 = strip[0], strip[1], strip[2], strip[3]
    one = f32(1)
    for x in range(len(o0)):
        i = firsts[x]
        j = i + u64(1)
        w, v = weights[x, 0], weights[x, 1]
        a, b, c, d = (
            w * s0[i] + v * s0[j],
            w * s1[i] + v * s1[j],
            w * s2[i] + v * s2[j],
            w * s3[i] + v * s3[j],
        )
        for tap in range(2, taps):
            j, w = i + u64(tap), weights[x, tap]
            a, b, c, d = a + w * s0[j], b + w * s1[j], c + w * s2[j], d + w * s3[j]
        o0[x], o1[x], o2[x], o3[x] = min(a, one), min(b, one), min(c, one), min(d, one)


@entry
def crop_and_resize(images, scale, boxes, views, start, stop, firsts, weights, strip):
    _, channels, height, width = views.shape
    for n in range(start, stop):
        top, left, tall, wide = boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]
        taps_down = _filter(tall, height, scale, firsts[0], weights[0])
        taps_across = _filter(wide, width, 1.0, firsts[1], weights[1])
        for channel in range(channels):
            plane, out = images[n % len(images), channel], views[n, channel]
            last = height - 1
            for y in range(0, height, STRIP):
                for k in range(STRIP):
                    row = min(y + k, last)
                    _down(plane, u64(top) + firsts[0, row], left, wide, taps_down, weights[0, row], strip[k])
                _across(
                    strip,
                    taps_across,
                    firsts[1],
                    weights[1],
                    out[y],
                    out[min(y + 1, last)],
                    out[min(y + 2, last)],
                    out[min(y + 3, last)],
                )

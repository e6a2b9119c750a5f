"""Use bgseg from Python: python examples/count_objects.py VIDEO"""

import sys

import cv2

import bgseg

model = bgseg.create(cleanup="median:5,min-area:60")
frames = bgseg.read(sys.argv[1])
model.prime(frames)
for frame in frames:
    mask = model.apply(frame.image, time=frame.time)
    if frame.number % 25 == 0:
        objects = cv2.connectedComponents(mask)[0] - 1
        print(f"{frame.time:5.1f} s: {objects} objects cover {mask.mean() / 255:.1%} of the frame")

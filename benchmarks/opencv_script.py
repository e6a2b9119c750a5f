"""What people write today: opencv_script.py INPUT OUTPUT.mkv"""

import sys

import cv2

capture, model, writer = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2(), None
while (read := capture.read())[0]:
    mask = model.apply(read[1])
    writer = writer or cv2.VideoWriter(
        sys.argv[2], cv2.VideoWriter.fourcc(*"FFV1"), 25, mask.shape[::-1], False
    )
    writer.write(mask)
if writer:
    writer.release()

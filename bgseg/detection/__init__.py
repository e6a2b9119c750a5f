"""The blobs of a mask, and the box types that trackers and analytics share."""

"""How the camera moved between two pictures. Only OpenCV is used, so that any method can ask."""

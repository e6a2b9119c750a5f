"""RTSP and HTTP inputs. The package and its dependencies are imported only for a URL."""

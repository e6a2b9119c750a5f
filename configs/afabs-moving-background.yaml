# AFABS for water, leaves or a shaking camera.
method: afabs-choquet
r: 6                           # more looks for each pixel
TB: 0.8                        # and more of them count as background
alpha_w: 0.01                  # the paper's rate for fast-changing scenes
TP: 0.78
cleanup: median:7,close:7,fill,min-area:80

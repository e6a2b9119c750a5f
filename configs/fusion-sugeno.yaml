# Pixel-level fusion, the baseline of the AFABS paper. `bgseg methods fusion-sugeno` lists every key.
method: fusion-sugeno
features: i-st     # or rgb, rg-gradient, rg-lbp, ohta, ycbcr
threshold: auto    # the measured best for these features; or a number such as 0.67
rate: 0.03
foreground_rate: 0.001

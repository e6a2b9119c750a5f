# The LBP self-organising map. `bgseg methods lbp-som` lists every key.
method: lbp-som
points: 8          # samples on the pattern's circle
radius: 2
colour: 1          # 0 gives the paper's model, which sees texture alone
threshold: 0.06    # lower finds more foreground
k: 3               # the vote covers 7x7 pixels
shadows: true
light: true

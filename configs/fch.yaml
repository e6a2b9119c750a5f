# Fuzzy colour histograms. `bgseg methods fch` lists every key.
method: fch
clusters: 16
window: 5
threshold: auto    # from each frame's histogram; or a number such as 0.8
rate: 0.01
cleanup: open:3,close:11

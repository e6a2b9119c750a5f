# AFABS with the settings of Chiranjeevi and Sengupta (2014). `bgseg methods afabs-choquet` explains each key.
method: afabs-choquet
r: 4                           # models per pixel
TB: 0.7                        # share of the weight that counts as background
alpha_b: 0.05                  # learning rate of the features
alpha_w: 0.005                 # learning rate of the weights
TP: 0.75                       # match threshold; the paper picks 0.6 to 0.8 for each video
region_size: 9                 # texture window
l: 4                           # grey levels
d: 2                           # distance within a pair
theta: 135                     # angle of a pair
mu: [0.45, 0.25, 0.15, 0.25]   # importance of intensity, homogeneity, energy and mean
cleanup: none                  # the paper shows raw masks

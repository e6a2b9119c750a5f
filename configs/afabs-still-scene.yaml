# AFABS for a room or a street where only the objects move.
method: afabs-choquet
TP: 0.82                       # a quiet background allows a strict match
alpha_w: 0.001                 # a person who stops stays foreground for longer
cleanup: median:5,close:7,fill,min-area:40

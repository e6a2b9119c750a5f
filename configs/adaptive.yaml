# The default method. It needs no tuning; these are the three things that you may want to change.
method: adaptive
sensitivity: 1     # 1.5 finds fainter objects; 0.6 ignores more shadows and leaves
hold: 120          # seconds for which an object that stops stays foreground
detail: 0.24       # most megapixels that are examined; raise it for tiny objects in 4K

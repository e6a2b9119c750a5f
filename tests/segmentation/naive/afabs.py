"""AFABS in float64, straight from its definition. It shares no code with the package."""

import numpy as np

DEFAULTS = dict(
    r=4,
    TB=0.7,
    alpha_b=0.05,
    alpha_w=0.005,
    TP=0.75,
    region_size=(9, 9),
    l=4,
    d=2,
    theta=135,
    mu=(0.45, 0.25, 0.15, 0.25),
    init="neighbours",
    decision="any",
)


def texture_features(grey, region_size=(9, 9), l=4, d=2, theta=135, **_):  # noqa: E741
    rows, columns = region_size
    dy, dx = {0: (0, d), 45: (-d, d), 90: (-d, 0), 135: (-d, -d)}[theta]
    levels = np.pad(grey.astype(int) * l // 256, ((rows // 2,) * 2, (columns // 2,) * 2), mode="reflect")
    y, x = np.indices(grey.shape)
    counts = np.zeros((*grey.shape, l, l))
    for i in range(rows):
        for j in range(columns):
            if 0 <= i + dy < rows and 0 <= j + dx < columns:
                counts[y, x, levels[y + i, x + j], levels[y + i + dy, x + j + dx]] += 1
    c = counts + counts.swapaxes(2, 3)
    c /= c.sum((2, 3), keepdims=True)
    i, j = np.indices((l, l))
    return np.stack([grey, *(m.sum((2, 3)) for m in (c / (1 + (i - j) ** 2), c**2, i * c))], -1)


def lambda_of(mu):
    if abs(sum(mu) - 1) < 1e-9:
        return 0.0
    polynomial = np.polynomial.Polynomial([1.0])
    for importance in mu:
        polynomial *= np.polynomial.Polynomial([1, importance])
    roots = np.polynomial.Polynomial((polynomial - np.polynomial.Polynomial([1, 1])).coef[1:]).roots()
    return max(root.real for root in roots if abs(root.imag) < 1e-9)


def integral(h, mu, sugeno):
    lam, order = lambda_of(mu), np.argsort(h, axis=-1)
    h, mu = np.take_along_axis(h, order, -1), np.asarray(mu)[order][..., ::-1]
    g = ((np.cumprod(1 + lam * mu, -1) - 1) / lam if lam else np.cumsum(mu, -1))[..., ::-1]
    return np.minimum(h, g).max(-1) if sugeno else (np.diff(h, axis=-1, prepend=0) * g).sum(-1)


def similarity(a, b):
    return (np.minimum(a, b) + 0.001) / (np.maximum(a, b) + 0.001)


def first_models(features, r, init):
    offsets = [(0, 0), (-1, 0), (1, -1), (1, 1)]
    offsets += [
        o
        for _, o in sorted((y * y + x * x, (y, x)) for y in range(-3, 4) for x in range(-3, 4))
        if o not in offsets
    ]
    models = np.repeat(features[:, :, None], r, axis=2)
    rows, columns = features.shape[:2]
    for y, x, k in np.ndindex(rows, columns, r if init == "neighbours" else 0):
        if 0 <= y + offsets[k][0] < rows and 0 <= x + offsets[k][1] < columns:
            models[y, x, k] = features[y + offsets[k][0], x + offsets[k][1]]
    return models


def masks(frames, sugeno=False, **changes):
    p = DEFAULTS | ({"TP": 0.7} if sugeno else {}) | changes
    models = first_models(texture_features(frames[0][..., 1], **p), p["r"], p["init"])
    weights = np.full(models.shape[:3], 1 / p["r"])
    result = [np.zeros(models.shape[:2], bool)]
    for frame in frames[1:]:
        pixel = texture_features(frame[..., 1], **p)[:, :, None]
        scores = integral(similarity(pixel, models), p["mu"], sugeno)
        order = np.argsort(-weights, axis=2, kind="stable")
        ranked = np.take_along_axis(weights, order, 2)
        is_background = np.take_along_axis(np.cumsum(ranked, 2) - ranked <= p["TB"], np.argsort(order), 2)
        is_best = np.arange(p["r"]) == scores.argmax(2)[..., None]
        matches = scores >= p["TP"]
        result.append(~(matches & is_background & (is_best | (p["decision"] == "any"))).any(2))
        matched = matches.any(2, keepdims=True)
        replaced = ~matched & (np.arange(p["r"]) == order[..., -1:])
        models = np.where((matched & is_best)[..., None], models + p["alpha_b"] * (pixel - models), models)
        models = np.where(replaced[..., None], pixel, models)
        weights = np.where(matched, (1 - p["alpha_w"]) * weights + p["alpha_w"] * is_best, weights)
        weights = np.where(replaced, 0.01, weights)
        weights /= weights.sum(2, keepdims=True)
    return np.array(result)

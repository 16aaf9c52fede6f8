"""Principal components, k-means and a Gaussian mixture, as numerical programs."""

import math

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(8)
blobs = [rng.normal(centre, 0.5, (15, 3)) for centre in ([0, 0, 0], [4, 1, 0], [0, 5, 2])]
points = tf.constant(np.concatenate(blobs))

centred = points - tf.reduce_mean(points, axis=0)
variances, axes = tf.linalg.eigh(tf.matmul(centred, centred, transpose_a=True) / len(points))
print(variances.numpy(), tf.abs(axes[:, -1]).numpy(), tf.linalg.matrix_rank(centred).numpy())


@tf.function
def kmeans(points, centres):
    moved = tf.constant(np.inf, points.dtype)
    rounds = 0
    nearest = tf.zeros(len(points), tf.int32)
    while moved > 1e-9 and rounds < 20:
        distances = tf.norm(points[:, None] - centres[None], axis=-1)
        nearest = tf.argmin(distances, axis=1, output_type=tf.int32)
        groups = tf.dynamic_partition(points, nearest, 3)
        updated = tf.stack([tf.reduce_mean(group, axis=0) for group in groups])
        moved = tf.reduce_max(tf.abs(updated - centres))
        centres = updated
        rounds += 1
    return centres, nearest, rounds


centres, nearest, rounds = kmeans(points, tf.gather(points, [0, 1, 40]))
print(centres.numpy(), tf.math.bincount(nearest).numpy(), rounds.numpy())


@tf.function
def log_likelihood(means, covariance):
    factor = tf.linalg.cholesky(covariance)
    offsets = tf.linalg.matrix_transpose(points[None] - means[:, None])
    whitened = tf.linalg.triangular_solve(factor[None], offsets)
    constant = tf.linalg.logdet(covariance) + 3 * math.log(2 * math.pi)
    densities = -0.5 * (tf.reduce_sum(whitened**2, axis=1) + constant)
    return tf.reduce_mean(tf.reduce_logsumexp(densities, axis=0)) - math.log(3)


residuals = points - tf.gather(centres, nearest)
print(f"{log_likelihood(centres, tf.transpose(residuals) @ residuals / 45):.6f}")
print(tf.math.lgamma([0.5, 4.0]).numpy(), tf.histogram_fixed_width(points, [-1, 6], 7).numpy())

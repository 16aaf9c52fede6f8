"""Image adjustments, and optimising an image by its gradient."""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(7)
photo = tf.image.convert_image_dtype(rng.integers(0, 256, (14, 12, 3), dtype=np.uint8), tf.float32)

edits = {
    "brighter": tf.image.adjust_brightness(photo, 0.1),
    "contrast": tf.image.adjust_contrast(photo, 1.5),
    "saturated": tf.image.adjust_saturation(photo, 0.5),
    "hue": tf.image.adjust_hue(photo, 0.2),
    "turned": tf.image.rot90(photo),
    "middle": tf.image.central_crop(photo, 0.5),
    "framed": tf.image.resize_with_pad(photo, 8, 8),
    "standard": tf.image.per_image_standardization(photo),
}
for name, image in edits.items():
    print(name, image.shape, image[2, 3].numpy())
patches = tf.image.extract_patches(photo[None], [1, 4, 4, 1], [1, 4, 4, 1], [1, 1, 1, 1], "VALID")
print(patches.shape, patches[0, 1, 2, :4].numpy())


def gram_matrix(features):
    products = tf.linalg.einsum("ijc,ijd->cd", features, features)
    return products / tf.cast(tf.shape(features)[0] * tf.shape(features)[1], tf.float32)


canvas = tf.Variable(edits["hue"])
optimizer = tf.keras.optimizers.SGD(5.0)


@tf.function
def improve(image, steps):
    loss = tf.constant(0.0)
    for _ in tf.range(steps):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((gram_matrix(image) - gram_matrix(photo)) ** 2)
            loss += 1e-4 * tf.image.total_variation(image) + 1 - tf.image.ssim(image, photo, 1.0)
        optimizer.apply_gradients([(tape.gradient(loss, image), image)])
        image.assign(tf.clip_by_value(image, 0.0, 1.0))
    return loss


for _ in range(2):
    loss = improve(canvas, tf.constant(3))
    print(f"loss {loss:.5f}, {tf.image.psnr(canvas, photo, 1.0):.4f} dB")

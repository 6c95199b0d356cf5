"""Past 99% on MNIST with a dense network: every image is warped anew each time that it is drawn.

python examples/mnist_distortion.py [FOLDER OR NAME] [--epochs N] [--seed N]
"""

import time

from mnist_dropout import read_arguments

import fastnn
import fastnn.data

arguments = read_arguments("mnist", epochs=12)
train, test = fastnn.data.load(arguments.data)
model = fastnn.MLP([784, 256, 256, 10], seed=arguments.seed)
model.input_scaling, model.image_shape = fastnn.Scaling(scale=255), (28, 28)

start = time.perf_counter()
model.fit(
    train.X,
    train.y,
    epochs=arguments.epochs,
    batch_size=256,
    schedule="cosine",
    distortion=fastnn.Distortion(),
    label_smoothing=0.05,
    weight_decay=0.02,
)
seconds = time.perf_counter() - start
print(f"test accuracy {model.evaluate(test.X, test.y)[1]:.2%} after {seconds:.1f} s of training")

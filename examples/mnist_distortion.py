"""Past 99% on MNIST with a dense network: every image is warped anew each time that it is drawn.

python examples/mnist_distortion.py [FOLDER OR NAME] [--recipe NAME] [--epochs N] [--seed N]

The recipe `quick` passes 99.0% in seconds, and `accurate` passes 99.4% in a minute or two.
Both were tuned on 10,000 held-out training images, and `make bench` times them.
"""

import argparse
import time

import fastnn
import fastnn.data


def rise_and_fall(progress):
    """The rate climbs for a fifth of the run, which lets it go higher, and then falls to zero."""
    return min(progress / 0.2, (1 - progress) / 0.8)


SHARED = {"batch_size": 240, "beta_2": 0.99, "schedule": rise_and_fall, "label_smoothing": 0.1}
RECIPES = {
    "quick": {
        "sizes": (784, 256, 256, 10),
        "activation": "silu",
        "epochs": 6,
        "learning_rate": 0.008,
        "weight_decay": 0.05,
        # Milder than the default, which a short run has no time to learn.
        "distortion": fastnn.Distortion(
            rotation=0.15, scale=0.1, shear=0.08, shift=0.04, elastic=0.015
        ),
        **SHARED,
    },
    "accurate": {
        "sizes": (784, 768, 384, 10),
        "activation": "gelu",
        "epochs": 60,
        "learning_rate": 0.003,
        "weight_decay": 0.1,
        "distortion": fastnn.Distortion(),
        **SHARED,
    },
}


def train_model(images, seed, sizes, activation, beta_2, **options):
    model = fastnn.MLP(sizes, activation, seed=seed)
    model.input_scaling, model.image_shape = fastnn.Scaling(scale=255), (28, 28)
    model.fit(images.X, images.y, optimizer=fastnn.Adam(beta_2=beta_2), progress=True, **options)
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", nargs="?", default="mnist", help="a folder of IDX files, or a name")
    parser.add_argument("--recipe", choices=RECIPES, default="quick")
    parser.add_argument("--epochs", type=int, help="default: the recipe's")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    recipe = RECIPES[arguments.recipe]
    if arguments.epochs is not None:
        recipe = recipe | {"epochs": arguments.epochs}
    train, test = fastnn.data.load(arguments.data)

    start = time.perf_counter()
    model = train_model(train, arguments.seed, **recipe)
    seconds = time.perf_counter() - start
    print(f"test accuracy {model.evaluate(test.X, test.y)[1]:.2%} after {seconds:.1f} s")

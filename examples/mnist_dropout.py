"""Over 98.5% on MNIST: one wide layer, dropout and label smoothing.

python examples/mnist_dropout.py [FOLDER OR NAME] [--epochs N] [--seed N]
"""

import argparse

import fastnn
import fastnn.data


def read_arguments(data, epochs):
    parser = argparse.ArgumentParser()
    parser.add_argument("data", nargs="?", default=data, help="a folder of IDX files, or a name")
    parser.add_argument("--epochs", type=int, default=epochs)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def train_and_test(model, sets, **recipe):
    """The validation set chooses the epoch. The test set is looked at once, afterwards."""
    history = model.fit(
        sets.train.X,
        sets.train.y,
        validation=(sets.validation.X, sets.validation.y),
        early_stopping=fastnn.EarlyStopping(monitor="score", patience=None),
        schedule="cosine",
        progress=True,
        **recipe,
    )
    best = max(history.validation_score)
    print(f"kept epoch {history.best_epoch} of {history.epochs}, validation accuracy {best:.2%}")
    print(f"test accuracy {model.evaluate(sets.test.X, sets.test.y)[1]:.2%}")


if __name__ == "__main__":
    arguments = read_arguments("mnist", epochs=16)
    sets = fastnn.data.split(fastnn.data.load(arguments.data))
    model = fastnn.MLP([784, 1024, 10], seed=arguments.seed)
    # Not centred: four pixels in five are zero, and the engine skips them.
    model.input_scaling = fastnn.Scaling(scale=255)
    train_and_test(
        model,
        sets,
        epochs=arguments.epochs,
        optimizer=fastnn.Adam(0.003),
        dropout=0.2,
        label_smoothing=0.1,
    )

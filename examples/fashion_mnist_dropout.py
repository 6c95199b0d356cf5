"""Over 90% on Fashion-MNIST (Xiao, Rasul and Vollgraf): MNIST's recipe, longer and with decay.

python examples/fashion_mnist_dropout.py [FOLDER OR NAME] [--epochs N] [--seed N]
"""

from mnist_dropout import read_arguments, train_and_test

import fastnn
import fastnn.data

arguments = read_arguments("fashion-mnist", epochs=30)
sets = fastnn.data.split(fastnn.data.load(arguments.data))
model = fastnn.MLP([784, 1024, 10], seed=arguments.seed)
# These pictures have few zeros to skip, and centring them helps the accuracy.
model.input_scaling = fastnn.Scaling(offset=sets.train.X.mean(axis=0), scale=128)
train_and_test(
    model,
    sets,
    epochs=arguments.epochs,
    optimizer=fastnn.Adam(0.002),
    dropout=0.2,
    label_smoothing=0.1,
    weight_decay=0.05,
)

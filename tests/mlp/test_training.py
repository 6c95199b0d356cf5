"""The options of MLP.fit."""

from dataclasses import replace

import numpy as np
import pytest

import fastnn
from fastnn import SGD, Adam, EarlyStopping
from tests.helpers import assert_close
from tests.mlp.models import VALUES, WEIGHTS, X, Y, flat, small

NOISY = np.where(np.arange(90) % 3, Y, Y[::-1])


def trained(y=Y, *arguments, model=None, **options):
    model = model or small()
    model.fit(X, y, *(arguments or (3, 16, SGD(0.1))), **options)
    return flat(model)


@pytest.mark.parametrize("optimizer", [SGD(0.1), SGD(0.1, 0.9, nesterov=True), Adam(0.01)])
def test_a_second_fit_continues_the_first(optimizer):
    whole, halves = small(), small()
    losses = whole.fit(X, Y, 5, 16, optimizer, dropout=0.2).loss
    first = halves.fit(X, Y, 2, 16, optimizer, dropout=0.2).loss
    assert first + halves.fit(X, Y, 3, 16, dropout=0.2).loss == losses
    np.testing.assert_array_equal(flat(halves), flat(whole))


def test_a_new_rate_keeps_the_state_and_another_kind_starts_afresh():
    model = small()
    steps = []
    for optimizer in (Adam(0.01), Adam(0.001), SGD(0.1, 0.9), Adam()):
        model.fit(X, Y, 1, 30, optimizer)
        steps.append(model.training_state.steps)
    assert steps == [3, 6, 3, 3]


def test_the_seed_fixes_the_result_and_shuffling_changes_it():
    np.testing.assert_array_equal(trained(), trained())
    assert (trained(model=small(seed=1)) != trained()).all()
    assert (trained(shuffle=False) != trained()).all()
    assert (flat(small(seed=None)) != flat(small(seed=None))).all()


def test_the_history_holds_the_loss_before_each_step_and_validation_after_it():
    model = small()
    before = model.gradients(X, Y, l2=2)[0]
    history = model.fit(X, Y, 2, 1000, validation=(X[:30], NOISY[:30], WEIGHTS[:30]), l2=2)
    assert history.loss[0] == pytest.approx(before)
    last = history.validation_loss[1], history.validation_score[1]
    assert last == model.evaluate(X[:30], NOISY[:30], WEIGHTS[:30])
    assert (history.epochs, history.best_epoch) == (2, None)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_dropout_keeps_the_mean_and_has_the_variance_of_its_share(share):
    """Fifty units of 1 are averaged: the squared error from 1 is the variance plus the bias²."""
    model = small([1, 50, 1], "identity", loss="squared_error")
    model.weights = [np.ones((1, 50)), np.full((50, 1), 1 / 50)]
    model.biases = [np.zeros(50), np.zeros(1)]
    ones = np.ones(20_000)
    loss = model.fit(ones, ones, 1, len(ones), SGD(1), dropout=share).loss[0]
    assert loss == pytest.approx(share / (1 - share) / 50, rel=0.05)
    mean_error = -model.biases[1][0] / 2
    assert abs(mean_error) < 4 * np.sqrt(loss / len(ones))


def test_dropout_draws_new_masks_and_is_off_outside_training():
    model = small()
    outputs, (loss, _) = model.forward(X), model.evaluate(X, Y)
    history = model.fit(X, Y, 3, 90, SGD(0), validation=(X, Y), dropout=0.5)
    assert len({loss, *history.loss}) == 4
    assert history.validation_loss == [loss] * 3
    np.testing.assert_array_equal(model.forward(X), outputs)


def test_label_smoothing_equals_smoothed_targets():
    assert_close(trained(label_smoothing=0.3), trained(0.7 * np.eye(3)[Y] + 0.1), 1e-12)
    binary = [small([4, 5, 1], loss="binary_cross_entropy") for _ in range(2)]
    smoothed = trained(Y == 0, model=binary[0], label_smoothing=0.2)
    assert_close(smoothed, trained(np.where(Y == 0, 0.9, 0.1), model=binary[1]), 1e-12)


def test_a_whole_sample_weight_repeats_the_row():
    counts = np.arange(90) % 4
    repeated = small()
    repeated.fit(X.repeat(counts, axis=0), Y.repeat(counts), 3, 1000, SGD(0.1), l2=1)
    assert_close(trained(Y, 3, 1000, SGD(0.1), sample_weight=counts, l2=1), flat(repeated), 1e-12)


def test_class_weights_multiply_sample_weights():
    names = np.array(["a", "b", "c"])[Y]
    by_name = trained(names, class_weight={"b": 4}, sample_weight=WEIGHTS)
    assert_close(by_name, trained(sample_weight=WEIGHTS * np.where(Y == 1, 4, 1)), 1e-12)
    assert_close(
        trained(class_weight="balanced"), trained(sample_weight=1 / np.bincount(Y)[Y]), 1e-12
    )


@pytest.mark.parametrize("optimizer", [SGD(0.1), SGD(0.1, 0.9), Adam(0.1)])
def test_weight_decay_is_decoupled_and_spares_the_biases(optimizer):
    start = small()
    shrinkage = flat([0.1 * 0.5 * w for w in start.weights], [0 * b for b in start.biases])
    expected = trained(Y, 1, 90, optimizer) - shrinkage
    assert_close(trained(Y, 1, 90, optimizer, weight_decay=0.5), expected, 1e-12)


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        ("constant", [1] * 6),
        ("cosine", (1 + np.cos(np.pi * np.arange(6) / 6)) / 2),
        ("step", [1, 1, 0.1, 0.1, 0.01, 0.01]),
        (fastnn.StepDecay(0.5, 2), [1, 1, 1, 0.5, 0.5, 0.5]),
        (lambda progress: 1 if progress < 0.2 else progress, [1, 1, 2 / 6, 3 / 6, 4 / 6, 5 / 6]),
    ],
)
def test_a_schedule_sets_the_rate_of_each_step(schedule, factors):
    by_hand = small()
    for step, factor in enumerate(factors):
        rows = slice(step % 3 * 30, step % 3 * 30 + 30)
        by_hand.fit(X[rows], Y[rows], 1, 30, SGD(0.1 * factor))
    assert_close(
        trained(Y, 2, 30, SGD(0.1), shuffle=False, schedule=schedule), flat(by_hand), 1e-12
    )


def overfit(rule, epochs=200, **options):
    model = small([4, 30, 3])
    held_out = X[45:], NOISY[45:]
    return model, model.fit(
        X[:45], NOISY[:45], epochs, 9, Adam(0.01), True, held_out, early_stopping=rule, **options
    )


@pytest.mark.parametrize("monitor", ["loss", "score"])
@pytest.mark.parametrize("restore_best", [True, False])
def test_early_stopping(monitor, restore_best):
    model, history = overfit(EarlyStopping(monitor, 5, restore_best=restore_best))
    merits = (
        history.validation_score if monitor == "score" else np.negative(history.validation_loss)
    )
    assert history.best_epoch == 1 + np.argmax(merits) == len(history.loss) - 5
    epochs = history.best_epoch if restore_best else len(history.loss)
    np.testing.assert_array_equal(flat(model), flat(overfit(None, epochs)[0]))


def test_tolerance_and_endless_patience():
    rule = EarlyStopping(patience=2, tolerance=100)
    assert len(overfit(rule)[1].loss) == 3
    model, history = overfit(replace(rule, patience=None), 40)
    assert len(history.loss) == 40 > history.best_epoch
    assert model.evaluate(X[45:], NOISY[45:])[0] == min(history.validation_loss)


def test_the_callback_sees_each_epoch_and_can_stop():
    seen = []

    def callback(history):
        seen.append((len(history.loss), len(history.validation_loss), history.best_epoch))
        return len(seen) == 3

    assert len(overfit(EarlyStopping(), callback=callback)[1].loss) == 3
    assert seen == [(1, 1, 1), (2, 2, 2), (3, 3, 3)]


@pytest.mark.parametrize(
    ("result", "epochs"), [(np.True_, 1), (12, 3), ([0.5], 3), (np.ones(2), 3)]
)
def test_only_true_from_the_callback_stops_training(result, epochs):
    assert len(small().fit(X, Y, 3, callback=lambda history: result).loss) == epochs


def test_a_callback_that_raises_leaves_a_model_that_trains_on():
    model = small()
    with pytest.raises(ZeroDivisionError):
        model.fit(X, Y, 3, 16, SGD(0.1), callback=lambda history: 1 / 0)
    np.testing.assert_array_equal(trained(Y, 2, 16, model=model), trained())


def test_the_progress_bar_is_on_standard_error_and_only_on_request(capsys):
    overfit(None, 3)
    assert capsys.readouterr() == ("", "")
    _, history = overfit(None, 3, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "3/3" in err
    assert f"loss {history.loss[-1]:.4g}" in err


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_divergence_names_the_epoch_and_keeps_the_last_finite_weights(dtype):
    model, epochs = small([4, 3], loss="squared_error", dtype=dtype), []
    with pytest.raises(fastnn.DivergenceError, match="learning rate of 30") as caught:
        model.fit(X, VALUES, 500, 30, SGD(30, 0.5), callback=lambda _: epochs.append(flat(model)))
    assert f"epoch {len(epochs) + 1}," in str(caught.value)
    np.testing.assert_array_equal(flat(model), epochs[-1])
    assert np.isfinite(flat(model)).all()
    assert not model.training_state.moments[0][0].any()

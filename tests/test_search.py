from dataclasses import replace

import numpy as np
import pytest

from fastnn import data, search
from fastnn.recipe import Recipe, train
from tests.helpers import run_python

QUICK = Recipe(hidden=(8,), epochs=3)


@pytest.fixture(scope="module")
def splits():
    return data.split(data.load("digits"))


def same_weights(first, second):
    return all(map(np.array_equal, first.weights + first.biases, second.weights + second.biases))


def test_sweep_ranks_and_keeps_the_model_that_training_alone_gives(splits):
    recipes = search.grid(QUICK, activation=["tanh", "relu"], learning_rate=[1e-5, 1e-2])
    ranking = search.sweep(splits, recipes, n_jobs=2)
    scores = [trial.score for trial in ranking.trials]
    assert scores == sorted(scores, reverse=True)
    assert [record["learning_rate"] for record in ranking.records()] == [1e-2, 1e-2, 1e-5, 1e-5]
    assert ranking.table().header[:3] == ("rank", "activation", "learning rate")
    alone = train(splits, ranking.trials[0].recipe).model
    assert same_weights(ranking.best.model, alone)
    assert ranking.best.model.notes == alone.notes
    assert search.sweep(splits, recipes, n_jobs=1).trials == ranking.trials


def test_test_set_changes_no_weight_and_no_choice(splits):
    spoilt = replace(splits.test, X=splits.test.X * 1000.0, y=splits.test.y[::-1] + 5)
    first, second = (search.restarts(s, 3, QUICK) for s in (splits, replace(splits, test=spoilt)))
    assert sorted(trial.recipe.seed for trial in first.trials) == [0, 1, 2]
    assert first.trials == second.trials
    assert same_weights(first.best.model, second.best.model)


def test_divergence_is_a_row(splits):
    recipes = search.grid(
        QUICK, optimizer=["sgd"], learning_rate=[1e30, 0.01], activation=["identity"]
    )
    ranking = search.sweep(splits, recipes)
    assert ranking.best.recipe.learning_rate == 0.01
    assert "diverged" in ranking.table().rows[1]
    assert "epoch" in ranking.trials[1].error
    assert search.sweep(splits, recipes[:1]).best is None


def test_interrupt_keeps_finished_trials(splits):
    def press_ctrl_c(ranking):
        if len(ranking.trials) == 2:
            raise KeyboardInterrupt

    with pytest.raises(search.SweepInterrupted) as caught:
        search.restarts(splits, 50, QUICK, on_trial=press_ctrl_c)
    assert len(caught.value.ranking.trials) == 2
    assert caught.value.ranking.best.score == caught.value.ranking.trials[0].score


def test_huge_grid_is_refused():
    with pytest.raises(ValueError, match="limit is 100,000"):
        search.grid(seed=range(10**9))


def test_dask_cluster_gives_the_local_table():
    pytest.importorskip("distributed")
    code = """
        import joblib, numpy as np
        from distributed import Client, LocalCluster
        from fastnn import data, search
        from fastnn.recipe import Recipe

        splits = data.split(data.load("digits"))
        recipes = search.grid(Recipe(epochs=3), hidden=[(8,), (16, 8)], seed=[0, 1])
        local = search.sweep(splits, recipes)
        cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
        with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
            remote = search.sweep(splits, recipes)
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
        same_model = np.array_equal(remote.best.model.weights[0], local.best.model.weights[0])
        print(remote.trials == local.trials, same_model, sum(done.values()))
    """
    assert run_python(code) == "True True 4"

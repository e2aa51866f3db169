"""scikit-learn's MLP, an epoch at a time."""

from collections.abc import Sequence
from functools import partial

from threadpoolctl import threadpool_limits

from bench.peers.regression import Examples, Run
from bench.timing import timed


def mlp_runs(
    train: Examples,
    valid: Examples,
    hidden: Sequence[int],
    grid: Sequence[tuple[float, int]],
    epochs: int,
) -> list[Run]:
    """Every epoch at every rate and batch of `grid`, on one thread, with its checks turned off."""
    from sklearn import config_context
    from sklearn.neural_network import MLPRegressor

    runs, centre = [], train.inputs.mean(axis=0)
    inputs, validation = train.inputs - centre, valid.inputs - centre
    with threadpool_limits(1), config_context(assume_finite=True, skip_parameter_validation=True):
        for rate, batch in grid:
            model = MLPRegressor(
                hidden_layer_sizes=hidden,
                learning_rate_init=rate,
                batch_size=batch,
                alpha=0,
                random_state=0,
            )
            seconds = 0.0
            for epoch in range(1, epochs + 1):
                seconds += timed(partial(model.partial_fit, inputs, train.targets.squeeze()))[0]
                error = valid.squared_error(model.predict(validation))
                runs.append(Run((rate, batch, epoch), seconds, error))
    return runs

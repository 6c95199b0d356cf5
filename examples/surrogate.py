"""Learn a simulation, and then let SciPy find its best inputs on the network instead.

The simulation throws a ball through air from the top of a wall. Which angle and speed land it 40 m
away for the least energy? Each throw takes thousands of steps; the surrogate answers at once, with
exact gradients.
"""

import numpy as np
from scipy.optimize import minimize

import fastnn

BOUNDS = [(5, 80), (10, 40)]  # degrees, and metres a second
GOAL = 40


def simulate(throws, drag=0.02, height=5.0, dt=1e-3):
    """How far each (angle, speed) flies."""
    angle, speed = np.radians(throws[:, 0]), throws[:, 1]
    velocity = speed * np.array([np.cos(angle), np.sin(angle)])
    place = np.zeros_like(velocity) + np.array([[0], [height]])
    while (flying := place[1] > 0).any():
        velocity -= dt * (drag * np.hypot(*velocity) * velocity + [[0], [9.81]])
        place += dt * velocity * flying
    return place[0]


throws = np.random.default_rng(0).uniform(*np.transpose(BOUNDS), (2000, 2))
distances = simulate(throws)

# A smooth activation gives smooth gradients.
model = fastnn.MLP([2, 64, 64, 1], "silu", loss="squared_error")
model.input_scaling = fastnn.Scaling.standardize(throws)
model.target_scaling = fastnn.Scaling.standardize(distances)
history = model.fit(throws, distances, validation=0.2)
print(f"R² on throws that it has not seen: {history.validation_score[-1]:.5f}")

surrogate = model.astype("float64")  # SciPy's tolerances are finer than float32
lands_on_goal = {
    "type": "eq",
    "fun": lambda throw: surrogate.forward(throw) - GOAL,
    "jac": surrogate.jacobian,
}
best = minimize(lambda throw: throw[1], [45, 30], bounds=BOUNDS, constraints=lands_on_goal).x
print(
    f"throw at {best[0]:.0f}° and {best[1]:.1f} m/s; it lands {simulate(best[None])[0]:.1f} m away"
)

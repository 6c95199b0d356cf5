"""A policy gradient (REINFORCE), with the loss written in NumPy and `step` doing the rest.

A puck slides on a line. In each moment the policy pushes it left or right, or lets it be. It is
rewarded for resting at the origin, and is never told which push would have been right.
"""

import numpy as np

import fastnn

EPISODES, MOMENTS, DISCOUNT = 64, 30, 0.9
PUSHES = np.array([-0.1, 0, 0.1])

rng = np.random.default_rng(0)
policy = fastnn.MLP([2, 32, len(PUSHES)], "tanh")


def play():
    """Many episodes side by side: the states, the actions drawn and the rewards, by moment."""
    state = rng.uniform(-1, 1, (EPISODES, 2)) * [1, 0.2]  # place and speed
    moments = []
    for _ in range(MOMENTS):
        chances = policy.predict_proba(state)
        action = (chances.cumsum(axis=1)[:, :-1] < rng.random((EPISODES, 1))).sum(axis=1)
        speed = state[:, 1] + PUSHES[action]
        seen, state = state, np.column_stack([state[:, 0] + speed, speed])
        moments.append((seen, action, -np.abs(state[:, 0]).clip(max=2)))
    return map(np.array, zip(*moments, strict=True))


for update in range(201):
    states, actions, returns = play()
    if update % 50 == 0:
        print(f"update {update}: the puck ends {-returns[-1].mean():.2f} from the origin")
    for moment in reversed(range(MOMENTS - 1)):
        returns[moment] += DISCOUNT * returns[moment + 1]
    advantages = (returns - returns.mean(axis=1, keepdims=True)).reshape(-1, 1)
    # The loss is -mean(advantage * log p(action)). This is its gradient at the logits.
    states, taken = states.reshape(-1, 2), np.eye(len(PUSHES))[actions.ravel()]
    d_logits = advantages * (policy.predict_proba(states) - taken) / len(states)
    policy.step(states, d_logits, fastnn.Adam(0.02), of="logits")

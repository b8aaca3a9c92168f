"""Learning who gets on with whom from who paired up, through an algorithm of your own."""

import haiku as hk
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import optax

import nge


@nge.algorithm(
    inputs=dict(affinity=nge.Scalar(on="edge")),
    hints=dict(partner=nge.Pointer(unread=True), taken=nge.Mask()),
    outputs=("partner",),
    undirected=True,
)
def greedy_matching(graph, affinity):
    """All who are free ask the free neighbour that they like best, and mutual wishes pair up."""
    nodes = np.arange(graph.num_nodes)
    partner, taken = nodes, np.zeros(graph.num_nodes, bool)
    yield dict(partner=partner, taken=taken)
    while not taken.all():
        _, wish = graph.max_incoming(np.where(taken[graph.senders], -np.inf, affinity))
        partner = np.where(taken, partner, wish)
        taken = partner[partner] == nodes
        yield dict(partner=partner, taken=taken)


trained = nge.train(nge.Model(greedy_matching, nge.Tropical()), hunt_nodes=100)
print(nge.describe(trained))

room = nx.triangular_lattice_graph(4, 8)
match = nge.as_function(trained, greedy_matching, room)
pairs = jax.vmap(lambda score: match(affinity=jnp.exp(score)).edges())


def true_score(gaps):
    """People like those of about their own age, and of a somewhat different temperament."""
    return -2 * gaps[..., 0] - 3 * np.abs(gaps[..., 1] - 0.4)


# Each day brings new people with two traits each. An edge's features are the gaps in those.
traits = np.random.default_rng(0).uniform(size=(400, len(room), 2))
gaps = np.abs(np.diff(traits[:, match.edges], axis=2))[:, :, 0].astype(np.float32)
observed = np.asarray(jax.jit(pairs)(true_score(gaps)))


@hk.without_apply_rng
@hk.transform
def score(gaps):
    """Only the order of the scores matters, so their mean and their spread are fixed."""
    return jax.nn.standardize(hk.nets.MLP([32, 32, 1])(6 * gaps - 2)[..., 0], axis=(-2, -1))


def agreement(key, scores, observed):
    """A matching has no gradient, but its mean under noise has one, which optax estimates."""

    def shared_pairs(scores):
        return match(affinity=jnp.exp(scores)).edges() @ observed

    noise = optax.perturbations.Normal()
    return optax.perturbations.make_perturbed_fun(shared_pairs, 16, 0.3, noise)(key, scores)


optimizer = optax.adam(optax.cosine_decay_schedule(0.02, 300))


@jax.jit
def update(params, state, gaps, observed, key):
    def loss(params):
        keys = jax.random.split(key, len(gaps))
        return -jax.vmap(agreement)(keys, score.apply(params, gaps), observed).mean()

    change, state = optimizer.update(jax.grad(loss)(params), state)
    return optax.apply_updates(params, change), state


params = jax.jit(score.init)(jax.random.key(0), gaps)
state = optimizer.init(params)
for step, key in enumerate(jax.random.split(jax.random.key(1), 300)):
    days = slice(step % 20, 200, 20)
    params, state = update(params, state, gaps[days], observed[days], key)

predicted = np.asarray(jax.jit(lambda x: pairs(score.apply(params, x)))(gaps))
right = (predicted * observed)[200:].sum() / observed[200:].sum()
print(f"{right:.1%} of the pairs on unseen days are predicted.")
assert right > 0.85

figure, panels = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
seats = np.array([seat for _, seat in room.nodes(data="pos")])
lines = seats[match.edges].transpose(2, 1, 0)
panels[0].plot(*lines, "0.85")
panels[0].plot(*lines[..., observed[-1] == 1], "C9", linewidth=8)[0].set_label("Observed")
panels[0].plot(*lines[..., predicted[-1] == 1], "ko-")[0].set_label("Predicted")
panels[0].set(title="The pairs of an unseen day", aspect="equal", xticks=[], yticks=[])
panels[0].legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False)
grid = np.stack(np.meshgrid(*[np.linspace(0, 0.8, 40)] * 2), axis=-1)
scores = {"True affinity": true_score(grid), "Learned affinity": jax.jit(score.apply)(params, grid)}
for panel, (title, values) in zip(panels[1:], scores.items(), strict=True):
    panel.contourf(grid[..., 0], grid[..., 1], values, 12)
    panel.set(title=title, xlabel="Gap in age", ylabel="Gap in temperament")
figure.savefig("pairing.png", dpi=80)

"""The flags of `nge.examples.run`, and the model and settings that they describe."""

import inspect
from collections.abc import Iterable
from typing import Any

from absl import flags

import nge
from nge.examples import command

FLAGS = flags.FLAGS

flags.DEFINE_list(
    "algorithms",
    ["bfs", "bellman_ford"],
    "Tasks that share one processor. a+b is one joint task; my_module:my_algorithm is your own.",
)
flags.DEFINE_string("checkpoint_path", None, "A new or empty folder. Default: a new one in runs/.")
flags.DEFINE_bool("resume", False, "Go on with the run in --checkpoint_path. Repeat its flags.")
flags.DEFINE_enum("recipe", "default", list(nge.RECIPES), "Values for the flags not given.")
flags.DEFINE_string("init_from", None, "A run's folder, whose processor this run starts from.")
flags.DEFINE_list("train_lengths", None, "Sizes of the training graphs. Default for a network: 20.")
flags.DEFINE_list("train_families", None, "Their families. Default: each task's own.")
flags.DEFINE_list("seeds", None, "Run each of these seeds, and report their mean and spread.")
flags.DEFINE_integer("workers", None, "With --seeds: how many run at once. Default: one a core.", 1)

flags.DEFINE_string(
    "processor_type",
    "mpnn",
    "mpnn, gat, gat_full, lstm, triplet_gmpnn, tropical or my_module:MyProcessor.",
)
flags.DEFINE_integer("hidden_size", 32, "The width of the latents; 128 for triplet_gmpnn.", 1)
flags.DEFINE_string("aggregator", "max", "The MPNN's aggregation: max, mean or sum.")
flags.DEFINE_integer("message_layers", 0, "The MPNN's further layers in each message.", 0)
flags.DEFINE_bool("layer_norm", False, "The MPNN normalises each node's latent.")
flags.DEFINE_bool("gate", False, "The MPNN mixes each latent with the last step's, by a gate.")
flags.DEFINE_integer("nb_triplet_fts", 8, "Triplet-GMPNN's features for each triple of nodes.", 1)

flags.DEFINE_integer("nb_heads", 1, "GAT's number of heads.", 1)
flags.DEFINE_string("attention", "additive", "GAT's attention: additive or dot_product.")
flags.DEFINE_float("entropy_penalty", 0.0, "The weight in the loss of GAT's entropy.")
flags.DEFINE_bool("gumbel", False, "GAT attends to one edge, by a Gumbel softmax.")

flags.DEFINE_integer("hunt_nodes", None, "Tropical: the largest graph tried as a counterexample.")
flags.DEFINE_float("search_seconds", None, "Tropical: how long to search for one task's rules.")

_PROCESSOR_FLAGS = dict(
    hidden_size="hidden_size",
    aggregate="aggregator",
    message_layers="message_layers",
    layer_norm="layer_norm",
    gate="gate",
    triplet_features="nb_triplet_fts",
    num_heads="nb_heads",
    attention="attention",
    entropy_penalty="entropy_penalty",
    gumbel="gumbel",
)
_STEP_FLAGS = dict(
    carry_latent="Carry the latents from step to step, as the paper does.",
    latent_scale="The factor on the carried latents, before the encoder.",
    keep_gate="Predict where scalars and pointers change, and copy the rest.",
    relative_scalars="Show the network relative scalars as local differences.",
    local_units="Divide those differences and the weights by a unit of each neighbourhood.",
    relational="Show a sequential task only facts, and let it select the values that it gives.",
    termination="What the termination network reads: changes, each_node or mean_pool.",
    scalar_loss="absolute or squared.",
    scalar_weight="The weight of that error in the loss.",
    logit_scale="The factor on the logits of masks, classes and infinities.",
    hint_mode="encoded_decoded or decoded_only; or none, for any learner to see only answers.",
)
_TRAIN_FLAGS = dict(
    train_graphs="Training graphs for each family and size. Default: 70,000 nodes in all.",
    fresh_samples="Keep taking new graphs, from worker processes.",
    validation_graphs="Validation graphs for each family and size.",
    shrink_weights="The least factor by which a training graph's weights shrink; 1 for none.",
    train_steps="The number of updates.",
    batch_size="Graphs in a batch.",
    learning_rate="Adam's peak learning rate.",
    schedule="cosine or constant.",
    grad_clip_max_norm="The greatest norm of a gradient; 0 for no limit.",
    l1_penalty="The weight in the loss of the sum of all absolute weights.",
    hint_teacher_forcing="The chance that a step is shown the true state.",
    latent_dropout="The chance that a step's carried latents are set to zero in training.",
    eval_every="Updates between validations, each of which saves a checkpoint; 0 for an epoch.",
    first_eval="Epochs before the first validation.",
    patience="Stop after this many validations without a better one; 0 for never.",
    select_by="The outputs that pick the best weights: outputs or pointers.",
    curriculum="Tasks that train the processor first, each alone until it is perfect.",
    freeze_processor="Train only the encoders and decoders.",
    seed="Seeds the graphs, the initial weights and the order of the batches.",
)


def _define(helps: dict[str, str], defaults: object) -> None:
    """A flag for each setting, with the library's default and that default's type."""
    by_type: dict[type, Any] = {
        bool: flags.DEFINE_bool,
        float: flags.DEFINE_float,
        str: flags.DEFINE_string,
        tuple: flags.DEFINE_list,
    }
    for name, text in helps.items():
        default = getattr(defaults, name)
        by_type.get(type(default), flags.DEFINE_integer)(name, default, text)


_define(_STEP_FLAGS, nge.StepSettings())
_define(_TRAIN_FLAGS, nge.TrainSettings())


def model() -> nge.Model:
    """The model that the flags describe."""
    return nge.RECIPES[FLAGS.recipe].model(FLAGS.algorithms, _processor(), **_given(_STEP_FLAGS))


def train_settings() -> dict[str, Any]:
    """The keyword arguments for `nge.train`: the recipe's and those of the given flags."""
    settings = {
        **nge.RECIPES[FLAGS.recipe].training,
        **_given([*_TRAIN_FLAGS, "init_from", "hunt_nodes", "search_seconds"]),
    }
    if FLAGS.train_lengths is not None:
        settings["num_nodes"] = command.whole_numbers("train_lengths")
    if FLAGS.train_families is not None:
        settings["families"] = FLAGS.train_families
    return settings


def _given(names: Iterable[str]) -> dict[str, Any]:
    return {name: FLAGS[name].value for name in names if FLAGS[name].present}


def _processor() -> nge.Processor:
    kind = nge.processors.from_name(FLAGS.processor_type)
    accepted = inspect.signature(kind).parameters
    for field, flag in _PROCESSOR_FLAGS.items():
        if FLAGS[flag].present and field not in accepted:
            raise nge.Error(f"--{flag} has no meaning for the processor {FLAGS.processor_type}.")
    given = {field: FLAGS[flag] for field, flag in _PROCESSOR_FLAGS.items() if field in accepted}
    # A processor's own default stands, unless the flag is given or it has none.
    return kind(
        **{
            field: flag.value
            for field, flag in given.items()
            if flag.present or accepted[field].default is inspect.Parameter.empty
        }
    )

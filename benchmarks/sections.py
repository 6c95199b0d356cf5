"""What is compared with what, and the targets. Each function measures one workload."""

import contextlib
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

import fastnn
from benchmarks.arena import Arena, best_of_each, runs_here
from benchmarks.recipes import RECIPES
from benchmarks.results import Comparison, Entry
from benchmarks.worker import Entrant
from benchmarks.workloads import PRECISIONS, WORKLOADS, Workload

Lines = Iterator[Comparison]

TRAINERS = ("jax", "torch", "sklearn")
PREDICTORS = ("onnxruntime", "openvino", "jax", "numpy")
TARGET = 2
TRAINING_TARGETS = {"article": 15, "mnist": 3, "tabular": 3, "tiny": 3}
ESTIMATOR_FIT_TARGETS = {"mnist": 7, "tabular": 10}
TRAINING_SHARE, BFLOAT16_SHARE, FORWARD_SHARE = 0.85, 0.75, 0.80
# For each group of the sweep: the least geometric mean, and the least ratio of any case.
SWEEP_TARGETS = {
    "training": (2.5, 1.25),
    "prediction": (None, 1),
    "prediction under 32 rows": (None, None),
    "frozen in float32": (1.3, 1),
    "frozen in bfloat16": (1.5, 1),
    "frozen in int8": (2, 1),
}
# A recipe of more epochs is too long to repeat, or to give to a peer in full.
MOST_RACED_EPOCHS = 10
FEW_ROWS = 32
SINGLE_ROWS = 512
# What a call may use for batches and blocks, whatever the size of its input.
BUFFER_BYTES = 8e6


def training(arena: Arena, workload: Workload) -> Lines:
    # On AVX2, every workload has the general target.
    targets = {} if fastnn.build_info()["instruction_set"] == "avx2" else TRAINING_TARGETS
    yield Comparison(
        workload.name,
        *arena.against_peers(Entrant("fastnn", "train", workload), TRAINERS),
        target=targets.get(workload.name, TARGET),
        operations=workload.training_operations,
        sufficient_share=None if workload.name in targets else TRAINING_SHARE,
    )


def bfloat16(arena: Arena, workload: Workload) -> Lines:
    if runs_here("bfloat16") and workload.dtype == "float32":
        ours = Entrant("fastnn", "train", workload, precision="bfloat16")
        yield Comparison(
            workload.name,
            *arena.against_peers(ours, TRAINERS),
            target=TARGET,
            operations=workload.training_operations,
            precision="bfloat16",
            sufficient_share=BFLOAT16_SHARE,
        )


def predictions(
    arena: Arena, call: str, workload: Workload, precisions: Iterable[str], peers: Iterable[str]
) -> Lines:
    """The live model and then each frozen one, with the target of being no slower."""
    if workload.dtype == "float64":
        # Frozen models and OpenVINO have no float64.
        precisions, peers = [], [peer for peer in peers if peer != "openvino"]
    precisions = ["", *filter(runs_here, precisions)]
    ours = [Entrant("fastnn", call, workload, precision=precision) for precision in precisions]
    for precision, entries in zip(precisions, arena.each_against_peers(ours, peers), strict=True):
        group = precision and f"frozen in {precision}"
        yield Comparison(workload.name, *entries, target=1, precision=precision, group=group)


def forward(arena: Arena, workload: Workload) -> Lines:
    workload = replace(workload, rows=workload.predicted_rows)
    for line in predictions(arena, "forward", workload, PRECISIONS, PREDICTORS):
        line.operations, line.sufficient_share = workload.forward_operations, FORWARD_SHARE
        yield line if line.precision else replace(line, target=TARGET)


def one_row(arena: Arena, workload: Workload) -> Lines:
    workload = replace(workload, rows=SINGLE_ROWS)
    for line in predictions(arena, "forward_row", workload, ["float32"], ["onnxruntime", "numpy"]):
        yield replace(line, target=8 if line.precision else 5)


def article(arena: Arena, workload: Workload) -> Lines:
    # A list of lists takes 25 kB an image, so those forms get fewer rows, still beyond any cache.
    few = replace(workload, rows=10_000, epochs=2)
    forms = {"arrays": workload, "read_images": workload, "lists": few, "own loop": few}
    ours = [Entrant("neuralnet", "train", work, form=form) for form, work in forms.items()]
    naive = Entrant("neuralnet", "train_reference", replace(workload, rows=200, epochs=1), 1)
    peers = arena.pick_peers(TRAINERS, "train", replace(workload, epochs=1))
    reference, *entries = arena.race([naive, *ours, *peers])
    reference = replace(reference, name="fastnn.reference", setting="")
    for form, entry in zip(forms, entries, strict=False):
        if forms[form] is workload:
            yield Comparison(
                f"{form}, against peers", entry, best_of_each(entries[len(ours) :]), 10
            )
        target = 2000 if forms[form] is workload else 200
        yield Comparison(f"{form}, against pure Python", entry, [reference], target)


def estimators(arena: Arena, workload: Workload) -> Lines:
    if workload.name == "iris":
        entries = arena.against_peers(Entrant("fastnn_sklearn", "lbfgs", workload), ["sklearn"])
        yield Comparison("iris: fit with lbfgs", *entries, target=4, unit="ms")
        return
    few = replace(workload, rows=SINGLE_ROWS, epochs=1)
    for name, call, work, target in [
        ("fit, per example", "train", workload, ESTIMATOR_FIT_TARGETS[workload.name]),
        ("predict_proba, one row", "predict_row", few, 10),
        ("partial_fit, 32 rows", "partial_fit", few, 3),
    ]:
        entries = arena.against_peers(Entrant("fastnn_sklearn", call, work), ["sklearn"])
        yield Comparison(f"{workload.name}: {name}", *entries, target)


def accuracy(arena: Arena, recipe: Workload) -> Lines:
    entrant = Entrant("fastnn", "train_on_images", recipe)
    if recipe.epochs <= MOST_RACED_EPOCHS:
        target, (ours, rivals) = 3, arena.against_peers(entrant, ["jax"])
    else:
        peers = arena.pick_peers(["jax"], entrant.call, replace(recipe, epochs=1))
        rivals = [
            Entry(
                f"{peer.name}, from one epoch", [peer.median], peer.setting, work=1 / recipe.epochs
            )
            for peer in best_of_each(arena.race(peers))
        ]
        target, ours = 1, arena.once(entrant)
    for entry in ours, *rivals:
        entry.samples = [seconds * recipe.examples for seconds in entry.samples]
    name = f"{recipe.name}, to {recipe.least_accuracy:.1%}"
    yield Comparison(name, ours, rivals, target, "s", least_score=recipe.least_accuracy)


def start_up(arena: Arena, workload: Workload) -> Lines:
    ours, numpy = arena.race([Entrant(name, "start_up", workload) for name in ("fastnn", "numpy")])
    yield Comparison("import", ours, [numpy], target=1 / 2, unit="ms")


def memory(arena: Arena, workload: Workload) -> Lines:
    workload = replace(workload, epochs=2)
    itemsize = np.dtype(workload.dtype).itemsize
    values = workload.rows * workload.sizes[0]
    # The parameters and Adam's two moments.
    state = 3 * workload.n_weights * itemsize
    input_itemsizes = {"float32": 4, "float64": 8, "uint8": 1, "strided": itemsize, "memory map": 0}
    for form, input_itemsize in input_itemsizes.items():
        for name, call, allowed in [
            ("fit", "train", state + values * input_itemsize),
            ("forward", "forward", workload.rows * workload.sizes[-1] * itemsize),
        ]:
            # A new process, so that no earlier call has left its buffers there.
            with arena:
                added = arena.prepare(Entrant("fastnn", call, workload, form=form)).added_memory
            if added is not None:
                ours = Entry("fastnn", [max(added, 4096)])
                limit = Entry("allowed", [allowed + BUFFER_BYTES])
                yield Comparison(f"{workload.name}: {name}, {form}", ours, [limit], 1, "MB")


def against_itself(
    arena: Arena, name: str, ours: Entrant, other: Entrant, other_name: str, slowdown: float
) -> Comparison:
    our_entry, entry = arena.race([ours, other])
    rival = replace(entry, name=other_name, setting="")
    return Comparison(f"{ours.workload.name}: {name}", our_entry, [rival], 1 / slowdown)


def lazy_adam(arena: Arena, workload: Workload) -> Lines:
    pair = (Entrant("fastnn", "train", replace(workload, optimizer=o)) for o in ("lazy", "sgd"))
    yield against_itself(arena, "lazy Adam", *pair, "plain SGD", 3)


def own_loss(arena: Arena, workload: Workload) -> Lines:
    for call in "step", "input_gradients":
        entries = arena.against_peers(Entrant("fastnn", call, workload), ["torch"])
        yield Comparison(f"{workload.name}: {call}, {workload.batch_size} rows", *entries, 10)


def smooth_activations(arena: Arena, workload: Workload) -> Lines:
    relu = Entrant("fastnn", "train", replace(workload, epochs=2))
    for name in "SiLU", "GELU":
        smooth = replace(relu, workload=replace(relu.workload, activation=name.lower()))
        yield against_itself(arena, name, smooth, relu, "ReLU", 1.15)


def distortion(arena: Arena, workload: Workload) -> Lines:
    distorted = replace(workload, distortion=fastnn.Distortion())
    pair = (Entrant("fastnn", "train_on_images", work) for work in (distorted, workload))
    yield against_itself(arena, "distorted", *pair, "plain", 1.35)


FEATURES = {
    "sparse": lazy_adam,
    "policy": own_loss,
    "medium": smooth_activations,
    "digits": distortion,
}


def features(arena: Arena, workload: Workload) -> Lines:
    return FEATURES[workload.name](arena, workload)


def scaling(arena: Arena, workload: Workload) -> Lines:
    tenth = workload.rows // 10
    large = replace(workload, batch_size=min(workload.batch_size, tenth), epochs=3)
    pair = (Entrant("fastnn", "train", work) for work in (large, replace(large, rows=tenth)))
    yield against_itself(arena, "all rows", *pair, "a tenth of them", 1.1)
    pair = (Entrant("fastnn", "last_epoch", replace(workload, epochs=n)) for n in (50, 2))
    yield against_itself(arena, "epoch 50", *pair, "epoch 2", 1.1)


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    """A process that keeps one core busy, and ends by itself if this one is killed."""
    code = "import os; parent = os.getppid()\nwhile os.getppid() == parent: sum(range(100_000))"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        try:
            yield
        finally:
            process.kill()


def threads(arena: Arena, workload: Workload) -> Lines:
    for name, call, work in [
        ("fit", "train", workload.lasting(0.15)),
        ("forward", "forward", replace(workload, rows=workload.predicted_rows)),
    ]:
        pair = [Entrant("fastnn", call, work, count) for count in (None, 1)]
        yield against_itself(arena, f"{name}, idle", *pair, "one thread", 1.1)
        with busy_process():
            line = against_itself(arena, f"{name}, beside a busy process", *pair, "one thread", 2)
        yield line


def sweep(arena: Arena, workload: Workload) -> Lines:
    def in_group(line: Comparison, group: str, details: str) -> Comparison:
        name, least = f"{workload.describe()}, {details}", SWEEP_TARGETS[group][1]
        return replace(line, name=name, target=least or 0, group=group)

    for line in training(arena, workload):
        yield in_group(line, "training", f"{workload.optimizer}, batch {workload.batch_size}")
    rows = workload.predicted_rows
    live = "prediction" if rows >= FEW_ROWS else f"prediction under {FEW_ROWS} rows"
    for line in forward(arena, workload):
        yield in_group(line, line.group or live, f"batch {rows}")


@dataclass(frozen=True)
class Section:
    title: str
    measure: Callable[[Arena, Workload], Lines]
    workloads: tuple[str, ...] = tuple(WORKLOADS)
    any_shape: bool = True
    precisions: tuple[str, ...] = ()


SMALL = ("article", "mnist", "tabular")
SECTIONS = {
    "training": Section("MLP.fit, per example", training),
    "bfloat16": Section(
        "MLP.fit in bfloat16, per example", bfloat16, ("medium", "wide"), precisions=("bfloat16",)
    ),
    "forward": Section("Prediction of 10,000 rows, per row", forward, precisions=PRECISIONS),
    "row": Section("Prediction of one row", one_row, SMALL),
    "features": Section("What features cost", features, tuple(FEATURES), any_shape=False),
    "article": Section("NeuralNet.train, per example", article, ("article",), any_shape=False),
    "estimators": Section(
        "The estimators", estimators, ("mnist", "tabular", "iris"), any_shape=False
    ),
    "accuracy": Section("Time to an accuracy on MNIST", accuracy, tuple(RECIPES), any_shape=False),
    "import": Section("Import time", start_up, ("tiny",), any_shape=False),
    "memory": Section("Memory that a call adds", memory, ("mnist",)),
    "scaling": Section("More rows and later epochs, per example", scaling),
    "threads": Section("The default thread count, per example", threads),
    "sweep": Section(
        "Shapes drawn at random, per example", sweep, (), any_shape=False, precisions=PRECISIONS
    ),
}

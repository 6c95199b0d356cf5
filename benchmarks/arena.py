"""The method: find each peer's best setting, then time everyone in alternating rounds."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import fastnn
from benchmarks.results import Entry
from benchmarks.worker import Entrant, FirstCall, Worker, WorkerError
from benchmarks.workloads import PRECISIONS, Workload

PEERS = {
    "jax": "JAX",
    "torch": "PyTorch",
    "sklearn": "scikit-learn",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "numpy": "NumPy",
}
LIBRARIES_WITH = {"bfloat16": {"jax", "torch", "openvino"}, "int8": {"onnxruntime"}}
# Ways of making a call that may beat the plain one.
OTHER_FORMS = {
    ("torch", "train", ""): ["compiled"],
    ("torch", "train", "bfloat16"): ["compiled"],
    ("onnxruntime", "forward", ""): ["bound"],
    ("onnxruntime", "forward", "int8"): ["static"],
    ("onnxruntime", "forward_row", ""): ["bound"],
}
# An audition is short, so any setting this close to the fastest of all goes on to the rounds.
CLOSE = 1.15
# A setting this far behind the library's other one gets no second turn in the audition.
HOPELESS = 4
# A peer this far behind the fastest gets only as much work as it does in SLOW_PEER_SECONDS.
FAR, SLOW_PEER_SECONDS = 2, 0.4
# Even the fastest peer gets fewer rows if one call would take longer than this.
LONGEST_SECONDS = 3.6
AUDITION_SECONDS = 0.05


def runs_here(precision: str) -> bool:
    """Without bfloat16 instructions, a library either emulates them or runs float32."""
    return precision != "bfloat16" or precision in fastnn.build_info()["dot_products"]


def rival_precisions(precision: str) -> list[str]:
    """Those open to peers when fastnn uses `precision`: the dtype's, and any that is no lower."""
    lower = PRECISIONS[1 : PRECISIONS.index(precision or "float32") + 1]
    return ["", *filter(runs_here, lower)]


def name_of(entrant: Entrant) -> str:
    if entrant.library not in PEERS:
        return "fastnn"
    return " in ".join(filter(None, [PEERS[entrant.library], entrant.precision]))


def setting_of(entrant: Entrant) -> str:
    threads = entrant.threads and f"{entrant.threads} thread{'s' * (entrant.threads > 1)}"
    return ", ".join(filter(None, [threads, entrant.form]))


def share_of_work(workload: Workload, seconds: float, fastest: float) -> Workload:
    """What a peer that takes `seconds` an example is given, so that the run stays short."""
    if seconds > FAR * fastest:
        return workload.shortened(SLOW_PEER_SECONDS / seconds)
    if seconds * workload.examples > LONGEST_SECONDS:
        return workload.shortened(LONGEST_SECONDS / 3 / seconds)
    return workload


class Arena(contextlib.AbstractContextManager):
    """Owns the libraries' processes, one for each library and thread count.

    A `brief` arena has shorter turns, and leaves out of the rounds any peer that is far behind.
    """

    def __init__(
        self,
        peers: Iterable[str],
        rounds: int,
        threads: int,
        brief: bool,
        compile: bool,
    ) -> None:
        self.peers = set(peers)
        self.rounds = rounds
        self.threads = threads
        self.brief = brief
        self.compile = compile
        self.turn_seconds = 0.02 if brief else 0.1
        self.workers: dict[tuple[str, int | None], Worker] = {}
        self.prepared: dict[Entrant, FirstCall] = {}

    def __exit__(self, *_) -> None:
        for worker in self.workers.values():
            worker.close()
        self.workers.clear()
        self.prepared.clear()

    def ask(self, method: str, entrant: Entrant, *arguments):
        key = entrant.library, entrant.threads
        if key not in self.workers or not self.workers[key].alive:
            self.workers[key] = Worker(*key)
        try:
            return self.workers[key].ask(method, entrant, *arguments)
        except WorkerError as error:
            raise WorkerError(f"{entrant} failed:\n{error}") from None

    def prepare(self, entrant: Entrant) -> FirstCall:
        """Load, compile and make one untimed call, unless that is done already."""
        if entrant not in self.prepared:
            self.prepared[entrant] = self.ask("prepare", entrant)
        return self.prepared[entrant]

    def time(self, entrant: Entrant) -> float:
        self.prepare(entrant)
        return self.ask("time", entrant, self.turn_seconds)

    def keep(self, entrants: Sequence[Entrant] = ()) -> None:
        """Free the data and models of all other entrants."""
        self.prepared = {e: first for e, first in self.prepared.items() if e in entrants}
        for worker in self.workers.values():
            if worker.alive:
                worker.ask("keep", list(entrants))

    def audition(self, peer: Entrant) -> dict[Entrant, float]:
        """Time one thread and all, then the library's other forms at the better count."""
        plain = [replace(peer, threads=threads) for threads in sorted({1, self.threads})]
        times = {entrant: self.time(entrant) for entrant in plain}
        # A second turn each, so that one busy moment does not cost a peer its better setting.
        if max(times.values()) < HOPELESS * min(times.values()):
            times = {entrant: min(times[entrant], self.time(entrant)) for entrant in plain}
        best = min(times, key=times.get)
        for form in OTHER_FORMS.get((peer.library, peer.call, peer.precision), []):
            if form != "compiled" or self.compile:
                times[replace(best, form=form)] = self.time(replace(best, form=form))
        return times

    def pick_peers(
        self, libraries: Iterable[str], call: str, workload: Workload, precision: str = ""
    ) -> list[Entrant]:
        """Each chosen library at its best, and any other setting that may prove fastest of all."""
        trial = workload.lasting(AUDITION_SECONDS) if call.startswith("train") else workload
        auditions = [
            self.audition(Entrant(name, call, trial, precision=precision))
            for name in libraries
            if name in self.peers and name in LIBRARIES_WITH.get(precision, PEERS)
        ]
        fastest = min((min(times.values()) for times in auditions), default=0.0)
        picked = []
        for times in auditions:
            for entrant, seconds in times.items():
                shown = seconds == min(times.values()) and not (
                    self.brief and seconds > FAR * fastest
                )
                if shown or seconds <= CLOSE * fastest:
                    work = (
                        share_of_work(workload, seconds, fastest) if call == "train" else workload
                    )
                    picked.append(replace(entrant, workload=work))
        return picked

    def empty_entry(self, entrant: Entrant) -> Entry:
        first = self.prepare(entrant)
        return Entry(name_of(entrant), [], setting_of(entrant), first.score, first.peak_memory)

    def once(self, entrant: Entrant) -> Entry:
        """Time the first call alone, which suits a long one with nothing to compile."""
        return replace(self.empty_entry(entrant), samples=[self.prepare(entrant).seconds])

    def race(self, entrants: Sequence[Entrant]) -> list[Entry]:
        """One entry for each entrant. The order of turns is reversed in every other round."""
        self.keep(entrants)
        entries = {entrant: self.empty_entry(entrant) for entrant in entrants}
        for round_ in range(self.rounds):
            for entrant in reversed(entries) if round_ % 2 else entries:
                entries[entrant].samples.append(self.time(entrant))
        self.keep()
        return [entries[entrant] for entrant in entrants]

    def against_peers(self, ours: Entrant, libraries: Iterable[str]) -> tuple[Entry, list[Entry]]:
        """Race `ours` against the same call in `libraries`; no rivals if none of them is chosen."""
        return self.each_against_peers([ours], libraries)[0]

    def each_against_peers(
        self, ours: Sequence[Entrant], libraries: Iterable[str]
    ) -> list[tuple[Entry, list[Entry]]]:
        """The same for one call in several precisions, which share a race."""
        call, workload = ours[0].call, ours[0].workload
        precisions = dict.fromkeys(p for one in ours for p in rival_precisions(one.precision))
        peers = [peer for p in precisions for peer in self.pick_peers(libraries, call, workload, p)]
        entries = dict(zip([*ours, *peers], self.race([*ours, *peers]), strict=True))

        def rival_of(one: Entrant, peer: Entrant) -> Entry:
            score = entries[one].score
            if peer.workload != workload:
                score = self.prepare(replace(one, workload=peer.workload)).score
            work = peer.workload.examples / workload.examples
            return replace(entries[peer], work=work, our_score=score)

        def rivals_of(one: Entrant) -> list[Entry]:
            allowed = rival_precisions(one.precision)
            return best_of_each(rival_of(one, peer) for peer in peers if peer.precision in allowed)

        return [(entries[one], rivals_of(one)) for one in ours]


def best_of_each(entries: Iterable[Entry]) -> list[Entry]:
    """Each library's fastest entry, fastest first."""
    best: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.median):
        best.setdefault(entry.name, entry)
    return list(best.values())

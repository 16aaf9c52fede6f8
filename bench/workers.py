"""Times `cnn` on one single-threaded worker and on two, which share out the same batch.

    python bench/workers.py [--rounds 3]

The machine's limit is what the slower of two takes for its half, with no exchange at all. It also
counts the bytes of a step, and estimates from them how 64 machines would do.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time

from backend_tf import Backend
from workloads import WORKLOADS

MACHINES = 64
#: Gigabits per second, and the seconds that one message takes.
NETWORKS = {"10 Gb/s Ethernet": (10, 30e-6), "100 Gb/s InfiniBand": (100, 2e-6)}
#: The gradients' buckets, and the small exchanges, in a step of `cnn`.
BUCKETS, EXCHANGES = 2, 4


def measure(steps: int, apart: bool) -> None:
    backend, workload = Backend("tideflow"), WORKLOADS["cnn"]()
    tf = backend.tf
    job = tf.distribute.MultiWorkerMirroredStrategy()
    strategy = tf.distribute.get_strategy() if apart else job
    with strategy.scope():
        weights = {key: tf.Variable(value) for key, value in workload.weights.items()}
        optimizer = tf.keras.optimizers.Adam(1e-3)
    batch = next(iter(job.distribute_dataset(tf.data.Dataset.from_tensors(workload.batch))))

    def on_replica(batch):
        with tf.GradientTape() as tape:
            loss = workload.loss(backend, weights, batch) / strategy.num_replicas_in_sync
        optimizer.minimize(loss, list(weights.values()), tape)
        return loss

    step = tf.function(lambda batch: strategy.reduce("SUM", strategy.run(on_replica, (batch,))))
    losses = [float(step(batch)) for _ in range(5)]
    sent, times = job.bytes_sent, []
    for _ in range(steps):
        start = time.perf_counter()
        step(batch)
        times.append(time.perf_counter() - start)
    sent = (job.bytes_sent - sent) / steps
    medians = job.gather(job.run(lambda: tf.constant([statistics.median(times)])), axis=0)
    if job.is_chief:
        print(json.dumps({"seconds": float(max(medians)), "bytes": sent, "losses": losses}))


def measure_on(workers: int, apart: bool, args: argparse.Namespace) -> dict:
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(workers)]
    command += [sys.executable, __file__, "--here"]
    command += [f"--steps={args.steps}"] + ["--apart"] * apart
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    run = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=environment, check=True)
    return json.loads(run.stdout.splitlines()[-1])


def estimate(seconds: float, sent: float) -> None:
    """For a ring, in which each machine sends twice its bytes, and with no overlap at all."""
    print(f"estimate, not measured: {MACHINES} machines, each with a whole batch on one thread")
    for network, (gigabits, latency) in NETWORKS.items():
        messages = BUCKETS * 2 * (MACHINES - 1) + EXCHANGES * math.log2(MACHINES)
        waiting = 2 * sent * (1 - 1 / MACHINES) / (gigabits * 1e9 / 8) + messages * latency
        speed = MACHINES * seconds / (seconds + waiting)
        print(f"  {network}: {waiting * 1e3:.1f} ms on the network, {speed:.0f}x one machine")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--here", action="store_true", help="be one of the workers")
    parser.add_argument("--apart", action="store_true", help="and exchange nothing")
    args = parser.parse_args()
    if args.here:
        measure(args.steps, args.apart)
        return

    jobs = [(1, False), (2, False), (2, True)]
    rounds = [[measure_on(*job, args) for job in jobs] for _ in range(args.rounds)]
    one, two, apart = (min(runs, key=lambda run: run["seconds"]) for runs in zip(*rounds))
    if not all(math.isclose(a, b, rel_tol=2e-3) for a, b in zip(one["losses"], two["losses"])):
        sys.exit(f"the losses differ: {one['losses']} and {two['losses']}")
    print(f"one worker {one['seconds'] * 1e3:.2f} ms, two {two['seconds'] * 1e3:.2f} ms: "
          f"{one['seconds'] / two['seconds']:.2f}x")
    print(f"the limit, with no exchange: {apart['seconds'] * 1e3:.2f} ms, "
          f"{one['seconds'] / apart['seconds']:.2f}x")
    print(f"each worker gives MPI {two['bytes']:,.0f} bytes in a step")
    estimate(one["seconds"], two["bytes"])


if __name__ == "__main__":
    main()

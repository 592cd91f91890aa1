"""Writes a made-up profiler trace, training log or Weights & Biases run of a given size."""

import argparse
import random
import struct
import time
import zlib

OPERATOR = '''  {{
    "ph": "X", "cat": "cpu_op", "name": "aten::op_{kind}", "pid": 4100, "tid": 4100,
    "ts": {time:.3f}, "dur": {length:.3f},
    "args": {{
      "External id": {n},"Record function id": 0, "Sequence number": {n}, "Fwd thread id": 0, "Ev Idx": {n}
    }}
  }},
'''
LAUNCH = '''  {{
    "ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 4100, "tid": 4100,
    "ts": {time:.3f}, "dur": 4.125,
    "args": {{
      "External id": {n},
      "cbid": 211, "correlation": {n}
    }}
  }},
  {{
    "ph": "s", "id": {n}, "pid": 4100, "tid": 4100, "ts": {time:.3f},
    "cat": "ac2g", "name": "ac2g"
  }},
  {{
    "ph": "X", "cat": "kernel", "name": "void kernel_{kind}<4, Functor<float>, Array<char*, 2> >(int, Functor<float>)",
    "pid": 0, "tid": 7, "ts": {time:.3f}, "dur": 3.5,
    "args": {{
      "External id": {n}, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": {n},
      "registers per thread": 16, "shared memory": 0, "blocks per SM": 0.3, "warps per SM": 1.2,
      "grid": [24, 1, 1], "block": [128, 1, 1], "est. achieved occupancy %": 2
    }}
  }},
  {{
    "ph": "f", "id": {n}, "pid": 0, "tid": 7, "ts": {time:.3f},
    "cat": "ac2g", "name": "ac2g", "bp": "e"
  }},
'''
MEMORY = '''  {{
    "ph": "i", "cat": "cpu_instant_event", "s": "t", "name": "[memory]",
    "pid": 4100, "tid": 4100,
    "ts": {time:.3f},
    "args": {{
      "Total Reserved": 8589934592, "Total Allocated": {total}, "Bytes": {size}, "Device Id": 0, "Device Type": 1,
      "Addr": {address}, "Ev Idx": {n}
    }}
  }},
'''
STEP = '''  {{
    "ph": "X", "cat": "user_annotation", "name": "ProfilerStep#{step}", "pid": 4100, "tid": 4100,
    "ts": {time:.3f}, "dur": {length:.3f}
  }},
'''


def write_profile(file, size):
    """Has three operators to a kernel and a memory event, about as a public trace of a V100 has."""
    layers, block = 1000, 4 << 20
    file.write('{\n  "schemaVersion": 1,\n  "deviceProperties": [{"id": 0, "totalGlobalMem": 85017493504}],\n'
               '  "traceEvents": [\n')
    n = step = written = 0
    while written < size:
        step += 1
        parts = [STEP.format(step=step, time=7e12 + n * 20, length=2 * layers * 20 - 1)]
        for held, change in [(i, 1) for i in range(layers)] + [(i, -1) for i in reversed(range(layers))]:
            now = 7e12 + n * 20
            n += 1
            parts += [OPERATOR.format(kind=(held + depth * 40) % 120, time=now + 1 + depth, length=16 - 2 * depth, n=n)
                      for depth in range(3)]
            parts.append(LAUNCH.format(kind=held % 40, time=now + 6, n=n))
            parts.append(MEMORY.format(time=now + 5, total=(held + (change > 0)) * block, size=change * block, n=n,
                                       address=(1 << 46) + held * block))
        written += file.write("".join(parts))
    file.write('  {"name": "Record Window End", "ph": "i", "s": "g", "pid": "", "tid": "", "ts": 8e12}\n  ]\n}\n')


CHATTER = [
    "(Engine pid={pid}) [{stamp} TP{rank}] Decode batch, #running-req: {small}, #token: {large}, token usage: "
    "0.{small}, cuda graph: True, gen throughput (token/s): {large}.{small}, #queue-req: {rank}\n",
    "(Engine pid={pid}) [{stamp} TP{rank}] Prefill batch, #new-seq: {small}, #new-token: {large}, #cached-token: "
    "{small}, token usage: 0.{small}, #running-req: {small}, #queue-req: 0\n",
    '(Engine pid={pid}) [{stamp}] INFO:     10.0.0.{rank}:{large} - "POST /generate HTTP/1.1" 200 OK\n',
    "node{rank}:{pid}:{pid} [{rank}] NCCL INFO AllReduce: opCount {large:x} sendbuff 0x7f{address:x} recvbuff "
    "0x7f{address:x} count {large} datatype 9 op 0 root 0 comm 0x55{address:x} [nranks=8]\n",
    "[rank{rank}]: {stamp} WARNING loader.py:{small} - shard {large} took {small} ms to read\n",
]


def write_log(file, size, lines_per_step):
    """A step's line among those of engines, NCCL and loaders; at the end, an OOM."""
    numbers = random.Random(1)
    step = written = 0
    while written < size:
        step += 1
        stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(1_700_000_000 + step))
        lines = []
        for _ in range(lines_per_step - 1):
            bits = numbers.getrandbits(40)
            lines.append(CHATTER[bits % 5].format(pid=20000 + bits % 8, rank=bits % 8, stamp=stamp, small=bits % 97,
                                                  large=bits % 65521, address=bits))
        lines.append(f"{stamp} INFO step {step} | loss {1 + 1 / step:.4f} | max_len {900 + step * 37 % 300} | "
                     f"peak_mem {17 + step * 37 % 300 / 100:.2f} GiB\n")
        written += file.write("".join(lines))
    file.write("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 24.00 GiB. GPU 0 has a total capacity of "
               "79.18 GiB of which 9.00 GiB is free. Including non-PyTorch memory, this process has 70.18 GiB memory "
               "in use. Of the allocated memory 69.00 GiB is allocated by PyTorch, and 0.50 GiB is reserved by PyTorch "
               "but unallocated.\n")


def field(number, body):
    """A protobuf field of bytes."""
    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    return varint(number << 3 | 2) + varint(len(body)) + body


def write_wandb(file, size):
    """Each step has a row of 20 metrics and a line of the console."""
    block = 32768
    file.write(b":W&B\xe1\xbe\0")
    step = 0
    while file.tell() < size:
        step += 1
        row = {"train/global_step": step, "max_allocated_gb": 17 + step * 37 % 300 / 100,
               **{f"train/metric_{i}": i / step for i in range(18)}}
        history = b"".join(field(1, field(2, key.encode()) + field(16, b"%r" % value)) for key, value in row.items())
        for record in field(2, history), field(13, field(3, f"step {step} | loss {1 + 1 / step:.4f}\n".encode())):
            if (room := -file.tell() % block) < len(record) + 7:
                file.write(bytes(room))
            file.write(struct.pack("<IH", zlib.crc32(b"\1" + record), len(record)) + b"\1" + record)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["profile", "log", "wandb"])
    parser.add_argument("path")
    parser.add_argument("--bytes", type=int, default=10**9)
    parser.add_argument("--lines-per-step", type=int, default=200)
    arguments = parser.parse_args()
    with open(arguments.path, "wb" if arguments.kind == "wandb" else "w") as file:
        if arguments.kind == "profile":
            write_profile(file, arguments.bytes)
        elif arguments.kind == "wandb":
            write_wandb(file, arguments.bytes)
        else:
            write_log(file, arguments.bytes, arguments.lines_per_step)


if __name__ == "__main__":
    main()

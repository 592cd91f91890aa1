"""highwater_recorder.split, by a table of limits. HIGHWATER_TORCH_PYTHON names a Python with PyTorch."""

import json
import os
import unittest

from harness import HERE, PACKAGE, ScriptTest

TORCH_PYTHON = os.environ.get("HIGHWATER_TORCH_PYTHON")
# Of version 1: 8,000 tokens fit as a whole batch, and 6,000 as a part, however many samples share them.
PADDED = json.loads((HERE.parent / "fixtures" / "recorder" / "limits-1.json").read_text())
PACKED = {**PADDED, "layout": "packed", "limits": [{"whole": 8000, "part": 6000}]}


class SplitTest(ScriptTest):
    def split(self, script, table=PADDED):
        self.write("limits.json", table if isinstance(table, str) else json.dumps(table))
        self.record("recorder.start('run', limits='limits.json')\nimport json\n"
                    "def show(parts): print(json.dumps([[part, part.share] for part in parts]))\n" + script)
        return [json.loads(line) for line in self.output.splitlines()]

    def test_a_batch_that_fits_stays_whole_and_in_order(self):
        self.assertEqual(self.split("show(recorder.split([5, 2000, 7, 9]))"), [[[[0, 1, 2, 3], 1.0]]])

    def test_the_long_sample_goes_first_and_the_shares_follow_the_weights(self):
        shown = self.split("show(recorder.split([100, 5000, 300, 200], weights=[1, 5, 1, 1]))")
        self.assertEqual(shown, [[[[1], 0.625], [[0, 2, 3], 0.375]]])

    def test_a_pack_is_held_to_its_sum(self):
        whole, divided = self.split("for last in 4000, 4001: show(recorder.split([1000, 3000, last]))", PACKED)
        self.assertEqual([rows for rows, _ in whole], [[0, 1, 2]])
        self.assertEqual([rows for rows, _ in divided], [[0, 2], [1]])

    def test_any_batch_is_covered_once_by_parts_within_the_limits(self):
        script = ("import random\nrng = random.Random(1)\nfor _ in range(500):\n"
                  "    lengths = [min(6000, int(50 * rng.paretovariate(1))) for _ in range(rng.randrange(1, 70))]\n"
                  "    print(lengths); show(recorder.split(lengths))")
        for table, size in (PADDED, lambda part: max(part) * len(part)), (PACKED, sum):
            shown = self.split(script, table)
            for lengths, parts in zip(shown[::2], shown[1::2]):
                self.assertCountEqual([row for rows, _ in parts for row in rows], range(len(lengths)))
                self.assertAlmostEqual(sum(share for _, share in parts), 1)
                self.assertEqual(len(parts) == 1, size(lengths) <= 8000, lengths)
                if len(parts) > 1:
                    self.assertLessEqual(max(size([lengths[row] for row in rows]) for rows, _ in parts), 6000)

    def test_a_sample_that_cannot_fit_is_named_and_left_out_only_if_asked(self):
        kept, skipped, none = self.split(
            "recorder.step(1, ids=['a', 'huge\\x1b', 'c'], lengths=[10, 9000, 30])\n"
            "show(recorder.split([10, 9000, 30]))\n"
            "show(recorder.split([10, 9000, 30], ids=list('xzw'), skip_too_long=True))\n"
            "show(recorder.split([9000], skip_too_long=True))"
        )
        self.assertEqual([rows for rows, _ in kept], [[1], [0, 2]])
        self.assertEqual((skipped, none), ([[[0, 2], 1.0]], []))
        self.assertIn("sample huge? has 9,000 tokens, and the limit is 8,000. It runs in a part", self.errors)
        self.assertIn("sample z has 9,000 tokens, and the limit is 8,000. It is left out.", self.errors)

    def test_the_cache_is_emptied_only_for_large_batches_of_a_new_shape(self):
        script = ("torch.allocate(1)\nfor lengths in [100], [7000], [7000], [100], [5000, 5000]:\n"
                  "    torch.calls.clear(); list(recorder.split(lengths)); print(torch.calls.count(('empty_cache',)))")
        self.assertEqual(self.split(script), [0, 1, 0, 0, 2])
        self.assertEqual(self.split(script, {**PADDED, "expandable_segments": True}), [0] * 5)

    def test_what_the_job_keeps_later_is_taken_from_the_limits(self):
        before, after = self.split(
            "for n, kept in enumerate([1, 1, 500 << 20, 1], 1):\n    recorder.step(n)\n"
            "    if n > 2: show(recorder.split([2500, 2500]))\n    torch.allocate(kept)"
        )
        self.assertEqual((len(before), len(after)), (1, 2))

    def test_a_bad_table_is_named_and_not_used(self):
        for table, cause in [
            ("", "not a table"), ("[1]", "not a table"), ({**PADDED, "limits": []}, "not a table"),
            ({**PADDED, "limits": [{"samples": 1, "whole": "x", "part": 1}]}, "not a table"),
            ({**PADDED, "highwater_limits": 2}, "needs a newer"),
        ]:
            self.assertEqual(self.split("show(recorder.split([9000, 9000]))", table), [[[[0, 1], 1.0]]])
            self.assertRegex(self.warnings()[0], f"limits.json is not used, since .*{cause}")

    def test_a_table_for_a_larger_gpu_is_not_trusted(self):
        self.split("for n in 1, 2: recorder.step(n); torch.allocate(1)", {**PADDED, "available_bytes": 80 << 30})
        self.assertIn("it is for a GPU with more than this one's 1.0 GiB", self.warnings()[0])

    def test_without_split_a_batch_over_the_limit_gets_one_warning_before_it_runs(self):
        self.split("for n, long in enumerate([900, 900, 4500, 4500], 1):\n"
                   "    recorder.step(n, ids=['a', f'doc-{n}'], lengths=[10, long])\n"
                   "    print('pass', n, file=sys.stderr); torch.autograd.backward(lambda: torch.allocate(1))")
        self.assertEqual([line for line in self.errors.splitlines() if line][2:], [
            "highwater| Step 3 is likely to run out of memory: sample doc-3 has 4,500 tokens. "
            "Up to 4,000 fit in a batch of 2 samples.", "pass 3", "pass 4",
        ])

    def test_samples_that_the_script_divides_itself_are_not_taken_for_one_batch(self):
        self.split("torch.allocate(1)\nfor n in 1, 2, 3:\n    recorder.step(n, lengths=[3000] * 64)\n"
                   "    torch.autograd.backward(); torch.autograd.backward()")
        self.assertEqual(self.errors, "")


@unittest.skipUnless(TORCH_PYTHON, "HIGHWATER_TORCH_PYTHON is not set")
class GradientsTest(ScriptTest):
    python = TORCH_PYTHON
    import_path = [PACKAGE]

    def test_the_gradients_are_those_of_the_whole_batch(self):
        self.execute(HERE / "real" / "gradients.py", HERE.parent / "fixtures" / "recorder" / "limits-1.json")
        self.assertEqual(json.loads(self.output), {"parts": [3], "equal": True, "equal_with_batch_norm": False})

    def test_ranks_agree_and_one_with_too_few_rows_repeats_a_sample_for_nothing(self):
        self.execute("-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1",
                     HERE / "real" / "gradients.py", HERE.parent / "fixtures" / "recorder" / "limits-1.json")
        self.assertEqual(json.loads(self.output.splitlines()[-1]),
                         {"parts": [3, 3], "equal": True, "equal_with_batch_norm": False})

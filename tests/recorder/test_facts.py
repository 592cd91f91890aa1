"""The key "highwater_facts". Passes need real PyTorch, and Python 3.12."""

import json
import os
import unittest

from harness import HERE, PACKAGE, ScriptTest

TORCH_PYTHON = os.environ.get("HIGHWATER_TORCH_PYTHON")


class FactsTest(ScriptTest):
    def facts(self):
        self.assertEqual(self.warnings(), [])
        return self.snapshot()["highwater_facts"]

    def sources(self, text, then="", **variables):
        """What is stored of a file, each of whose lines has allocated."""
        self.write("model.py", text)
        self.record(f"""
            torch.allocate(1)
            for line in range(1, {len(text.splitlines())} + 2):
                torch._record("alloc", frames=[{{"filename": "model.py", "line": line, "name": "f"}}])
            {then}
        """, **variables)
        return [line["source"] for line in self.facts()["lines"]]

    def test_an_optimizer_is_stated_once_with_its_plain_settings(self):
        self.record("""
            class Lion(torch.optimizer.Optimizer): pass
            inner, wrapper = Lion([]), torch.optimizer.Optimizer([])
            inner.param_groups[0].update(fused=True, foreach=None, betas=(0.9, 0.99), lr=torch.Tensor(1), name="/x")
            wrapper.optimizer = inner
            torch.allocate(1)
        """)
        self.assertEqual(self.facts()["optimizers"],
                         [{"class": "Lion", "settings": {"fused": True, "foreach": None, "betas": (0.9, 0.99)}}])

    def test_source_lines_are_bounded(self):
        self.assertEqual(self.sources("x = f('a')\n" + "y" * 500), ["x = f('a')", "y" * 200])
        self.assertEqual(len(self.sources("x = 1\n" * 3000)), 2000)

    def test_a_line_that_may_hold_a_secret_loses_its_strings_and_comment(self):
        self.assertEqual(self.sources("""m = load("org/m", token='hf_a\\'b')  # or hf_c\nload("s3://u:p@h"""),
                         ["""m = load("...", token='...')""", 'load("..."'])

    def test_no_source_of_an_edited_file_or_if_switched_off(self):
        self.assertEqual(self.sources("x = 1", then="os.utime('model.py', (2**33, 2**33))"), [])
        self.assertEqual(self.sources("x = 1", HIGHWATER_SOURCES="0"), [])


@unittest.skipUnless(TORCH_PYTHON, "HIGHWATER_TORCH_PYTHON is not set")
class RealFactsTest(ScriptTest):
    python = TORCH_PYTHON
    import_path = [PACKAGE]

    def launch(self, job, status=0):
        self.execute("-m", "highwater_recorder", "-o", "run", HERE / "real" / "stated.py", job, status=status)
        self.assertEqual(self.warnings(), [])
        return self.snapshot("oom" if status else "snapshot")["highwater_facts"]

    def passes(self, facts, name):
        def shape(each):
            return next(tensor["shape"] for tensor in each["inputs"] if tensor["name"] == name)
        return [(each["name"], shape(each), each["gradients"], each["autocast"]) for each in facts["passes"]]

    def test_a_plain_loop(self):
        facts = self.launch("loop", status=1)
        self.assertEqual(self.passes(facts, "ids")[-3:], [
            ("Decoder", [6, 320], 1, "bfloat16"), ("Decoder", [10, 280], 0, "off"),
            ("Decoder", [6, 200_000], 1, "bfloat16"),
        ])
        lines = {line["source"]: line["modules"] for line in facts["lines"]}
        self.assertEqual(lines["hidden = self.up(self.norm(x))"], ["blocks.*.norm", "blocks.*.up"])
        self.assertEqual(facts["optimizers"][0]["settings"]["momentum"], 0.9)

    def test_a_pass_that_fails_has_no_end(self):
        only, = self.launch("first_step", status=1)["passes"]
        self.assertEqual((only["end_us"], only["gradients"], only["training"]), (None, 1, 1))

    def test_the_times_are_the_allocators(self):
        passes = self.launch("loop", status=1)["passes"]
        events = [each for each in self.snapshot("oom")["device_traces"][0] if each["action"] == "alloc"]
        of_layers = [each["time_us"] for each in events if any("gelu" in self.source(f) for f in each["frames"])]
        counts = [sum(each["start_us"] <= time <= each["end_us"] for time in of_layers) for each in passes[:-1]]
        self.assertEqual(counts, counts[:2] * 3)
        self.assertGreaterEqual(min(counts), 8)

    @staticmethod
    def source(frame, lines=(HERE / "real" / "stated.py").read_text().splitlines()):
        return lines[frame["line"] - 1] if frame["filename"].endswith("stated.py") else ""

    def test_the_trainer_with_checkpointing(self):
        facts = self.launch("trainer")
        self.assertEqual(self.passes(facts, "input_ids"), [("LlamaForCausalLM", [3, 40], 1, "bfloat16")] * 2)
        self.assertEqual([(each["class"], each["settings"]["fused"]) for each in facts["optimizers"]],
                         [("AdamW", True)])
        self.assertIn(["model.layers.*"], [line["modules"] for line in facts["lines"]])

    def test_lightning(self):
        facts = self.launch("lightning")
        self.assertEqual(self.passes(facts, "ids"), [("Decoder", [7, 40], 1, "float16")] * 2)
        self.assertEqual([(each["class"], each["settings"]["amsgrad"]) for each in facts["optimizers"]],
                         [("AdamW", True)])

    def test_generate(self):
        prefill, *decoding = self.passes(self.launch("generate"), "input_ids")
        self.assertEqual(prefill, ("LlamaForCausalLM", [5, 40], 0, "off"))
        self.assertEqual(decoding, [("LlamaForCausalLM", [5, 1], 0, "off")] * 2)

    def test_dynamo_compiles_the_same_with_the_recorder(self):
        for way, level, name in [
            ("whole", "whole", "Net"), ("in place", "whole", "Net"), ("broken", "whole", "Net"),
            ("layers", "parts", "blocks.*"), ("function", "whole", "loss_of"), ("step", "whole", "train_step"),
            ("autograd", "whole", "train_step"),
        ]:
            with self.subTest(way):
                self.execute(HERE / "real" / "compiled.py", way)
                alone = json.loads(self.output)
                self.execute(HERE / "real" / "compiled.py", way, "--record")
                self.assertEqual(json.loads(self.output), alone)
                self.assertTrue(alone["graphs"])
                self.assertEqual(self.warnings(), [])
                facts = self.snapshot()["highwater_facts"]
                self.assertEqual(facts["compiled"], [name])
                self.assertEqual([(each["compiled"], each["inputs"][0]["shape"]) for each in facts["passes"]],
                                 [(level, [4, 32])] * 4)

    def test_the_model_is_left_as_it_was_and_nothing_is_kept_alive(self):
        self.record("""
            import copy, gc, io, weakref
            gc.disable()
            model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 8)).cuda()
            torch.cuda.set_sync_debug_mode("error")
            for width in 8, 9:
                try:
                    model(torch.ones(1 << 20, width, device="cuda"))
                except RuntimeError as error:
                    assert "cannot be multiplied" in str(error)
                assert torch.cuda.memory_stats()["allocation.large_pool.current"] <= 1  # cuBLAS's workspace
            torch.cuda.set_sync_debug_mode("default")
            torch.save(copy.deepcopy(model), saved := io.BytesIO())
            assert b"highwater" not in saved.getvalue()
            torch.fx.symbolic_trace(model), torch.jit.script(model)
            torch.export.export(model, (torch.ones(4, 8, device="cuda"),))
            model = weakref.ref(model)
            gc.collect()
            assert model() is None
        """)
        self.assertEqual(self.warnings(), [])
        self.assertEqual(len(self.snapshot()["highwater_facts"]["passes"]), 2)

    def test_passes_and_inputs_are_bounded(self):
        self.record("""
            class Net(torch.nn.Linear):
                def forward(self, batch): pass
            model, x = Net(2, 2).cuda(), torch.ones(3, device="cuda")
            for _ in range(5000):
                model({"images": [x] * 1000})
        """)
        passes = self.snapshot()["highwater_facts"]["passes"]
        self.assertEqual((len(passes), len(passes[0]["inputs"]), passes[0]["other_inputs"]), (4096, 16, 1))
        self.assertEqual(passes[0]["inputs"][1], {"name": "batch.images.1", "shape": [3], "dtype": "float32"})

    def test_warning_of_cycles_leaves_the_history_as_it_was(self):
        self.record("""
            from torch.utils.viz._cycles import warn_tensor_cycles
            torch.ones(1, device="cuda")
            warn_tensor_cycles()
            for _ in range(100):
                torch.ones(1, device="cuda")
        """, HIGHWATER_MAX_ENTRIES="50")
        self.assertEqual(len(self.actions("snapshot")), 50)

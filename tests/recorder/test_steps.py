from harness import ScriptTest


class StepsTest(ScriptTest):
    def scopes(self):
        return [f"{edge['stage']} {edge['name']}" for edge in self.snapshot()["external_annotations"]]

    def test_samples_are_on_disk_before_the_work(self):
        self.record("""
            recorder.step(7, ids=["a", 12], lengths=(n for n in (3, 900)))
            recorder.step(7, lengths=[5])
            os.kill(os.getpid(), signal.SIGKILL)
        """, status=-9)
        self.assertEqual(self.samples(), [
            {"highwater_recorder": 1, "step": 7, "lengths": [3, 900], "ids": ["a", "12"]},
            {"highwater_recorder": 1, "step": 7, "lengths": [5]},
        ])
        self.assertEqual(self.log().count("start step 7"), 1)

    def test_phases_are_marked_unasked_with_their_free_memory(self):
        self.record("""
            recorder.step(1)
            torch.allocate(24)
            print(torch.autograd.backward(lambda: torch.autograd.backward(lambda: torch.allocate(800) or "result")))
            torch.optimizer_step()
            torch.optimizer_step()
        """)
        self.assertEqual(self.output, "result\n")
        phases = [f"{edge} phase {name}" for name in ("forward", "backward", "optimizer") for edge in ("START", "END")]
        self.assertEqual(self.scopes(), ["START step 1", *phases, "END step 1"])
        self.assertIn("free_after_forward_bytes 1073741800 | allocated_after_forward_bytes 24\n", self.log())
        self.assertIn("free_after_backward_bytes 1073741000 | allocated_after_backward_bytes 824\n", self.log())
        self.assertIn("end step 1 | free_bytes 1073741000 | allocated_between_steps_bytes 824 |", self.log())

    def test_own_phases_nest_and_are_not_marked_twice(self):
        self.record("""
            torch.allocate(1)
            with recorder.phase("actor train"):
                with recorder.phase("forward"):
                    pass
                with recorder.phase("backward"):
                    torch.autograd.backward()
        """)
        self.assertEqual([scope.replace("phase ", "") for scope in self.scopes()], [
            "START actor_train", "START forward", "END forward", "START backward", "END backward", "END actor_train",
        ])

    def test_the_history_is_bounded_with_python_stacks(self):
        self.record("torch.allocate(1); print(torch.calls)")
        self.assertEqual(self.output, "[('history', 250000, 'python')]\n")
        self.record("for _ in range(9): torch.allocate(1)", HIGHWATER_MAX_ENTRIES="4")
        self.assertEqual(len(self.actions("snapshot")), 4)

    def test_only_a_card_in_use_is_asked(self):
        self.record("""
            torch.allocate(1, device=2)
            torch.optimizer_step()
            print({call[1] for call in torch.calls if call[0] == "context"})
        """, FAKE_DEVICES="4")
        self.assertEqual(self.output, "{2}\n")

    def test_the_rank_may_be_set_after_the_start(self):
        self.record("torch.allocate(1); os.environ['RANK'] = '5'", PYTORCH_ALLOC_CONF="max_split_size_mb: 64")
        self.assertEqual(self.snapshot(rank="rank5")["highwater_recorder"],
                         {"format": 1, "rank": 5, "reason": "exit", "capacity_bytes": 1 << 30})
        self.assertIn("recorder format 1, rank 5", self.log("rank5"))
        self.assertIn("PYTORCH_ALLOC_CONF=max_split_size_mb:64\n", self.log("rank5"))

    def test_an_earlier_run_is_set_aside_with_its_surplus_ranks(self):
        for rank in "01":
            self.record("torch.allocate(1 << 40)", status=1, RANK=rank, WORLD_SIZE="2")
        self.record("torch.allocate(1)")
        self.assertEqual([path.name for path in self.run_folder.glob("rank*")], ["rank0"])
        self.assertNotIn("oom.pickle", self.files())
        for rank in "01":
            self.assertIn("oom.pickle", self.files(f".earlier/1/rank{rank}"))

    def test_living_processes_of_one_rank_keep_apart(self):
        self.record("""
            import subprocess
            recorder.step(1, lengths=[10])
            child = "import torch, highwater_recorder as r; r.start('run'); r.step(1, lengths=[20])"
            subprocess.run([sys.executable, "-c", child], check=True)
        """)
        self.assertEqual(self.samples()[0]["lengths"], [10])
        self.assertEqual(self.samples("process2/rank0")[0]["lengths"], [20])

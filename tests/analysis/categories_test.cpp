#include "core/analysis/explore/flame.h"
#include "core/analysis/structure/sites.h"
#include "core/analysis/trace/backward_ties.h"
#include "core/analysis/trace/categories.h"
#include "core/output/wording/names.h"
#include "tests/support/files.h"
#include "tests/support/trace_writer.h"

using namespace hw;
using enum Category;

namespace {

// The GPT of fixtures/wrapped: width 1,024, an embedding and a head of 50,304 rows, a last norm, and 4 layers of 13
// square matrices and 2 norms each.
constexpr std::int64_t width = 1024;
constexpr std::int64_t outsideLayers = width * 50'304 * 2 + 2 * width;
constexpr std::int64_t perLayer = 13 * width * width + 4 * width;
constexpr std::int64_t weights = outsideLayers + 4 * perLayer;

const std::string optimizerStep = "main:9 /torch/optim/optimizer.py|wrapper:1 /lion_optim.py|step:";

HistoryPtr wrapped(const QString& name) {
    return test::load({test::fixture("wrapped/" + name.toStdString() + ".pickle.zst")})->kept;
}

CategoryBytes requestedAt(const History& history, EventId moment) {
    CategoryBytes bytes;
    for (const AllocId block : history.blocks().ids())
        if (history.blocks().allocatedAtMoment(block, moment))
            bytes[history.categories[block]] += history.blocks().requested[block];
    return bytes;
}

std::string keysOf(const History& history) {
    std::string keys;
    for (const Category category : history.categories.values)
        keys += (keys.empty() ? "" : " ") + std::string(nameOf(category).key);
    return keys;
}

/// Two layers whose weights are alike, and whose outputs have 6 and 8 MiB.
void writeStep(test::TraceWriter& trace) {
    for (const char* line : {"3", "4"}) trace.allocate(mebibyte * 3, std::string("main:1 /model.py|__init__:") + line);
    const Address input = trace.allocate(mebibyte * 4, "main:2 forward:10");
    const Address hidden = trace.allocate(mebibyte * 6, "main:2 forward:11");
    const Address output = trace.allocate(mebibyte * 8, "main:2 forward:12");
    const Address outputGradient = trace.allocate(mebibyte * 8);
    trace.free(output);
    trace.allocate(mebibyte * 3);
    const Address hiddenGradient = trace.allocate(mebibyte * 6);
    trace.free(trace.allocate(mebibyte * 5));
    trace.free(hidden);
    trace.free(outputGradient);
    trace.allocate(mebibyte * 3);
    trace.free(input);
    trace.free(hiddenGradient);
    trace.allocate(mebibyte * 3, optimizerStep + "5");
}

} // namespace

class CategoriesTest : public QObject {
    Q_OBJECT
private slots:
    void countsTheStateOfWrappedModels_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<qint64>("copy");
        QTest::addColumn<qint64>("buffers");
        QTest::newRow("FSDP 1") << "fsdp1" << qint64{weights * 4 / 4} << qint64{0};
        QTest::newRow("FSDP 2") << "fsdp2" << qint64{weights * 4 / 4} << qint64{0};
        // Beside its buckets, DDP keeps 4 bytes for each of the 40 tensors, to say which were used.
        QTest::newRow("DDP") << "ddp" << qint64{weights * 2} << qint64{weights * 2 + 160};
        QTest::newRow("compiled") << "compiled" << qint64{weights * 2} << qint64{0};
    }

    void countsTheStateOfWrappedModels() {
        QFETCH(QString, name);
        QFETCH(qint64, copy);
        QFETCH(qint64, buffers);
        const HistoryPtr history = wrapped(name);
        const EventRange call = history->optimizer.spans.at(2);
        const CategoryBytes bytes = requestedAt(*history, history->replay.requested.peakAt(call));
        QCOMPARE(bytes[Parameters], Bytes(copy));
        QCOMPARE(bytes[Gradients], Bytes(copy));
        QCOMPARE(bytes[OptimizerState], Bytes(copy * 2));
        // The square roots of Adam's second moments, and cuBLAS's workspace for each of two threads.
        QCOMPARE(bytes[Temporaries], Bytes(copy) + mebibyte * 32 * 2);
        QCOMPARE(bytes[Communication], Bytes(buffers));
    }

    void gatheredWeightsAreParameters() {
        for (const char* name : {"fsdp1", "fsdp2"}) {
            const HistoryPtr history = wrapped(name);
            const EventId peak = history->replay.requested.peakAt(history->events().ids());
            QCOMPARE(requestedAt(*history, peak)[Parameters], Bytes(weights + outsideLayers * 2));
        }
    }

    void knowsWhatFramesMake_data() {
        QTest::addColumn<QString>("calls");
        QTest::addColumn<QString>("key");
        const QString model = "main:1 /m.py|forward:2 ";
        QTest::newRow("vLLM") << "/vllm/v1/worker/gpu_model_runner.py|_allocate_kv_cache_tensors:1" << "kv_cache";
        QTest::newRow("vLLM's profiling") << "/vllm/v1/engine/core.py|_initialize_kv_caches:1 /m.py|forward:2"
                                          << "activations";
        QTest::newRow("SGLang") << "/sglang/srt/model_executor/model_runner.py|__init__:1 "
                                   "/sglang/srt/mem_cache/memory_pool.py|_create_buffers:2"
                                << "kv_cache";
        QTest::newRow("Hugging Face") << model + "/transformers/cache_utils.py|update:3" << "kv_cache";
        QTest::newRow("DDP's rebuilt buckets")
            << model + "/torch/nn/parallel/distributed.py|_pre_forward:3" << "communication";
        QTest::newRow("DDP's inputs")
            << model + "/torch/nn/parallel/distributed.py|_pre_forward:3 /torch/distributed/utils.py|_to_kwargs:4"
            << "activations";
        QTest::newRow("pipeline") << "/megatron/core/pipeline_parallel/p2p_communication.py|_communicate:1"
                                  << "communication";
        QTest::newRow("autotuning") << model + "/triton/testing.py|do_bench:3" << "temporaries";
        QTest::newRow("clipping") << "main:1 /torch/nn/utils/clip_grad.py|clip_grad_norm_:3" << "temporaries";
    }

    void knowsWhatFramesMake() {
        QFETCH(QString, calls);
        QFETCH(QString, key);
        test::TraceWriter trace;
        trace.allocate(mebibyte, calls.toStdString());
        QCOMPARE(keysOf(*trace.history()), key.toStdString());
    }

    void tellsMegatronsBuffersApart() {
        const std::string buffer = "/model.py|__init__:1 /megatron/core/distributed/param_and_grad_buffer.py|__init__:";
        test::TraceWriter trace;
        trace.allocate(mebibyte * 40, buffer + "670");
        QCOMPARE(keysOf(*trace.history()), "gradients");
        trace.allocate(mebibyte * 20, buffer + "664");
        QCOMPARE(keysOf(*trace.history()), "gradients parameters");
    }

    void aCacheThatIsSavedForBackwardIsActivations() {
        const std::string update = " forward:2 /transformers/cache_utils.py|update:3";
        test::TraceWriter trace;
        trace.free(trace.allocate(mebibyte, "main:1 generate:1" + update));
        const Address keys = trace.allocate(mebibyte, "main:2" + update);
        trace.free(trace.allocate(mebibyte));
        trace.free(keys);
        QCOMPARE(keysOf(*trace.history()), "kv_cache activations activations");
    }

    void aFailedPassGoesByTheWholeOnes() {
        test::TraceWriter trace;
        for (const bool fails : {false, true}) {
            const Address saved = trace.allocate(mebibyte * 2, "main:1 forward:1");
            const Address scores = trace.allocate(mebibyte * 4, "main:1 forward:2");
            if (fails) trace.fail(mebibyte * 4, "main:1 forward:2");
            trace.free(scores);
            if (!fails) trace.free(trace.allocate(mebibyte * 2));
            trace.free(saved);
        }
        const HistoryPtr history = trace.history();
        QCOMPARE(keysOf(*history), "activations temporaries activations activations temporaries");
    }

    void inferenceHasActivations() {
        test::TraceWriter trace;
        trace.free(trace.allocate(mebibyte, "main:1 forward:1"));
        QCOMPARE(keysOf(*trace.history()), "activations");
    }

    void stateThatEachStepReplacesIsNotScratch() {
        test::TraceWriter trace;
        std::optional<Address> momentum;
        for (int step = 0; step < 2; ++step) {
            trace.free(trace.allocate(mebibyte, "main:1 forward:1"));
            const Address scratch = trace.allocate(mebibyte * 2, optimizerStep + "5");
            const Address next = trace.allocate(mebibyte * 2, optimizerStep + "6");
            if (momentum) trace.free(*momentum);
            momentum = next;
            if (step == 0) trace.free(scratch);
        }
        trace.fail(mebibyte * 2, optimizerStep + "5");
        const HistoryPtr history = trace.history();
        QCOMPARE(keysOf(*history), "activations temporaries optimizer_state activations temporaries optimizer_state");
        QCOMPARE(categoryOfRequest(*history, history->events().ids().last()), Temporaries);
    }

    void tiesBackwardBlocksToForwardSites() {
        test::TraceWriter trace;
        writeStep(trace);
        const HistoryPtr history = trace.history();
        const auto siteOf = [&](std::size_t block) { return describe(tiedSiteOf(*history, idAt<AllocId>(block))); };
        QCOMPARE(siteOf(4), "forward (train.py:12)");
        QCOMPARE(siteOf(5), "gradient of forward (train.py:12), inferred");
        QCOMPARE(siteOf(6), "gradient of __init__ (model.py:4), inferred");
        QCOMPARE(siteOf(7), "gradient of forward (train.py:11), inferred");
        QCOMPARE(siteOf(8), "backward"); // nothing has its size
        QCOMPARE(siteOf(9), "gradient of __init__ (model.py:3), inferred");

        const EventId end = history->events().ids().last();
        for (const SiteUsage& usage : sitesAt(*history, end, nullptr))
            QCOMPARE(usage.siteInferred, usage.category == Gradients);
        for (const Flame::Node& node : flameOf(liveAt(*history, end)).nodes)
            if (node.frame.function == "__init__") QCOMPARE(node.inferred, node.categories[Gradients] > Bytes());
    }

    void anAmbiguousTieNamesTheCaller() {
        test::TraceWriter trace;
        const Address saved = trace.allocate(mebibyte * 4, "main:1 forward:7 norm:20");
        trace.free(trace.allocate(mebibyte * 4, "main:1 forward:7 norm:21"));
        trace.allocate(mebibyte * 4);
        trace.free(saved);
        trace.allocate(mebibyte, "main:1 forward:7 norm:22");
        const HistoryPtr history = trace.history();
        QCOMPARE(describe(tiedSiteOf(*history, idAt<AllocId>(2))), "gradient of forward (train.py:7), inferred");
    }
};

QTEST_APPLESS_MAIN(CategoriesTest)
#include "categories_test.moc"
